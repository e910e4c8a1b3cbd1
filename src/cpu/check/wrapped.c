// Computes again, lane by lane and without wrapping, wherever an operand or a result has wrapped.
#include "cpu/check/wrapped.h"

#include "cpu/isa/scalar.h"
#include "cpu/memory/access.h"
#include "model/trail.h"

#define WRAP ((s128)1 << 32)
#define FARTHEST ((s128)1 << 62) // so that a product of two fits

static s128 signed_value(const Warp *warp, const Slot *slots, OperandType type, uint32_t lane)
{
    Word low = warp->slots[slots[0]].lane[lane];
    return type.bytes == 8 ? (s64)join_words(low, warp->slots[slots[1]].lane[lane]) : (s32)low;
}

static s128 shortfall(const Warp *warp, Slot slot, uint32_t lane)
{
    Poison poison = taint_get(warp, slot, lane);
    return poison.origin & ORIGIN_WRAPPED ? (s32)poison.bits * WRAP : 0;
}

static void mark(Warp *warp, const Op *op, uint32_t lane, s128 exact, Origin origin)
{
    s128 missing = exact - signed_value(warp, op->out, op->computation->result, lane);
    s128 wraps = missing / WRAP ?: (missing > 0) - (missing < 0); // a quotient may lack less
    taint_set(warp, op->out[0], lane, (Poison){(Word)CLAMP(wraps, INT32_MIN, INT32_MAX), origin});
}

static bool follows_true_values(const Computation *row)
{
    PtxOperation operation = row->operation;
    if (row->operands->bytes < 4 || row->operands->is_float)
        return false;
    return row->flow == FLOW_SUM || row->flow == FLOW_SELECT || operation == PTX_shl ||
           operation == PTX_div ||
           (row->flow == FLOW_PRODUCT && (operation == PTX_mul || operation == PTX_mad));
}

static s128 true_result(const Warp *warp, const Op *op, uint32_t lane)
{
    const Computation *row = op->computation;
    s128 values[3] = {0};
    const Slot *in = op->in;
    for (uint32_t i = 0; i < COUNT_OF(values) && row->operands[i].bytes; i++) {
        values[i] = signed_value(warp, in, row->operands[i], lane) + shortfall(warp, *in, lane);
        values[i] = CLAMP(values[i], -FARTHEST, FARTHEST);
        in += row->operands[i].bytes / sizeof(Word);
    }
    s128 a = values[0], b = values[1], c = values[2];
    switch (row->operation) {
    case PTX_add:
        return a + b;
    case PTX_sub:
        return a - b;
    case PTX_neg:
        return -a;
    case PTX_shl:
        return a * ((s128)1 << CLAMP(b, 0, 63));
    case PTX_div:
        return b ? a / b : -1;
    case PTX_selp:
        return c ? a : b;
    default:
        return a * b + c;
    }
}

// --- The start

static Origin begin(const Warp *warp, const Op *op, uint32_t lane, s128 exact)
{
    uint64_t key = evidence_key(CAUSE_WRAPPED_NUMBER, op, NULL);
    Origin known = trail_find(key);
    if (known)
        return known;
    Finding *finding = finding_new(CAUSE_WRAPPED_NUMBER);
    evidence_add_lane(finding, ROLE_COMPUTE, warp, op, lane);
    launch_describe(warp->block->run->launch, finding);
    typeof(finding->facts.integers) *facts = &finding->facts.integers;
    facts->multiplies = op->computation->operation != PTX_add;
    facts->is_shift = op->computation->operation == PTX_shl;
    facts->adds = op->computation->operation != PTX_mul && !facts->is_shift;
    for (int i = 0; i < op->inputs; i++)
        facts->operands[i] = (s32)warp->slots[op->in[i]].lane[lane];
    if (facts->is_shift)
        facts->operands[1] = 1 << facts->operands[1];
    facts->exact = (s64)exact;
    return trail_begin(key, finding);
}

