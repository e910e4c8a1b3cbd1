// The checks of an access to global memory: its bounds, races, initialization and footprint.
#pragma once

#include "gpu/device/cells.cuh"

// --- Word maps

INLINE uint32_t bytes_in_word(uint32_t access, uint64_t address)
{
    uint32_t size = access & ACCESS_SIZE;
    return size >= 4 ? WORD_IS_WRITTEN : ((1 << size) - 1) << address % 4;
}

// `words` are aligned like the access, except in a variable that is not.
INLINE void mark_words(uint8_t *words, uint32_t access, uint64_t address, uint32_t state,
                       bool is_aligned)
{
    uint32_t size = access & ACCESS_SIZE;
    if (size < 4) {
        uint32_t place = __cvta_generic_to_global(words) % 4;
        atomicOr((uint32_t *)(words - place), bytes_in_word(access, address) << place * 8);
    } else if (size == 4) {
        *words = state;
    } else if (!is_aligned) {
#pragma unroll 1
        for (uint32_t word = 0; word < size / 4; word++)
            words[word] = state;
    } else if (size == 8) {
        *(uint16_t *)words = state * 0x0101;
    } else {
        *(uint32_t *)words = state * 0x01010101;
    }
}

INLINE uint32_t track_states(Context context, Cell self, uint8_t *states, uint32_t access,
                             uint32_t poison_source, uint64_t address, bool is_aligned)
{
    uint8_t state = access & ACCESS_READS ? __ldcg(states) : WORD_IS_WRITTEN;
    bool is_unwritten = !(state & bytes_in_word(access, address));
    if (!(access & CELL_WRITES))
        return is_unwritten ? CHECKED_UNWRITTEN : 0;
    if (is_unwritten && access & ACCESS_UPDATES)
        poison_source = (access >> ACCESS_SITE_SHIFT) + 1;
    if (poison_source && (access & ACCESS_SIZE) >= 4)
        report(context, self, REPORT_POISONED, poison_source - 1, 0, 0, address, 0);
    mark_words(states, access, address, poison_source ? WORD_IS_COMPUTED : WORD_IS_WRITTEN,
               is_aligned);
    return 0;
}

// Many threads may read one word or add to it, so those look before they mark it.
INLINE void leave_footprint(uint8_t *words, uint32_t access, uint64_t address, bool is_aligned)
{
    uint32_t size = access & ACCESS_SIZE, bytes = bytes_in_word(access, address);
    bool is_marked = access & ACCESS_READS && is_aligned &&
                     (size <= 4   ? (__ldca(words) & bytes) == bytes
                      : size == 8 ? __ldca((uint16_t *)words) == WORD_IS_WRITTEN * 0x0101
                                  : __ldca((uint32_t *)words) == WORD_IS_WRITTEN * 0x01010101);
    if (!is_marked)
        mark_words(words, access, address, WORD_IS_WRITTEN, is_aligned);
}

INLINE uint32_t touch_map_for(uint32_t access)
{
    return touch_map_of(touch_kind(atomicity_in(access), access & CELL_WRITES, false, false));
}

// Whether the preceding launch may still run. A wait for it also counts for the threads that may
// have synchronized with the waiting one.
INLINE bool is_early(Context context, Cell self)
{
    if (!context->may_start_early || self & SELF_WAITED)
        return false;
    Cell waited = ~current(record_of(context, self)->waited);
    const uint32_t *counts = global<uint32_t>(context->counts) + context->count_of_counts;
    return waited >= time_of(context, self) && !(waited != ~0ULL && self & CELL_LANE_SYNC) &&
           !(has_acquired(context, self) && current(counts[HAS_WAITED_FOR_LAUNCH]));
}

// Null if the region has none for this kind of access.
INLINE uint8_t *touch_map_in(Context context, Cell self, const GpuRegion &region, uint32_t access)
{
    uint32_t kind = touch_map_for(access);
    if (kind >= region.touched_kinds)
        return nullptr;
    uint32_t index = kind + (is_early(context, self) ? region.touched_kinds : 0);
    return global<uint8_t>(region.touched) + index * region.map_bytes;
}

// --- Regions

template <class T> INLINE const T *find_holder(const T *all, uint32_t count, uint64_t address)
{
    uint32_t low = 0, high = count;
#pragma unroll 1
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        (all[middle].start <= address ? low : high) = middle;
    }
    return count && address - all[low].start < all[low].size ? all + low : nullptr;
}

// Its size is 0 if no allocation holds the address.
INLINE GpuRegion find_region(Context context, uint64_t address)
{
    auto *regions = context->regions ? (const GpuRegion *)context->regions : context->few;
    // Member by member, since nvcc 13.0 never finishes compiling a copy of the whole.
    if (const GpuRegion *own = find_holder(regions, context->region_count, address))
        return {own->start,     own->size,          0,
                own->cells,     own->states,        own->touched,
                own->map_bytes, own->touched_kinds, own->may_write};
    GpuRegion region = {};
    if (auto *extent =
            find_holder((const GpuExtent *)context->catalog, context->catalog_count, address)) {
        region.start = extent->start;
        region.size = extent->size;
        region.may_write = context->catalog_cells && extent->cells != NO_CELLS;
        region.cells = region.may_write ? context->catalog_cells + extent->cells : 0;
    }
    return region;
}

// --- Accesses

