// How poison propagates from a computation's operands to its result, by the Flow in its .def row.
#include "cpu/check/taint.h"
#include "cpu/isa/scalar.h"

enum { MAX_OPERANDS = 4 };

typedef struct {
    uint64_t value, bits;
    Origin origin;
} Operand;

static uint32_t words_in(OperandType type)
{
    return (type.bytes + 3U) / 4;
}

// Prefers the origin of a computed value, and then any origin to none.
static Origin worse(Origin a, Origin b)
{
    return !a || (b & ~a & ORIGIN_COMPUTED) ? b : a;
}

static void take_operands(const Warp *warp, const Op *op, uint32_t lane, Operand *operands)
{
    const Slot *in = op->in;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        OperandType type = op->computation->operands[i];
        Operand operand = {0};
        for (uint32_t k = 0; k < words_in(type); k++, in++) {
            Poison poison = taint_get(warp, *in, lane);
            if (poison.origin & ORIGIN_ARITHMETIC)
                poison = (Poison){0};
            operand.value |= (uint64_t)warp->slots[*in].lane[lane] << (k ? 32 : 0);
            operand.bits |= (uint64_t)poison.bits << (k ? 32 : 0);
            operand.origin = worse(operand.origin, poison.origin);
        }
        operand.bits &= low_bits(8 * type.bytes);
        operands[i] = operand;
    }
}

// Sets the scratch warp's inputs, with each poisoned bit of operand i set to bit i of `choice`.
static void set_trial(Warp *scratch, const Warp *warp, const Op *op, uint32_t choice)
{
    Slot input = 0;
    for (int i = 0; i < MAX_OPERANDS; i++)
        for (uint32_t k = 0; k < words_in(op->computation->operands[i]); k++, input++) {
            Slot slot = op->in[input];
            Words bits = {0};
            words_blend(&bits, &warp->taint.bits[slot], taint_unwritten_lanes(warp, slot));
            FOR_LANES (lane)
                scratch->slots[input].lane[lane] =
                    (warp->slots[slot].lane[lane] & ~bits.lane[lane]) |
                    (bits.lane[lane] & -(choice >> i & 1));
        }
}

// Finds the bits of the result that poisoned bits can change, by trying them as zeros and as ones.
static void probe(Warp *warp, const Op *op, Words changeable[2])
{
    Worker *worker = warp->block->worker;
    Warp *scratch = worker->scratch = worker->scratch ?: warp_new_scratch();
    uint32_t poisoned = 0;
    const Slot *in = op->in;
    for (int i = 0; i < MAX_OPERANDS; i++)
        for (uint32_t k = 0; k < words_in(op->computation->operands[i]); k++)
            poisoned |= (taint_lanes(warp, *in++) != 0) << i;

    Words first[2];
    uint32_t choice = 0;
    do {
        set_trial(scratch, warp, op, choice);
        warp_evaluate(scratch, op);
        for (int k = 0; k < op->outputs; k++) {
            const Words *result = &scratch->slots[MAX_INPUTS + k];
            first[k] = choice ? first[k] : *result;
            FOR_LANES (lane)
                changeable[k].lane[lane] |= result->lane[lane] ^ first[k].lane[lane];
        }
        choice = (choice - poisoned) & poisoned; // the next subset
    } while (choice);
}

static bool is_zero(Operand operand)
{
    return !operand.bits && !operand.value;
}

static uint64_t and_above(uint64_t bits)
{
    return bits | -bits;
}

// An unoptimized build clears a bit field before setting it, so only |= sets an uninitialized bit.
static bool sets_unwritten_bits(const Warp *warp, Operand a, Operand b)
{
    return warp->block->kernel->function->module->debug &&
           ((a.bits & b.value & ~b.bits) || (b.bits & a.value & ~a.bits));
}

// Whole bytes are shifted to pack them. Any other shift is how an optimized build multiplies.
static Flow flow_of(const Computation *row, const Operand *operands)
{
    return operands[1].value % 8 && row->operation == PTX_shl ? FLOW_MIX : row->flow;
}

// A known factor's low zeros move the other one's bits up, and perhaps out.
static Operand scaled_by(Operand operand, Operand factor)
{
    if (factor.bits || !operand.bits)
        return operand;
    operand.bits <<= __builtin_ctzll(factor.value);
    return operand.bits ? operand : (Operand){0};
}

static Operand result_of(const Warp *warp, Flow flow, const Operand *operands, uint64_t probed)
{
    Operand a = operands[0], b = operands[1], c = operands[2], all = {0};
    if (flow == FLOW_PRODUCT && (is_zero(a) || is_zero(b)))
        return (Operand){.bits = and_above(c.bits), .origin = c.origin | ORIGIN_COMPUTED};
    if (flow == FLOW_SELECT)
        return c.bits & 1 ? (Operand){.bits = UINT64_MAX, .origin = c.origin | ORIGIN_COMPUTED}
               : c.value  ? a
                          : b;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        Operand operand = flow == FLOW_PRODUCT && !i ? scaled_by(a, b) : operands[i];
        all.bits |= operand.bits;
        all.origin = worse(all.origin, operand.origin);
    }
    bool is_copy = flow == FLOW_BITS || (flow == FLOW_MERGE && !sets_unwritten_bits(warp, a, b));
    all.origin |= is_copy ? 0 : ORIGIN_COMPUTED;
    all.bits = flow <= FLOW_MIX   ? probed
               : flow == FLOW_ALL ? -(uint64_t)(all.bits != 0)
                                  : and_above(all.bits);
    return all;
}

// Poison that a reported bug caused needs no bit precision, and there may be a great deal of it.
static LaneMask lanes_excused(const Warp *warp, const Op *op, LaneMask lanes)
{
    LaneMask excused = 0;
    for (int i = 0; i < op->inputs && op->computation->flow != FLOW_SELECT; i++) {
        const Words *origins = &warp->taint.origins[op->in[i]];
        if (taint_lanes(warp, op->in[i]) & lanes)
            excused |= taint_lanes(warp, op->in[i]) &
                       LANES_WHERE(lane, origins->lane[lane] == POISON_EXCUSED.origin);
    }
    return excused & lanes;
}

void taint_flow(Warp *warp, const Op *op, LaneMask poisoned)
{
    Flow flow = op->computation->flow;
    LaneMask excused = lanes_excused(warp, op, poisoned), lanes = poisoned & ~excused;
    Words changeable[2] = {0};
    if (lanes && flow <= FLOW_MIX)
        probe(warp, op, changeable);

    FOR_LANES_IN (lane, lanes) {
        Operand operands[MAX_OPERANDS];
        take_operands(warp, op, lane, operands);
        uint64_t probed = join_words(changeable[0].lane[lane], changeable[1].lane[lane]);
        Operand result = result_of(warp, flow_of(op->computation, operands), operands, probed);
        for (int k = 0; k < op->outputs; k++) {
            Poison poison = {word_of(result.bits, k), result.origin};
            if (poison.origin & ORIGIN_COMPUTED)
                poison = taint_from_variable(warp, op, lane, poison);
            taint_set(warp, op->out[k], lane, poison);
        }
    }
    for (int k = 0; k < op->outputs; k++) {
        taint_clear(warp, op->out[k], warp->active & ~poisoned);
        taint_fill(warp, op->out[k], excused, POISON_EXCUSED);
    }
}