__attribute__((noinline)) static const Op *run_near_limit(Warp *warp, const Op *op, LaneMask lanes)
{
    WrappedOperands wrapped;
    wrapped.lanes = 0;
    if (warp->block && !warp->block->run->launch->is_unchecked)
        FOR_LANES_IN (lane, lanes & ~taint_lanes(warp, op->out[0])) {
            s128 exact = wrapped.results[lane] = true_result(warp, op, lane);
            if (exact == (s32)exact)
                continue;
            wrapped.origins[lane] = wrapped.lanes ? wrapped.origins[first_lane(wrapped.lanes)]
                                                  : begin(warp, op, lane, exact) | ORIGIN_COMPUTED;
            wrapped.lanes |= 1U << lane;
        }
    op->computation->run(warp, op);
    wrapped_pass_on(&wrapped, warp, op);
    return op + 1;
}

// Floats give a quick estimate.
const Op *run_watched(Warp *warp, const Op *op)
{
    const Words *a = &warp->slots[op->in[0]], *b = &warp->slots[op->in[1]],
                *c = &warp->slots[op->in[2]];
#define AS_FLOAT(words) (f32)(s32)(words)->lane[i]
#define IS_LARGE(estimate) LANES_WHERE(i, fabsf(estimate) > 0x1p30F)
    PtxOperation operation = op->computation->operation;
    LaneMask lanes = operation == PTX_add   ? IS_LARGE(AS_FLOAT(a) + AS_FLOAT(b))
                     : operation == PTX_mul ? IS_LARGE(AS_FLOAT(a) * AS_FLOAT(b))
                     : operation == PTX_shl ? IS_LARGE(AS_FLOAT(a) * (f32)(1U << b->lane[0]))
                                            : IS_LARGE(AS_FLOAT(a) * AS_FLOAT(b) + AS_FLOAT(c));
    return UNLIKELY(lanes & warp->active) ? run_near_limit(warp, op, lanes & warp->active)
                                          : op->computation->run(warp, op);
}

// --- The way, and its ends

static Finding *arrive(const Warp *warp, const Op *op, Slot slot, LaneMask lanes, Origin *trail)
{
    *trail = taint_get(warp, slot, first_lane(lanes)).origin;
    Finding *finding = trail_end(*trail, (uint64_t)__builtin_popcount(lanes));
    if (finding)
        evidence_add_lane(finding, ROLE_USE, warp, op, first_lane(lanes));
    return finding;
}

void wrapped_gather(WrappedOperands *operands, Warp *warp, const Op *op, LaneMask lanes)
{
    operands->lanes = 0;
    for (int i = op->inputs - 1; i >= 0; i--) {
        LaneMask marked = taint_lanes_with(warp, op->in[i], ORIGIN_WRAPPED) & lanes;
        Origin trail = ORIGIN_NONE;
        Finding *finding = marked && op->takes & TAKEN_AS_NUMBER && i < 2
                               ? arrive(warp, op, op->in[i], marked, &trail)
                               : NULL;
        if (finding) {
            finding->facts.integers.becomes_float = op->computation->result.is_float;
            finding->facts.integers.is_divided = op->takes & TAKEN_AS_DIVIDEND;
            trail_send(trail, finding);
        }
        FOR_LANES_IN (lane, marked)
            operands->origins[lane] = taint_get(warp, op->in[i], lane).origin;
        operands->lanes |= marked;
    }
    if (!operands->lanes || !follows_true_values(op->computation))
        operands->lanes = 0;
    FOR_LANES_IN (lane, operands->lanes)
        operands->results[lane] = true_result(warp, op, lane);
}

void wrapped_pass_on(const WrappedOperands *operands, Warp *warp, const Op *op)
{
    FOR_LANES_IN (lane, operands->lanes)
        mark(warp, op, lane, operands->results[lane], operands->origins[lane]);
}

void wrapped_judge_address(Warp *warp, const Op *op)
{
    FOR_LANES_IN (lane, taint_lanes_with(warp, op->in[0], ORIGIN_WRAPPED) & warp->active) {
        uint64_t address = access_address(warp, op, lane);
        Allocation *allocation = allocation_at(address);
        uint64_t meant = address + (uint64_t)shortfall(warp, op->in[0], lane);
        Origin trail = ORIGIN_NONE;
        Finding *finding = allocation && meant - allocation->address < allocation->size
                               ? arrive(warp, op, op->in[0], 1U << lane, &trail)
                               : NULL;
        if (!finding)
            continue;
        finding->cause = CAUSE_WRAPPED_OFFSET;
        allocation_describe(allocation, (int64_t)(meant - allocation->address), finding);
        trail_send(trail, finding);
    }
}
