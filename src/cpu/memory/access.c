// Lanes are handled in groups: the first remaining lane, and all others in the same memory window.
#include "cpu/memory/access.h"

#include "cpu/check/blame.h"
#include "cpu/check/lifetime.h"
#include "cpu/check/local_pointers.h"
#include "cpu/memory/coalesced.h"
#include "cpu/memory/local.h"
#include "cpu/memory/page.h"
#include "cpu/memory/shared.h"

enum { FEW_GROUPS = 4 };           // with more pages than this, lanes are better served one by one
#define WIDEST_WINDOW (1ULL << 31) // for a gather's signed offsets

static Region arguments_region(const Warp *warp)
{
    return (Region){MEMORY_PARAMETERS, warp->block->kernel->function->parameter_bytes,
                    .name = NULL};
}

// Each serve function handles some of `lanes`, usually with the first, and returns those.

static LaneMask serve_scattered(Warp *warp, const Op *op, LaneMask lanes, Allocation *allocation,
                                uint64_t offset, bool is_known_load)
{
    uint64_t start = offset - offset % WIDEST_WINDOW;
    // Only what a transfer needs is set: clearing the shadow would take a tenth of the time.
    MemoryWindow window;
    window.data = allocation->data + start;
    window.size = (uint32_t)MIN(allocation->size - start, WIDEST_WINDOW);
    window.start = start;
    window.written = &allocation->written;
    window.region = region_of_allocation(allocation);
    const Words *lows = &warp->slots[op->in[0]];
    LaneOffsets where;
    lane_offsets_within(&where, lows, lows->lane[first_lane(lanes)] - (Word)(offset - start),
                        window.size, op, lanes);
    if (!is_known_load)
        return pages_access(warp, op, &window, &where);
    warp->block->awaits |= AWAITS_PLAINLY;
    if (where.lanes)
        window_load(warp, op, &window, &where);
    return where.lanes;
}

static LaneMask serve_global(Warp *warp, const Op *op, LaneMask lanes, uint64_t address)
{
    uint32_t first = first_lane(lanes);
    Allocation *allocation = allocation_at(address);
    if (UNLIKELY(!allocation || allocation->freed ||
                 (allocation->barred &&
                  allocation_is_barred(allocation, warp->block->run->launch->device)) ||
                 (op->kind != OP_LOAD &&
                  (allocation->kind == MEMORY_CONSTANT || allocation->is_read_only))))
        return blame_global(warp, op, first, address);
    if (UNLIKELY(op->access.space == PTX_SPACE_LOCAL ||
                 (op->access.space == PTX_SPACE_CONST && allocation->kind != MEMORY_CONSTANT))) {
        Region region = region_of_allocation(allocation);
        return blame_space(warp, op, first, &region, (int64_t)access_offset(allocation, address));
    }

    uint64_t offset = access_offset(allocation, address);
    LaneMask loaded = pages_know_load(warp, op, allocation)
                          ? serve_scattered(warp, op, lanes, allocation, offset, true)
                          : 0;
    if (loaded)
        return loaded;
    Page *page = page_at(warp->block->worker, allocation, offset);
    const Words *lows = &warp->slots[op->in[0]];
    LaneOffsets where;
    lane_offsets_within(&where, lows, lows->lane[first] - offset % PAGE_SIZE, page->window.size, op,
                        lanes);
    if (UNLIKELY(!(where.lanes >> first & 1)))
        return blame_region(warp, op, first, &page->window.region, page->window.written,
                            (int64_t)offset);
    if (!where.is_line)
        lane_offsets_find_stride(&where, op, warp->active);
    if (!where.stride && FEW_GROUPS * __builtin_popcount(where.lanes) < __builtin_popcount(lanes) &&
        allocation->size > PAGE_SIZE && pages_can_access(warp, op)) {
        LaneMask served = serve_scattered(warp, op, lanes, allocation, offset, false);
        if (served)
            return served;
    }
    if (where.is_line || lows->lane[first] == lows->lane[first ^ 1])
        coalesced_remember(warp->block->worker, op, allocation);
    page_access(warp, op, page, &where);
    return where.lanes;
}

static bool needs_no_judging(const Warp *warp, const Op *op, const SharedArray *array)
{
    return op->is_undisturbed && warp->block->is_in_step && !array->words_in_flight;
}

// The fast path for the inner loads of a tiled loop.
ALWAYS_INLINE bool pick_from_shared(Warp *warp, const Op *op, LaneMask lanes)
{
    const Words *lows = &warp->slots[op->in[0]];
    const SharedArray *array =
        shared_array_near(warp->block, lows->lane[first_lane(lanes)] + (Word)op->offset);
    return array && op->access.size == sizeof(Word) && array->alignment >= sizeof(Word) &&
           needs_no_judging(warp, op, array) && array->written.prefix == array->written.size &&
           words_pick(&warp->slots[op->out[0]], array->window.data, array->window.size, lows,
                      array->address - (Word)op->offset, lanes);
}

