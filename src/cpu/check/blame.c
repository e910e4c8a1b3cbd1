// A bad address is attributed to the kernel argument that it derives from, if that is known, and
// otherwise to the nearest allocation.
#include "cpu/check/blame.h"

#include "cpu/memory/access.h"
#include "cpu/profile/profile.h"
#include "model/blame.h"

enum {
    MOST_BAD_ACCESSES = 1 << 20, // by one warp, which is then probably in an endless loop
    HOST_PAGE = 4096,
};

static bool is_loaded_pointer(const Warp *warp, const Op *op)
{
    const Kernel *kernel = warp->block->kernel;
    int root = sole_argument(op->access.roots);
    int32_t parameter = root < 0 ? NO_PARAMETER : ptx_parameter_at(kernel->function, 8ULL * root);
    return parameter == NO_PARAMETER
               ? op->access.roots == ROOT_UNKNOWN
               : kernel->function->parameters[parameter]->type.bytes != sizeof(void *);
}

static void report(Warp *warp, const Op *op, uint32_t lane, Cause cause, const Region *region,
                   int64_t offset, const Site *handed_on_at)
{
    static const char *const spaces[] = {[PTX_SPACE_GLOBAL] = "global",
                                         [PTX_SPACE_CONST] = "constant",
                                         [PTX_SPACE_LOCAL] = "local",
                                         [PTX_SPACE_PARAM] = "parameter"};
    uint64_t key = evidence_key(cause, op, region);
    if (!evidence_is_new(warp->block->worker, key, 1))
        return;
    Finding *finding = finding_new(cause);
    evidence_add_lane(finding, evidence_role(op), warp, op, lane);
    if (handed_on_at)
        finding_add_site(finding, ROLE_USE, handed_on_at);
    finding->facts.access.address = access_address(warp, op, lane);
    finding->facts.access.loaded_pointer = is_loaded_pointer(warp, op);
    if (cause == CAUSE_WRONG_SPACE)
        finding->detail = finding_text(finding, spaces[op->access.space]);
    if (region)
        region_describe(region, offset, finding);
    if (cause == CAUSE_ACCESS_OUTSIDE && region->kind != MEMORY_PARAMETERS)
        profile_request(warp->block->run,
                        (ProfileRequest){key, warp->block->kernel->accesses[op->number],
                                         .start = finding->facts.access.address - offset,
                                         .block = warp->block->id});
    evidence_send(warp->block->run, key, finding);
}

static LaneMask skip(Warp *warp, const Op *op, uint32_t lane)
{
    CpuRun *run = warp->block->run;
    for (int i = 0; i < op->outputs; i++) {
        warp->slots[op->out[i]].lane[lane] = 0;
        taint_set(warp, op->out[i], lane, POISON_EXCUSED);
    }
    if (op->kind != OP_LOAD)
        run_lose_writes(run, 0, EXEMPT_STRAY_STORE);
    exempt(EXEMPT_STRAY_LOAD, op->outputs);
    if (++warp->bad_accesses == MOST_BAD_ACCESSES)
        run_stop(run, LAUNCH_ABANDONED);
    return 1U << lane;
}

static LaneMask drop(Warp *warp, const Op *op, uint32_t lane, Cause cause, const Region *region,
                     int64_t offset)
{
    report(warp, op, lane, cause, region, offset, NULL);
    return skip(warp, op, lane);
}

static void note_lost_write(Warp *warp, const Op *op)
{
    if (op->kind != OP_LOAD)
        run_lose_writes(warp->block->run, ROOT_UNKNOWN, EXEMPT_STRAY_STORE);
}

LaneMask blame_region(Warp *warp, const Op *op, uint32_t lane, const Region *region,
                      Written *written, int64_t offset)
{
    if (written && op->kind != OP_LOAD && !written->excuse && !warp->block->run->replay)
        written->excuse = EXEMPT_STRAY_STORE;
    bool is_inside = offset >= 0 && (uint64_t)offset + op->access.size <= region->size;
    return drop(warp, op, lane, is_inside ? CAUSE_ACCESS_MISALIGNED : CAUSE_ACCESS_OUTSIDE, region,
                offset);
}

LaneMask blame_pointer(Warp *warp, const Op *op, uint32_t lane, Cause cause)
{
    note_lost_write(warp, op);
    return drop(warp, op, lane, cause, NULL, 0);
}

