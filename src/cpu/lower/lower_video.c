// Video instructions: each takes parts of its operands, works on them as 64-bit integers, and then
// merges the results into the third operand or combines them with it.
#include "cpu/lower/lower.h"

typedef struct {
    bool is_signed[3]; // of d, a and b
    bool saturates;
    int second, comparison, wraps; // each -1 if there is none
} Video;

static Video take_video(Lowering *lowering)
{
    Video video = {.saturates = take(lowering, MOD_sat)};
    video.second = TAKE_ONE_OF(lowering, MOD_add, MOD_min, MOD_max);
    video.comparison = TAKE_ONE_OF(lowering, MOD_eq, MOD_ne, MOD_lt, MOD_le, MOD_gt, MOD_ge);
    video.wraps = TAKE_ONE_OF(lowering, MOD_clamp, MOD_wrap);
    for (int i = 2; i >= (video.comparison >= 0); i--)
        video.is_signed[i] = take_type(lowering).class == 's';
    return video;
}

static Value read_whole(Lowering *lowering, uint32_t index)
{
    PtxOperand operand = *operand_at(lowering, index);
    operand.selector = NULL;
    return read_operand(lowering, &operand, TYPE_B32);
}

static void write_whole(Lowering *lowering, Value value)
{
    PtxOperand operand = *operand_at(lowering, 0);
    operand.selector = NULL;
    write_operand(lowering, &operand, word_value(value.word[0]), TYPE_B32);
}

static Value part_of(Lowering *lowering, Value word, uint32_t part, uint32_t bits, bool is_signed)
{
    return extend(lowering, field_of(lowering, word, part * bits % 32),
                  (PtxType){is_signed ? 's' : 'u', (uint8_t)(bits / 8)}, 8);
}

static Value operate(Lowering *lowering, const Video *video, Value a, Value b)
{
    static const char *const comparisons[] = {"setp.eq.s64", "setp.ne.s64", "setp.lt.s64",
                                              "setp.le.s64", "setp.gt.s64", "setp.ge.s64"};
    const Opcode *opcode = &lowering->opcode;
    if (video->comparison >= 0)
        return extend(lowering, COMPUTE(lowering, comparisons[video->comparison], a, b), TYPE_B32,
                      8);
    if (OPCODE_IS(opcode, PTX_vabsdiff, PTX_vabsdiff2, PTX_vabsdiff4))
        return COMPUTE(lowering, "abs.s64", COMPUTE(lowering, "sub.s64", a, b));
    if (OPCODE_IS(opcode, PTX_vavrg2, PTX_vavrg4)) { // rounds away from zero
        Value sum = COMPUTE(lowering, "add.s64", a, b);
        Value up = extend(lowering, COMPUTE(lowering, "setp.ge.s64", sum, constant64(lowering, 0)),
                          TYPE_B32, 8);
        return COMPUTE(lowering, "shr.s64", COMPUTE(lowering, "add.s64", sum, up),
                       constant(lowering, 1));
    }
    if (video->wraps >= 0) {
        Value amount = COMPUTE(lowering, video->wraps ? "and.b32" : "min.u32",
                               word_value(b.word[0]), constant(lowering, 32 - (Word)video->wraps));
        return COMPUTE(lowering, opcode->operation == PTX_vshl ? "shl.b64" : "shr.s64", a, amount);
    }
    if (OPCODE_IS(opcode, PTX_vshl, PTX_vshr, PTX_vset, PTX_vset2, PTX_vset4))
        lower_unsupported(lowering); // a shift lacks its mode, or vset its comparison
    return COMPUTE(lowering,
                   OPCODE_IS(opcode, PTX_vadd, PTX_vadd2, PTX_vadd4)   ? "add.s64"
                   : OPCODE_IS(opcode, PTX_vsub, PTX_vsub2, PTX_vsub4) ? "sub.s64"
                   : OPCODE_IS(opcode, PTX_vmin, PTX_vmin2, PTX_vmin4) ? "min.s64"
                                                                       : "max.s64",
                   a, b);
}

static Value saturate(Lowering *lowering, const Video *video, Value value, uint32_t bits)
{
    return video->saturates
               ? clamp_integer(lowering, value, (PtxType){'s', 8}, video->is_signed[0], bits)
               : value;
}

// --- Scalar video instructions

static uint32_t selected_bits(const char *selector)
{
    return !selector ? 32 : *selector == 'h' ? 16 : 8;
}

static Value read_selected(Lowering *lowering, const Video *video, uint32_t index)
{
    const char *selector = operand_at(lowering, index)->selector;
    return part_of(lowering, read_whole(lowering, index),
                   selector ? (uint32_t)(selector[1] - '0') : 0, selected_bits(selector),
                   video->is_signed[index]);
}

void lower_video(Lowering *lowering)
{
    Video video = take_video(lowering);
    // For these, a GPU does not compute what PTX defines.
    if (video.second > 0 || operand_at(lowering, 0)->selector ||
        (video.saturates && !video.is_signed[0]))
        lower_unsupported_part(lowering, "`.min`, `.max`, an unsigned `.sat` or a merged result");
    Value result = operate(lowering, &video, read_selected(lowering, &video, 1),
                           read_selected(lowering, &video, 2));
    result = saturate(lowering, &video, result, 32);
    if (video.second >= 0)
        result = COMPUTE(lowering, "add.s64", result,
                         part_of(lowering, read_whole(lowering, 3), 0, 32, video.is_signed[0]));
    write_whole(lowering, result);
}

// --- SIMD video instructions, on two or four parts

// A selector names a part of a and b for each position, the highest first.
static Value read_picked(Lowering *lowering, const Video *video, uint32_t index, uint32_t position,
                         uint32_t count)
{
    const char *selector = operand_at(lowering, index)->selector;
    if (selector && strlen(selector) != count + 1)
        lower_unsupported(lowering);
    uint32_t part =
        selector ? (uint32_t)(selector[count - position] - '0') : (index - 1) * count + position;
    return part_of(lowering, read_whole(lowering, part < count ? 1 : 2), part, 32 / count,
                   video->is_signed[index]);
}

void lower_packed_video(Lowering *lowering)
{
    bool has_four = OPCODE_IS(&lowering->opcode, PTX_vadd4, PTX_vsub4, PTX_vavrg4, PTX_vabsdiff4,
                              PTX_vmin4, PTX_vmax4, PTX_vset4);
    uint32_t count = has_four ? 4 : 2, bits = 32 / count;
    Video video = take_video(lowering);
    const char *mask = operand_at(lowering, 0)->selector;
    Value result = read_whole(lowering, 3);
    for (uint32_t position = 0; position < count; position++) {
        if (mask && !strchr(mask, '0' + (int)position))
            continue;
        Value part = operate(lowering, &video, read_picked(lowering, &video, 1, position, count),
                             read_picked(lowering, &video, 2, position, count));
        part = word_value(saturate(lowering, &video, part, bits).word[0]);
        result = video.second >= 0 ? COMPUTE(lowering, "add.u32", result, part)
                                   : with_field(lowering, result, part, position * bits, bits);
    }
    write_whole(lowering, result);
}