static LaneMask serve_shared(Warp *warp, const Op *op, LaneMask lanes)
{
    uint32_t first = first_lane(lanes);
    const Words *lows = &warp->slots[op->in[0]];
    Word address = lows->lane[first] + (Word)op->offset;
    Block *owner = shared_owner(warp->block, address);
    if (UNLIKELY(!owner))
        return blame_rank(warp, op, first, address >> RANK_SHIFT);
    SharedArray *array = shared_array_near(owner, address);
    if (UNLIKELY(!array))
        return blame_pointer(warp, op, first, CAUSE_WILD_POINTER);
    Word start = array->address;
    LaneOffsets where;
    lane_offsets_within(&where, lows, start - (Word)op->offset, array->window.size, op, lanes);
    if (UNLIKELY(!(where.lanes >> first & 1)))
        return blame_region(warp, op, first, &array->window.region, &array->written,
                            (int32_t)(address - start));
    if (UNLIKELY(op->access.space != PTX_SPACE_GENERIC && op->access.space != PTX_SPACE_SHARED))
        return blame_space(warp, op, first, &array->window.region, address - start);
    if (UNLIKELY(op->access.size > array->alignment) && !op->access.is_async)
        blame_declaration(warp, op, first, &array->window.region, address - start);
    if (UNLIKELY(owner != warp->block || op->access.is_async))
        lifetime_note_access(warp, op, array, where.lanes);
    if (needs_no_judging(warp, op, array))
        window_load(warp, op, &array->window, &where);
    else
        shared_access(warp, op, array, &where);
    return where.lanes;
}

static LaneMask serve_arguments(Warp *warp, const Op *op, LaneMask lanes, uint64_t address)
{
    uint32_t first = first_lane(lanes);
    Region region = arguments_region(warp);
    if (op->kind != OP_LOAD)
        return blame_pointer(warp, op, first, CAUSE_WRITE_TO_CONSTANT);
    int64_t offset = (int64_t)(address - join_words(OFFSET_BIAS, HIGH_ARGUMENTS));
    LaneOffsets where;
    lane_offsets_within(&where, &warp->slots[op->in[0]], OFFSET_BIAS - (Word)op->offset,
                        (uint32_t)region.size, op, lanes);
    if (!(where.lanes >> first & 1) || (uint64_t)offset >= region.size)
        return blame_region(warp, op, first, &region, NULL, offset);

    Written written = {.size = region.size, .prefix = region.size};
    MemoryWindow window = {(uint8_t *)warp->block->run->launch->arguments, (uint32_t)region.size,
                           .written = &written};
    window_transfer(warp, op, &window, &where);
    return where.lanes;
}

// An index so far out of bounds that it carried into the address's high word.
static LaneMask blame_far_from_shared(Warp *warp, const Op *op, uint32_t lane, uint64_t address)
{
    SharedArray *array = shared_array_near(warp->block, (Word)address);
    if (!array || address >> 32 >> FRAME_SHIFT != HIGH_SHARED >> FRAME_SHIFT)
        return blame_global(warp, op, lane, address);
    return blame_region(warp, op, lane, &array->window.region, &array->written,
                        (int64_t)(address - join_words(array->address, HIGH_SHARED)));
}

static LaneMask serve(Warp *warp, const Op *op, LaneMask lanes)
{
    uint32_t first = first_lane(lanes);
    const Words *highs = &warp->slots[op->in[1]];
    Word high = highs->lane[first];
    lanes &= lanes_holding(highs, high);
    uint64_t address = access_address(warp, op, first);
    switch (space_of((Word)(address >> 32))) {
    case SPACE_SHARED:
        if (op->is_undisturbed && op->access.space == PTX_SPACE_GENERIC &&
            address >> 32 == HIGH_SHARED && pick_from_shared(warp, op, lanes))
            return lanes;
        return address >> 32 == HIGH_SHARED ? serve_shared(warp, op, lanes)
                                            : blame_far_from_shared(warp, op, first, address);
    case SPACE_LOCAL:
        if (UNLIKELY(op->access.space == PTX_SPACE_GLOBAL || op->access.space == PTX_SPACE_CONST))
            return blame_space(warp, op, first, &(Region){.kind = MEMORY_LOCAL}, 0);
        return local_serve(warp, op, lanes, address);
    case SPACE_FOREIGN:
        return local_pointers_blame(warp, op, first, address);
    case SPACE_ARGUMENTS:
        if (address >> 32 >> FRAME_SHIFT == HIGH_ARGUMENTS >> FRAME_SHIFT)
            return serve_arguments(warp, op, lanes, address);
        return blame_global(warp, op, first, address);
    default:
        return serve_global(warp, op, lanes, address);
    }
}

