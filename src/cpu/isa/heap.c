// malloc and free in a kernel. Each malloc makes an Allocation, which is checked like any other.
#include "cpu/check/taint.h"
#include "cpu/isa/builtin.h"

enum { HEAP_STEP = 16 };

static uint64_t heap_share(uint64_t size)
{
    return ROUND_UP(MAX(size, 1), HEAP_STEP);
}

static uint64_t allocate(const Launch *launch, uint64_t size, const Site *site)
{
    DeviceHeap *heap = launch->heap;
    if (size > heap->limit)
        return 0;
    bool fits = atomic_fetch_add(&heap->used, heap_share(size)) + heap_share(size) <= heap->limit;
    Allocation *allocation = fits ? allocation_new(MEMORY_HEAP, MAX(size, 1), NULL) : NULL;
    if (!allocation) {
        heap->used -= heap_share(size);
        return 0;
    }
    allocation->made_at = site;
    allocation->device = (uint8_t)launch->device;
    allocation->barred = heap->barred;
    return allocation->address;
}

const Op *run_malloc(Warp *warp, const Op *op)
{
    FOR_LANES_IN (lane, warp->active) {
        uint64_t address =
            allocate(warp->block->run->launch, mailbox_wide(warp, 0, lane), op->site);
        mailbox_set_wide(warp, 0, lane, address);
    }
    taint_clear(warp, mailbox(0), warp->active);
    taint_clear(warp, mailbox(1), warp->active);
    count_one(&warp->block->worker->changes);
    return op + 1;
}

static void report_bad_free(Warp *warp, const Op *op, uint32_t lane, Allocation *allocation)
{
    Cause cause = allocation && allocation->freed ? CAUSE_DOUBLE_FREE : CAUSE_BAD_FREE;
    uint64_t key = evidence_key(cause, op, NULL);
    if (!evidence_is_new(warp->block->worker, key, 1))
        return;
    Finding *finding = finding_new(cause);
    evidence_add_lane(finding, ROLE_CALL, warp, op, lane)->operation =
        finding_text(finding, "free");
    if (allocation)
        allocation_describe(allocation,
                            (int64_t)(mailbox_wide(warp, 0, lane) - allocation->address), finding);
    evidence_send(warp->block->run, key, finding);
}

// Another worker may be using the bytes, so they stay until the launch ends.
static bool release(CpuRun *run, Allocation *allocation, const Site *site)
{
    pthread_mutex_lock(&run->lock);
    bool was_live = !allocation->freed;
    if (was_live) {
        allocation->freed_at = site;
        allocation->freed = true;
        run->launch->heap->used -= heap_share(allocation->size);
        arrput(run->freed, allocation);
    }
    pthread_mutex_unlock(&run->lock);
    return was_live;
}

const Op *run_free(Warp *warp, const Op *op)
{
    FOR_LANES_IN (lane, warp->active) {
        uint64_t address = mailbox_wide(warp, 0, lane);
        Allocation *allocation = allocation_at(address);
        Poison poison = taint_get(warp, mailbox(0), lane);
        bool is_piece =
            allocation && allocation->kind == MEMORY_HEAP && allocation->address == address;
        if (poison.bits)
            taint_report(warp, op, lane, poison, USE_ADDRESS);
        else if (address && !(is_piece && release(warp->block->run, allocation, op->site)))
            report_bad_free(warp, op, lane, allocation);
    }
    return op + 1;
}

void builtin_release_freed(CpuRun *run)
{
    FOR_EACH (allocation, run->freed)
        allocation_free(*allocation);
    arrfree(run->freed);
}
