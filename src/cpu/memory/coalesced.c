#include "cpu/memory/coalesced.h"

#include "cpu/memory/access.h"

enum { HALF = WARP_SIZE / 2, PARTS_IN_HALF = PARTS / 2 };

void coalesced_remember(Worker *worker, const Op *op, Allocation *allocation)
{
    const MemoryAccess *access = &op->access;
    bool is_plain = access->strength == STRENGTH_PLAIN && access->touch <= TOUCH_WRITE &&
                    !access->observes && !access->is_async && !access->timing;
    // A thread may free the heap's blocks, and a replay has pages of its own.
    if (is_plain && allocation->kind != MEMORY_HEAP && !worker->run->replay &&
        !worker->run->launch->may_start_early)
        worker->destinations[op->number % WORKER_DESTINATIONS] = (Destination){op, allocation};
}

void coalesced_forget(Worker *worker)
{
    memset(worker->destinations, 0, sizeof worker->destinations);
}

// Consecutive lanes, whose elements lie in one page.
typedef struct {
    uint32_t first, count; // lanes
    uint32_t stride;       // the elements' size, or 0
    Page *page;
    uint32_t offset; // of the first lane's, in that page
} Run;

// Whether the half-warp's addresses are its first lane's, plus a stride for each lane.
ALWAYS_INLINE bool has_stride(const Warp *warp, const Op *op, uint32_t first, uint32_t stride)
{
    const Words *lows = &warp->slots[op->in[0]], *highs = &warp->slots[op->in[1]];
    Part astray = {0};
    for (uint32_t i = 0; i < PARTS_IN_HALF; i++) {
        uint32_t part = first / PART_LANES + i;
        astray |= (lows->part[part] - LANE_NUMBERS.part[i] * stride) ^ lows->lane[first];
        astray |= highs->part[part] ^ highs->lane[first];
    }
    return IS_ZERO(astray) && lows->lane[first] <= UINT32_MAX - WARP_SIZE * stride;
}

// False unless the elements are aligned, and all in a page that is open.
ALWAYS_INLINE bool find_page(Run *run, const Allocation *allocation, uint64_t offset, uint32_t size)
{
    uint32_t bytes = run->stride ? run->count * size : size;
    if (offset >= allocation->size || offset & (size - 1))
        return false;
    run->page = allocation->pages->pages[offset / PAGE_SIZE];
    run->offset = offset % PAGE_SIZE;
    return run->page && run->offset + bytes <= run->page->window.size;
}

ALWAYS_INLINE void load_words(Warp *warp, const Op *op, Run run)
{
    const Word *from = (const Word *)(run.page->window.data + run.offset);
    Part *to = &warp->slots[op->out[0]].part[run.first / PART_LANES];
    for (uint32_t i = 0; i < run.count / PART_LANES; i++)
        to[i] = run.stride ? ((const UnalignedPart *)from)[i] : (Part){0} + *from;
}

ALWAYS_INLINE LaneMask serve(Warp *warp, const Op *op, Run run, uint32_t size)
{
    Page *page = run.page;
    LaneMask lanes = ALL_LANES >> (WARP_SIZE - run.count) << run.first;
    if (op->kind == OP_LOAD && size == sizeof(Word) && window_is_all_written(&page->window) &&
        !atomic_load_explicit(&page->is_judged, memory_order_relaxed)) {
        uint32_t bytes = run.stride ? run.count * size : size;
        warp->block->awaits |= AWAITS_PLAINLY;
        if (!touched_has_range(&page->touched[TOUCH_READ], run.offset, bytes))
            page_note_read(warp, op, page, run.offset, bytes);
        load_words(warp, op, run);
        return lanes;
    }
    LaneOffsets where;
    where.lanes = lanes;
    where.stride = run.stride;
    where.is_line = run.stride != 0;
    where.line = (int32_t)(run.offset - run.first * run.stride);
    FOR_PARTS (i)
        where.offsets.part[i] = LANE_NUMBERS.part[i] * run.stride + (Word)where.line;
    page_access(warp, op, page, &where);
    return lanes;
}

ALWAYS_INLINE LaneMask serve_half(Warp *warp, const Op *op, const Allocation *allocation,
                                  uint32_t first, uint32_t size)
{
    uint64_t offset = access_address(warp, op, first) - allocation->address;
    Run line = {first, HALF, .stride = size}, broadcast = {first, HALF, .stride = 0};
    if (has_stride(warp, op, first, size))
        return find_page(&line, allocation, offset, size) ? serve(warp, op, line, size) : 0;
    return op->kind == OP_LOAD && has_stride(warp, op, first, 0) &&
                   find_page(&broadcast, allocation, offset, size)
               ? serve(warp, op, broadcast, size)
               : 0;
}

ALWAYS_INLINE LaneMask serve_all(Warp *warp, const Op *op, const Allocation *allocation,
                                 uint32_t size)
{
    LaneMask left = warp->active;
    uint64_t start = access_address(warp, op, 0);
    Run whole = {0, WARP_SIZE, .stride = size};
    if (left == ALL_LANES && access_address(warp, op, HALF) == start + (uint64_t)HALF * size &&
        has_stride(warp, op, 0, size) && has_stride(warp, op, HALF, size) &&
        find_page(&whole, allocation, start - allocation->address, size))
        return ~serve(warp, op, whole, size);
    // Lanes store in their order, so the upper half must not get ahead.
    if ((left & LOWER_HALF) == LOWER_HALF)
        left &= ~serve_half(warp, op, allocation, 0, size);
    if (left == ~LOWER_HALF)
        left &= ~serve_half(warp, op, allocation, HALF, size);
    return left;
}

LaneMask coalesced_access(Warp *warp, const Op *op, const Allocation *allocation)
{
    return op->access.size == sizeof(Word) ? serve_all(warp, op, allocation, sizeof(Word))
                                           : serve_all(warp, op, allocation, op->access.size);
}
