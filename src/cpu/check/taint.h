// Tracks uninitialized (poisoned) values through a warp's slots, bit by bit, up to a use that
// matters. A warp that holds none pays nothing for this. The results of arithmetic that went wrong
// travel in the same way, but by rules of their own; see not_finite.h and wrapped.h.
#pragma once

#include "cpu/check/evidence.h"
#include "model/origin.h"

#define ALL_BITS UINT32_MAX
#define ORIGIN_COMPUTED 0x80000000U // set in the origin of a value that is computed, not copied

// The uninitialized bits of one lane of a slot. No origin means an unset variable, not yet used.
typedef struct {
    Word bits;
    Origin origin;
} Poison;

#define POISON_EXCUSED ((Poison){ALL_BITS, ORIGIN_EXCUSED | ORIGIN_COMPUTED})

static inline Poison poison_computed(Poison poison)
{
    return (Poison){poison.bits && !(poison.origin & ORIGIN_WRAPPED) ? ALL_BITS : 0,
                    poison.origin | ORIGIN_COMPUTED};
}

static inline LaneMask taint_lanes(const Warp *warp, Slot slot)
{
    return warp->taint.slots ? warp->taint.lanes[slot] : 0;
}

// Those of them whose origin has one of these flags.
static inline LaneMask taint_lanes_with(const Warp *warp, Slot slot, Origin flags)
{
    LaneMask lanes = taint_lanes(warp, slot);
    return lanes ? lanes & PARTS_WHERE(i, DIFFERS(warp->taint.origins[slot].part[i] & flags, 0))
                 : 0;
}

static inline LaneMask taint_unwritten_lanes(const Warp *warp, Slot slot)
{
    return taint_lanes(warp, slot) & ~taint_lanes_with(warp, slot, ORIGIN_ARITHMETIC);
}

static inline Poison taint_get(const Warp *warp, Slot slot, uint32_t lane)
{
    if (!(taint_lanes(warp, slot) >> lane & 1))
        return (Poison){0};
    return (Poison){warp->taint.bits[slot].lane[lane], warp->taint.origins[slot].lane[lane]};
}

static inline void taint_clear(Warp *warp, Slot slot, LaneMask lanes)
{
    if (UNLIKELY(taint_lanes(warp, slot) & lanes))
        warp->taint.slots -= !(warp->taint.lanes[slot] &= ~lanes);
}

void taint_set(Warp *warp, Slot slot, uint32_t lane, Poison poison);
void taint_fill(Warp *warp, Slot slot, LaneMask lanes, Poison poison);
// As taint_fill(), with an origin for each lane.
void taint_fill_each(Warp *warp, Slot slot, LaneMask lanes, const Words *origins);
void taint_copy(Warp *warp, Slot to, Slot from, LaneMask lanes);
// The lanes in which a predicate is uninitialized.
LaneMask taint_doubtful(const Warp *warp, Slot predicate, LaneMask lanes);

void taint_reset(Warp *warp);
void taint_release(Warp *warp);

Handler taint_step_with_care;

// Runs one operation of a warp that holds uninitialized values. Most have nothing to do with them.
static inline const Op *taint_step(Warp *warp, const Op *op)
{
    LaneMask poisoned = 0;
    for (int i = 0; i < MAX_INPUTS; i++)
        poisoned |= warp->taint.lanes[op->in[i]];
    for (int i = 0; i < MAX_OUTPUTS; i++)
        poisoned |= warp->taint.lanes[op->out[i]];
    return (poisoned & warp->active ? taint_step_with_care : op->run)(warp, op);
}

// Propagates poison through an OP_COMPUTE, before it runs.
void taint_flow(Warp *warp, const Op *op, LaneMask poisoned);
Handler run_unset;

// --- Origins

// Each gives the poison its origin if it has none, or clears it if it starts inside a library.
Poison taint_from_memory(Warp *warp, const Op *op, uint32_t lane, Poison poison,
                         const Region *region, uint64_t offset);
Poison taint_from_variable(Warp *warp, const Op *op, uint32_t lane, Poison poison);
Poison taint_absent_lane(Warp *warp, const Op *op, uint32_t lane);

// Reports a use of an uninitialized value. False if the value is exempt, or an audit tracks it.
bool taint_report(Warp *warp, const Op *op, uint32_t lane, Poison poison, UnwrittenUse use);