// Arrays begin at aligned addresses, so an aligned access that begins among whole elements fits.
template <class T> INLINE bool fits(T offset, T limit, uint32_t access)
{
    T within = (access & ACCESS_SIZE) - 1;
    return offset < (limit & ~within) && !(offset & within);
}

RARE uint32_t check_global(Context context, Cell self, uint32_t root, uint64_t address,
                           uint32_t access, uint32_t value, uint32_t poison_source)
{
    Where where = {0, 0, address};
    GpuRegion region = {};
    if (access & ACCESS_HAS_ROOT)
        region = ((const GpuRegion *)(context + 1))[root];
    if (address - region.start >= region.size && !region.is_anchored)
        region = find_region(context, address);
    uint32_t tolerated =
        access & ACCESS_HAS_ROOT ? 0 : TOLERATES_ALL | (access & CELL_WRITES ? 0 : TOLERATES_READS);
    if (!region.size && context->tolerates & tolerated && address >> 32)
        return CHECKED_GOES_AHEAD;
    uint64_t offset = address - region.start;
    uint32_t size = access & ACCESS_SIZE;
    if (offset >= region.size || offset + size > region.size || address & (size - 1))
        return report_bad_address(context, self, access, where);

    if (region.cells && access & ACCESS_JUDGED)
        visit_words(context, self, context->block_mask | -context->barrier_step,
                    global<Cell>(region.cells) + offset / 4, access, value, where);
    if (access & CELL_WRITES && !region.may_write)
        report(context, self, REPORT_UNTRACKED_WRITE, access >> ACCESS_SITE_SHIFT, 0, 0, address,
               0);
    bool is_aligned = !(offset & (size - 1));
    if (uint8_t *map = touch_map_in(context, self, region, access))
        leave_footprint(map + offset / 4, access, address, is_aligned);
    if (!region.states)
        return CHECKED_GOES_AHEAD;
    return CHECKED_GOES_AHEAD |
           track_states(context, self, global<uint8_t>(region.states) + offset / 4, access,
                        poison_source, address, is_aligned);
}

// For a kernel with many accesses. `start` and `size` are the start and the fast_size of the root's
// region, which is then 0 if the region needs more than its bounds checked.
ENTRY uint32_t warpcheck_global_bounds(Context context, Cell self, uint64_t start, uint64_t size,
                                       uint32_t root, uint64_t address, uint32_t access,
                                       uint32_t value, uint32_t poison_source)
{
    return fits(address - start, size, access)
               ? CHECKED_GOES_AHEAD
               : check_global(context, self, root, address, access, value, poison_source);
}

// A root's region, as the checks that are inlined get it.
struct Maps {
    uint64_t states, touched, map_bytes;
};

INLINE uint32_t update_maps(Context context, Cell self, Maps maps, uint64_t offset,
                            uint64_t address, uint32_t access, uint32_t poison_source)
{
    if (maps.touched)
        leave_footprint(
            global<uint8_t>(maps.touched + touch_map_for(access) * maps.map_bytes + offset / 4),
            access, address, true);
    if (!maps.states)
        return CHECKED_GOES_AHEAD;
    return CHECKED_GOES_AHEAD |
           track_states(context, self, global<uint8_t>(maps.states + offset / 4), access,
                        poison_source, address, true);
}

// The arguments from `start` to `map_bytes` are those of the root's region.
ENTRY uint32_t warpcheck_global(Context context, Cell self, uint64_t start, uint64_t size,
                                uint32_t root, uint64_t address, uint32_t access, uint32_t value,
                                uint32_t poison_source, Cell interval, uint64_t cells,
                                uint64_t states, uint64_t touched, uint64_t map_bytes)
{
    uint64_t offset = address - start;
    if (!fits(offset, size, access))
        return check_global(context, self, root, address, access, value, poison_source);
    if (!(cells | states | touched))
        return CHECKED_GOES_AHEAD;
    if (cells && access & ACCESS_JUDGED)
        visit_words(context, self, interval, global<Cell>(cells + offset / 4 * sizeof(Cell)),
                    access, value, {0, 0, address});
    return update_maps(context, self, {states, touched, map_bytes}, offset, address, access,
                       poison_source);
}

// The same in a lean launch, where an address that leaves its root's region is surely stray.
ENTRY uint32_t warpcheck_global_lean(Context context, Cell self, uint64_t start, uint64_t size,
                                     uint64_t address, uint32_t access, uint32_t poison_source,
                                     uint64_t states, uint64_t touched, uint64_t map_bytes)
{
    uint64_t offset = address - start;
    if (!fits(offset, size, access))
        return report_bad_address(context, self, access, {0, 0, address});
    if (!(states | touched))
        return CHECKED_GOES_AHEAD;
    return update_maps(context, self, {states, touched, map_bytes}, offset, address, access,
                       poison_source);
}

// And for a kernel with many accesses, whose regions have no maps in a lean launch.
ENTRY uint32_t warpcheck_global_bare(Context context, Cell self, uint64_t start, uint64_t size,
                                     uint64_t address, uint32_t access)
{
    return fits(address - start, size, access)
               ? CHECKED_GOES_AHEAD
               : report_bad_address(context, self, access, {0, 0, address});
}

// A store that is known to be in bounds, and to come from no uninitialized load.
ENTRY uint32_t warpcheck_global_proven(uint64_t start, uint64_t address, uint32_t size,
                                       uint64_t states)
{
    if (states)
        mark_words(global<uint8_t>(states + (address - start) / 4), size, address, WORD_IS_WRITTEN,
                   true);
    return CHECKED_GOES_AHEAD;
}
