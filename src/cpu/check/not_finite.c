// Finds where a NaN or infinity begins, and passes its mark through computations.
#include "cpu/check/not_finite.h"

#include "cpu/isa/scalar.h"
#include "model/trail.h"

// The bits that are all set in the top word of a NaN or an infinity.
static const Word EXPONENTS[TYPE_COUNT] = {
    [TYPE_f64] = 0x7ff00000, [TYPE_f32] = 0x7f800000, [TYPE_f16] = 0x7c00,
    [TYPE_bf16] = 0x7f80,    [TYPE_e5m2] = 0x7c,      [TYPE_e4m3] = 0x7f,
};

static TypeName format_of(OperandType type)
{
    return !type.is_float ? TYPE_none : type.bytes == sizeof(f64) ? TYPE_f64 : TYPE_f32;
}

static TypeName result_format(const Computation *row)
{
    return row->narrows_to ?: format_of(row->result);
}

static LaneMask lanes_with_bits(const Words *words, Word bits)
{
    return ~PARTS_WHERE(i, DIFFERS(words->part[i] & bits, bits));
}

// After a move of bits, nothing tells which format they have.
static LaneMask lanes_not_finite(const Words *words, TypeName format)
{
    if (format)
        return lanes_with_bits(words, EXPONENTS[format]);
    return lanes_with_bits(words, EXPONENTS[TYPE_f16]) |
           lanes_with_bits(words, EXPONENTS[TYPE_f16] << 16);
}

// Among lanes that are not finite.
static LaneMask lanes_nan(const Words *words, TypeName format)
{
    Word exponent = EXPONENTS[format], fraction = (exponent & -exponent) - 1;
    return fraction ? PARTS_WHERE(i, DIFFERS(words->part[i] & fraction, 0)) : ALL_LANES;
}

// A math function's last operand is only its result so far.
static uint32_t operand_count(const Op *op)
{
    const Computation *row = op->computation;
    return op->inputs / (row->operands->bytes / sizeof(Word)) - (row->operation == PTX_math);
}

static const Words *top_word(const Warp *warp, const Op *op, uint32_t operand)
{
    uint32_t words = op->computation->operands->bytes / sizeof(Word);
    return &warp->slots[op->in[(operand + 1) * words - 1]];
}

// --- The start

static f64 operand_value(const Warp *warp, const Op *op, uint32_t operand, uint32_t lane)
{
    Word top = top_word(warp, op, operand)->lane[lane];
    if (op->computation->operands->bytes == sizeof(f32))
        return BIT_CAST(f32, top);
    return BIT_CAST(f64, join_words(warp->slots[op->in[2ULL * operand]].lane[lane], top));
}

static Finding *describe(const Warp *warp, const Op *op, uint32_t lane, bool is_nan)
{
    const Computation *row = op->computation;
    TypeName format = result_format(row);
    bool is_call = row->operation == PTX_math;
    Finding *finding = finding_new(CAUSE_NOT_FINITE);
    Op place = *op;
    place.site = is_call ? op->site->caller : op->site;
    evidence_add_lane(finding, ROLE_COMPUTE, warp, &place, lane);
    launch_describe(warp->block->run->launch, finding);

    typeof(finding->facts.floats) *facts = &finding->facts.floats;
    facts->operation =
        finding_text(finding, is_call ? op->site->function : opcode_operation_name(row->operation));
    facts->format = finding_text(finding, TYPES[format].name);
    facts->operand_count = operand_count(op);
    for (uint32_t i = 0; i < facts->operand_count; i++)
        facts->operands[i] = operand_value(warp, op, i, lane);
    Word sign = 1U << (highest_bit(EXPONENTS[format]) + 1);
    facts->result = is_nan                                             ? NAN
                    : warp->results[op->outputs - 1].lane[lane] & sign ? -INFINITY
                                                                       : INFINITY;
    return finding;
}

static void begin(Warp *warp, const Op *op, LaneMask lanes, bool is_nan)
{
    if (!lanes)
        return;
    Memo *memo = &warp->block->worker->origins[hash_mix((uintptr_t)op, is_nan) % WORKER_MEMOS];
    if (memo->key != (uintptr_t)op + is_nan) {
        uint64_t key = hash_mix(evidence_key(CAUSE_NOT_FINITE, op, NULL),
                                2 * op->computation->operation + is_nan);
        *memo = (Memo){(uintptr_t)op + is_nan,
                       trail_find(key)
                           ?: trail_begin(key, describe(warp, op, first_lane(lanes), is_nan))};
    }
    taint_fill(warp, op->out[op->outputs - 1], lanes,
               (Poison){ALL_BITS, (Origin)memo->value | ORIGIN_COMPUTED});
}

// The mark of an infinity that began with `operation` on one or two finite numbers.
static Poison overflow_of(Warp *warp, const Op *op, uint32_t lane, TypeName format,
                          PtxOperation operation, f64 a, f64 b)
{
    uint64_t key = evidence_key(CAUSE_NOT_FINITE, op, NULL);
    Origin origin = trail_find(key);
    if (!origin) {
        Finding *finding = finding_new(CAUSE_NOT_FINITE);
        evidence_add_lane(finding, ROLE_COMPUTE, warp, op, lane);
        launch_describe(warp->block->run->launch, finding);
        finding->facts.floats = (typeof(finding->facts.floats)){
            .operation = finding_text(finding, opcode_operation_name(operation)),
            .format = finding_text(finding, TYPES[format].name),
            .operand_count = operation == PTX_cvt ? 1 : 2,
            .operands = {a, b},
            .result = copysign(INFINITY, a)};
        origin = trail_begin(key, finding);
    }
    return (Poison){ALL_BITS, origin | ORIGIN_COMPUTED};
}

