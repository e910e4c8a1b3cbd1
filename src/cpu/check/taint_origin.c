// Records where uninitialized values originate, and reports their uses.
#include "cpu/check/not_finite.h"
#include "cpu/check/taint.h"
#include "cpu/repair/fault.h"

#include "cpu/profile/profile.h"
#include "cpu/replay/audit.h"

// A library passes its own uninitialized shared and local memory to the user's functors. Global
// memory that a functor reads is the user's responsibility.
static bool is_expected(const Op *op, const Region *region)
{
    return exempt(EXEMPT_LIBRARY_SCRATCH, region && region->allocation
                                              ? site_is_algorithms_own(op->site)
                                              : site_is_under_algorithm(op->site));
}

static Origin find_origin(Warp *warp, const Op *op, uint32_t lane, Cause cause,
                          const Region *region, uint64_t offset)
{
    CpuRun *run = warp->block->run;
    // A change that makes a read come before its write removes the race, but is no repair.
    if (run->replay && region && memory_kind_is_shared(region->kind)) {
        uint64_t load = evidence_key(cause, op, NULL);
        trial_takes(run, (Fault){FAULT_UNWRITTEN, {load, load}, .count = 1});
    }
    if (run->launch->is_unchecked || is_expected(op, region))
        return ORIGIN_NONE;
    uint64_t key = evidence_key(cause, op, region);
    Origin origin = origin_find(key);
    if (origin)
        return origin;
    Finding *load = finding_new(cause);
    evidence_add_lane(load, op->kind == OP_ATOMIC ? ROLE_ATOMIC : ROLE_READ, warp, op, lane);
    if (region)
        region_describe(region, (int64_t)offset, load);
    if (region && region->allocation)
        load->facts.unwritten.filling =
            written_skip(&region->allocation->written, 0, region->size, false) == region->size
                ? FILLING_NONE
                : FILLING_PART;
    launch_describe(warp->block->run->launch, load);
    return origin_add(key, load, op->site);
}

static Poison with_origin(Warp *warp, const Op *op, uint32_t lane, Poison poison, Cause cause,
                          const Region *region, uint64_t offset)
{
    if (!poison.bits || poison.origin & ~ORIGIN_COMPUTED)
        return poison;
    bool is_launchs_own =
        !region || !region->allocation || run_may_write(warp->block->run, region->allocation);
    if (warp->block->excuse && exempt(warp->block->excuse, is_launchs_own))
        return (Poison){poison.bits, POISON_EXCUSED.origin};

    uint64_t key = hash_mix((uintptr_t)op,
                            region ? (uintptr_t)region->allocation + (uintptr_t)region->name : 1);
    Memo *memo = &warp->block->worker->origins[key % WORKER_MEMOS];
    if (memo->key != key)
        *memo = (Memo){key, find_origin(warp, op, lane, cause, region, offset)};
    return memo->value ? (Poison){poison.bits, poison.origin | (Origin)memo->value} : (Poison){0};
}

Poison taint_from_memory(Warp *warp, const Op *op, uint32_t lane, Poison poison,
                         const Region *region, uint64_t offset)
{
    return with_origin(warp, op, lane, poison, CAUSE_UNWRITTEN_MEMORY, region, offset);
}

Poison taint_from_variable(Warp *warp, const Op *op, uint32_t lane, Poison poison)
{
    return with_origin(warp, op, lane, poison, CAUSE_UNSET_VARIABLE, NULL, 0);
}

Poison taint_absent_lane(Warp *warp, const Op *op, uint32_t lane)
{
    return with_origin(warp, op, lane, (Poison){ALL_BITS, ORIGIN_NONE}, CAUSE_ABSENT_LANE, NULL, 0);
}

bool taint_report(Warp *warp, const Op *op, uint32_t lane, Poison poison, UnwrittenUse use)
{
    if (poison.origin & ORIGIN_NOT_FINITE && use == USE_PRINTED)
        not_finite_report_printed(op, poison.origin);
    if (poison.origin & (ORIGIN_ARITHMETIC | ORIGIN_IN_FLIGHT))
        return false;
    Origin origin = taint_from_variable(warp, op, lane, poison).origin & ~ORIGIN_COMPUTED;
    if (origin == ORIGIN_RACING) {
        audit_use(warp);
        return false;
    }
    if (origin > ORIGIN_EXCUSED && evidence_is_new(warp->block->worker, origin_key(origin), 1)) {
        origin_send(origin, use, op->site);
        profile_request(warp->block->run,
                        (ProfileRequest){origin_key(origin), .shared_load = origin_site(origin)});
    }
    return origin;
}