__attribute__((noinline)) static const Op *serve_all(Warp *warp, const Op *op, LaneMask left)
{
    while (left)
        left &= ~serve(warp, op, left);
    return op + 1;
}

const Op *run_access(Warp *warp, const Op *op)
{
    const Allocation *allocation = coalesced_recall(warp->block->worker, op);
    LaneMask left = allocation ? coalesced_access(warp, op, allocation) : warp->active;
    return left ? serve_all(warp, op, left) : op + 1;
}

__attribute__((noinline)) static const Op *serve_all_shared(Warp *warp, const Op *op)
{
    for (LaneMask left = warp->active; left;)
        left &= ~serve_shared(warp, op, left);
    return op + 1;
}

const Op *run_shared_access(Warp *warp, const Op *op)
{
    return op->is_undisturbed && pick_from_shared(warp, op, warp->active)
               ? op + 1
               : serve_all_shared(warp, op);
}

const Op *run_misaligned(Warp *warp, const Op *op)
{
    FOR_LANES_IN (lane, warp->active) {
        uint64_t address = access_address(warp, op, lane);
        Allocation *allocation = allocation_at(address);
        if (!allocation || allocation->freed) // the access itself reports that
            continue;
        Region region = region_of_allocation(allocation);
        blame_region(warp, op, lane, &region, NULL, (int64_t)access_offset(allocation, address));
    }
    return op + 1;
}

static PtxSpace ptx_space_of(uint64_t address)
{
    const Allocation *allocation = NULL;
    switch (space_of((Word)(address >> 32))) {
    case SPACE_SHARED:
        return PTX_SPACE_SHARED;
    case SPACE_LOCAL:
    case SPACE_FOREIGN:
        return PTX_SPACE_LOCAL;
    case SPACE_ARGUMENTS:
        return PTX_SPACE_PARAM;
    default:
        allocation = allocation_at(address);
        return allocation && allocation->kind == MEMORY_CONSTANT ? PTX_SPACE_CONST
                                                                 : PTX_SPACE_GLOBAL;
    }
}

const Op *run_is_space(Warp *warp, const Op *op)
{
    // Kernel arguments lie within PTX's generic address window for global memory.
    FOR_LANES_IN (lane, warp->active) {
        uint64_t address = access_address(warp, op, lane);
        PtxSpace space = ptx_space_of(address);
        bool is_peers = space == PTX_SPACE_SHARED && !op->label &&
                        shared_owner(warp->block, (Word)address) != warp->block;
        bool is_in_window = op->mode == PTX_SPACE_GLOBAL && space == PTX_SPACE_PARAM;
        warp->slots[op->out[0]].lane[lane] = (space == op->mode && !is_peers) || is_in_window;
    }
    return op + 1;
}

// --- For built-in functions

static bool peek_at(Warp *warp, const Op *op, uint32_t lane, const MemoryWindow *window,
                    uint64_t offset, uint8_t *byte, Poison *poison)
{
    if (offset >= window->region.size)
        return false;
    *byte = window->data[offset];
    const Written *written = window->written;
    if (written && offset >= written->prefix && !(written->states[offset / 4] >> offset % 4 & 1) &&
        !written_is_excused(written))
        *poison = taint_from_memory(
            warp, op, lane, (Poison){ALL_BITS, written->origins ? written->origins[offset / 4] : 0},
            &window->region, offset);
    return true;
}

bool access_peek(Warp *warp, const Op *op, uint32_t lane, uint64_t address, uint8_t *byte,
                 Poison *poison)
{
    Word high = (Word)(address >> 32);
    if (space_of(high) == SPACE_LOCAL)
        return local_peek(warp, op, lane, address, byte, poison);
    if (high == HIGH_SHARED) {
        const SharedArray *array = shared_array_near(
            shared_owner(warp->block, (Word)address) ?: warp->block, (Word)address);
        return array && peek_at(warp, op, lane, &array->window, (Word)address - array->address,
                                byte, poison);
    }
    if (high == HIGH_ARGUMENTS) {
        MemoryWindow whole = {(uint8_t *)warp->block->run->launch->arguments,
                              .region = arguments_region(warp)};
        return peek_at(warp, op, lane, &whole, (Word)address - OFFSET_BIAS, byte, poison);
    }
    Allocation *allocation = allocation_at(address);
    if (!allocation || allocation->freed)
        return false;
    MemoryWindow whole = {allocation->data, .written = &allocation->written,
                          .region = region_of_allocation(allocation)};
    return peek_at(warp, op, lane, &whole, access_offset(allocation, address), byte, poison);
}