LaneMask blame_space(Warp *warp, const Op *op, uint32_t lane, const Region *region, int64_t offset)
{
    if (op->kind != OP_LOAD)
        warp->block->excuse = warp->block->excuse ?: EXEMPT_STRAY_STORE;
    return drop(warp, op, lane, CAUSE_WRONG_SPACE, region, offset);
}

LaneMask blame_rank(Warp *warp, const Op *op, uint32_t lane, uint32_t rank)
{
    uint64_t key = evidence_key(CAUSE_NO_SUCH_PEER, op, NULL);
    if (evidence_is_new(warp->block->worker, key, 1)) {
        Finding *finding = finding_new(CAUSE_NO_SUCH_PEER);
        evidence_add_lane(finding, evidence_role(op), warp, op, lane);
        finding->facts.peer.rank = rank;
        evidence_send(warp->block->run, key, finding);
    }
    FOR_MEMBERS (member, warp->block)
        if (op->kind != OP_LOAD)
            (*member)->excuse = (*member)->excuse ?: EXEMPT_STRAY_STORE;
    return skip(warp, op, lane);
}

void blame_declaration(Warp *warp, const Op *op, uint32_t lane, const Region *region,
                       int64_t offset)
{
    report(warp, op, lane, CAUSE_SHARED_LESS_ALIGNED, region, offset, NULL);
}

LaneMask blame_local(Warp *warp, const Op *op, uint32_t lane, Cause cause, const Region *region,
                     const Site *handed_on_at)
{
    if (op->kind != OP_LOAD)
        warp->block->excuse = warp->block->excuse ?: EXEMPT_STRAY_STORE;
    report(warp, op, lane, cause, region, 0, handed_on_at);
    return skip(warp, op, lane);
}

// Both lookups are slow, and bad accesses come in floods, so the last page's answer is cached.
static Allocation *identify(uint64_t address, Cause *cause)
{
    static _Thread_local struct {
        uint64_t page;
        Allocation *allocation;
        Cause cause;
    } last = {.page = UINT64_MAX};

    if (last.page != address / HOST_PAGE || (last.allocation && last.allocation->freed)) {
        last.page = address / HOST_PAGE;
        last.allocation = allocation_nearest(address);
        last.cause = blame_stray_pointer(address);
    }
    *cause = last.cause;
    return allocation_at(address) ?: last.allocation;
}

LaneMask blame_global(Warp *warp, const Op *op, uint32_t lane, uint64_t address)
{
    uint64_t base = address;
    int root = sole_argument(op->access.roots);
    const Launch *launch = warp->block->run->launch;
    if (!allocation_at(address) && root >= 0 && 8ULL * root + 8 <= launch->kernel->parameter_bytes)
        memcpy(&base, launch->arguments + 8ULL * root, sizeof base);
    Cause cause = CAUSE_WILD_POINTER;
    Allocation *allocation = identify(base, &cause);
    if (!allocation)
        return blame_pointer(warp, op, lane, cause);

    Region region = region_of_allocation(allocation);
    uint64_t start =
        allocation_range_holds(base) ? allocation->address : (uintptr_t)allocation->data;
    int64_t offset = (int64_t)(address - start);
    if (allocation->freed) {
        note_lost_write(warp, op);
        return drop(warp, op, lane, CAUSE_ACCESS_AFTER_FREE, &region, offset);
    }
    if (allocation_is_barred(allocation, launch->device)) {
        note_lost_write(warp, op);
        return drop(warp, op, lane, CAUSE_OTHER_DEVICES_MEMORY, &region, offset);
    }
    if ((uint64_t)offset < allocation->size)
        return drop(warp, op, lane, CAUSE_WRITE_TO_CONSTANT, &region, offset);
    return blame_region(warp, op, lane, &region, &allocation->written, offset);
}

void blame_stale(Warp *warp, const Op *load, uint32_t lane, Cause cause, Allocation *memory,
                 uint64_t offset, const Site *writer)
{
    Region region = region_of_allocation(memory);
    uint64_t key = evidence_key(cause, load, &region);
    if (!evidence_is_new(warp->block->worker, key, 1))
        return;
    Finding *finding = finding_new(cause);
    evidence_add_lane(finding, ROLE_READ, warp, load, lane);
    finding_add_site(finding, ROLE_WRITE, writer);
    allocation_describe(memory, (int64_t)offset, finding);
    evidence_send(warp->block->run, key, finding);
}
