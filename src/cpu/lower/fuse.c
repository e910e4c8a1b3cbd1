// Chooses quicker operations: one for the steps from an index to an address, and special ones for
// some constant operands. Each must pass on uninitialized bits and wrapped values as the steps did.
#include "cpu/isa/compute.h"
#include "cpu/lower/census.h"

typedef struct {
    Decoder *decoder;
    Census census;
    uint32_t straight_from; // no label lies between here and the operation at hand
    uint32_t *set_at;       // for each register, last
} Fuser;

static bool is(const Op *op, const char *form)
{
    return op && op_is_index_arithmetic(op) &&
           op->computation == computation_of(opcode_named(form));
}

// The operation that set a register in this stretch, if it would give the same result now.
static const Op *setter_of(const Fuser *fuser, Slot slot)
{
    if (!is_register(slot) || fuser->set_at[slot_index(slot)] <= fuser->straight_from)
        return NULL;
    uint32_t position = fuser->set_at[slot_index(slot)];
    const Op *setter = &fuser->census.ops[position];
    for (int i = 0; i < setter->inputs; i++)
        if (is_register(setter->in[i]) ? fuser->set_at[slot_index(setter->in[i])] >= position
                                       : slot_tag(setter->in[i]) != TAG_INPUT)
            return NULL;
    return setter;
}

// Whether it is a power of two that a shift within a word can stand for.
static bool is_small_power(const Fuser *fuser, Slot factor)
{
    Word value = 0;
    return decoder_is_constant(fuser->decoder, factor, &value) && __builtin_popcount(value) == 1 &&
           (int32_t)value > 1;
}

static void become(Op *op, const char *form, const Slot *in, uint8_t inputs)
{
    op->computation = computation_of(opcode_named(form));
    op->run = op->computation->run;
    op->inputs = inputs;
    memcpy(op->in, in, inputs * sizeof(Slot));
}

#define BECOME(op, form, ...) \
    become(op, form, (Slot[]){__VA_ARGS__}, sizeof(Slot[]){__VA_ARGS__} / sizeof(Slot))

static bool add_shifted(const Fuser *fuser, Op *op, const Op *shift, const Slot *base)
{
    Word count = 0;
    if (!decoder_is_constant(fuser->decoder, shift->in[2], &count) || count < 1 || count > 30)
        return false;
    Slot low = shift->in[0], high = shift->in[1],
         factor = decoder_constant(fuser->decoder, 1U << count);
    const Op *widening = setter_of(fuser, high);
    if (is(widening, "shr.s32") && widening->in[0] == low &&
        decoder_holds(fuser->decoder, widening->in[1], 31))
        BECOME(op, "mad.wide.shiftamt.s32", low, factor, base[0], base[1]);
    else if (decoder_holds(fuser->decoder, high, 0))
        BECOME(op, "mad.wide.shiftamt.u32", low, factor, base[0], base[1]);
    else
        BECOME(op, "mad.lo.shiftamt.s64", low, high, factor, decoder_constant(fuser->decoder, 0),
               base[0], base[1]);
    return true;
}

// For a sum of 64 bits, of which `term` is one operand and `base` the other.
static bool fuse_term(const Fuser *fuser, Op *op, const Slot *term, const Slot *base)
{
    const Op *setter = setter_of(fuser, term[0]);
    if (!setter || setter != setter_of(fuser, term[1]) || setter->out[0] != term[0] ||
        setter->out[1] != term[1])
        return false;
    if (is(setter, "shl.b64"))
        return add_shifted(fuser, op, setter, base);
    const Slot *in = setter->in;
    bool is_only_use = census_of(&fuser->census, term[0])->uses == 1;
    if (is(setter, "mul.wide.s32") && is_small_power(fuser, in[1]))
        BECOME(op, "mad.wide.shiftamt.s32", in[0], in[1], base[0], base[1]);
    else if (is(setter, "mul.wide.u32") && is_small_power(fuser, in[1]))
        BECOME(op, "mad.wide.shiftamt.u32", in[0], in[1], base[0], base[1]);
    else if (is(setter, "mul.lo.s64") && is_only_use)
        BECOME(op, "mad.lo.s64", in[0], in[1], in[2], in[3], base[0], base[1]);
    else
        return false;
    return true;
}

static void fuse(const Fuser *fuser, Op *op)
{
    const Op old = *op;
    Word selector = 0;
    if (op->kind == OP_COMPUTE && op->computation == computation_of(opcode_named("prmt.b32")) &&
        decoder_is_constant(fuser->decoder, old.in[2], &selector))
        BECOME(op, "prmt.uni.b32", old.in[0], old.in[1], old.in[2]);
    if (is(op, "add.s64") && !fuse_term(fuser, op, old.in + 2, old.in))
        fuse_term(fuser, op, old.in, old.in + 2);
    if (is(op, "div.u64") && decoder_holds(fuser->decoder, old.in[3], 0) &&
        is_small_power(fuser, old.in[2]))
        BECOME(op, "div.shiftamt.u64", old.in[0], old.in[1], old.in[2], old.in[3]);
}

void fuse_operations(Decoder *decoder)
{
    Code *code = &decoder->code;
    Fuser fuser = {decoder, census_take(code), .set_at = NEW_ARRAY(uint32_t, code->registers)};
    for (uint32_t at = 0; at < arrlen(code->ops); at++) {
        Op *op = &code->ops[at];
        if (op->kind == OP_LABEL && fuser.census.labels[op->label].jumps.last)
            fuser.straight_from = at;
        fuse(&fuser, op);
        for (int i = 0; i < op->outputs; i++)
            if (is_register(op->out[i]))
                fuser.set_at[slot_index(op->out[i])] = at;
    }
    free(fuser.set_at);
    census_free(&fuser.census);
}