void not_finite_mark_rounded(Warp *warp, const Op *op, Slot slot, uint32_t lane, TypeName format,
                             f64 exact)
{
    taint_fill(warp, slot, 1U << lane, overflow_of(warp, op, lane, format, PTX_cvt, exact, 0));
}

TypeName not_finite_format_of_sum(TypeName type)
{
    return type == TYPE_f16x2    ? TYPE_f16
           : type == TYPE_bf16x2 ? TYPE_bf16
           : EXPONENTS[type]     ? type
                                 : TYPE_none;
}

static f64 number_in(uint64_t bits, TypeName format)
{
    return format == TYPE_f64 ? BIT_CAST(f64, bits)
           : format == TYPE_f32
               ? BIT_CAST(f32, (Word)bits)
               : widen(bits & UINT16_MAX, format == TYPE_f16 ? FORMAT_f16 : FORMAT_bf16);
}

Poison not_finite_of_sum(Warp *warp, const Op *op, uint32_t lane, uint64_t old, uint64_t term)
{
    TypeName format = op->sum_format;
    uint64_t sum = op->update(old, term, 0);
    for (uint32_t at = 0; at < 8U * op->access.size; at += 8U * TYPES[format].type.bytes) {
        f64 a = number_in(old >> at, format), b = number_in(term >> at, format);
        if (isinf(number_in(sum >> at, format)) && isfinite(a) && isfinite(b))
            return overflow_of(warp, op, lane, format, PTX_add, a, b);
    }
    return (Poison){0};
}

// A NaN from infinities counts too where those may be the kernel's own, as when it masks a whole
// row.
void not_finite_judge_results(Warp *warp, const Op *op)
{
    TypeName format = result_format(op->computation),
             operands = format_of(*op->computation->operands);
    const Words *results = &warp->results[op->outputs - 1];
    LaneMask lanes = lanes_not_finite(results, format) & warp->active;
    if (!lanes || !operands || !warp->block || warp->block->run->launch->is_unchecked)
        return;
    lanes &= ~taint_lanes(warp, op->out[op->outputs - 1]);
    LaneMask nans = lanes_nan(results, format);
    LaneMask may_be_infinite = warp->block->kernel->has_minus_infinity ? nans : 0;
    for (uint32_t i = 0; i < operand_count(op); i++) {
        const Words *operand = top_word(warp, op, i);
        lanes &= ~lanes_not_finite(operand, operands) |
                 (may_be_infinite & ~lanes_nan(operand, operands));
    }
    begin(warp, op, lanes & nans, true);
    begin(warp, op, lanes & ~nans, false);
}

// --- The way

Origin not_finite_moves_on(Warp *warp, const Op *op, Role role, Origin origin)
{
    uint64_t key = hash_mix((uintptr_t)op, origin);
    Memo *memo = &warp->block->worker->origins[key % WORKER_MEMOS];
    if (memo->key != key)
        *memo = (Memo){key, trail_extend(origin & ~ORIGIN_COMPUTED, role, op->site)};
    return (Origin)memo->value | ORIGIN_COMPUTED;
}

// The rows for copysign and .ftz have bits for a result, and two floats for operands.
static bool may_give_float(const Computation *row)
{
    return result_format(row) || row->flow <= FLOW_SELECT ||
           (row->operands[1].is_float && row->operation != PTX_setp);
}

// A NaN says more about the result than an infinity does.
void not_finite_gather(NotFiniteOperands *operands, const Warp *warp, const Op *op, LaneMask lanes)
{
    const Computation *row = op->computation;
    operands->lanes = 0;
    uint32_t inputs =
        !may_give_float(row) ? 0 : op->inputs - (row->operation == PTX_math) * op->outputs;
    for (uint32_t i = 0; i < inputs; i++) {
        LaneMask marked = taint_lanes_with(warp, op->in[i], ORIGIN_NOT_FINITE) & lanes;
        if (marked && row->flow == FLOW_SELECT)
            marked &= lanes_set(&warp->slots[op->in[inputs - 1]]) ^ -(LaneMask)(i >= op->outputs);
        if (marked)
            words_blend(&operands->origins, &warp->taint.origins[op->in[i]],
                        marked &
                            (~operands->lanes | taint_lanes_with(warp, op->in[i], ORIGIN_NAN)));
        operands->lanes |= marked;
    }
}

void not_finite_pass_on(NotFiniteOperands *operands, Warp *warp, const Op *op)
{
    TypeName format = result_format(op->computation);
    Words *origins = &operands->origins;
    for (int i = format ? op->outputs - 1 : 0; i < op->outputs; i++) {
        const Words *results = &warp->slots[op->out[i]];
        LaneMask lanes = operands->lanes & lanes_not_finite(results, format);
        LaneMask infinities = PARTS_WHERE(k, DIFFERS(origins->part[k] & ORIGIN_INFINITY, 0));
        FOR_LANES_IN (lane, format ? lanes & infinities & lanes_nan(results, format) : 0)
            origins->lane[lane] = not_finite_moves_on(warp, op, ROLE_COMPUTE, origins->lane[lane]);
        taint_fill_each(warp, op->out[i], lanes, origins);
    }
}

void not_finite_report_printed(const Op *print, Origin origin)
{
    Finding *finding = trail_end(origin, 1);
    if (!finding)
        return;
    finding->facts.floats.is_printed = true;
    finding_add_site(finding, ROLE_USE, print->site);
    trail_send(origin, finding);
}
