// Bulk and tensor copies, and stores that complete at an mbarrier. The rewriter describes the copy
// in its Actor, and then has its source checked, then its target, and then the whole issued.
//
// One thread issues a copy, so looking at each of its words would take a thousand times as long as
// the copy. That is done only where there is little to look at; elsewhere samples stand for it.
#pragma once

#include "gpu/device/granules.cuh"
#include "gpu/device/tensor_maps.cuh"

enum {
    SMALL_REGION = 256 << 10, // bytes
    JUDGED_SOURCES = 2,       // granules, in a large grid; of a target, one
};

INLINE void refuse_copy(Thread me, uint32_t access, Where where)
{
    me->is_refused = true;
    report_bad_address(me.context, me.self, access, where);
}

// The host words it by the report's `earlier`: the alignment that is needed, or 0 for the size.
INLINE bool is_aligned(Thread me, uint32_t access, Where where, uint64_t address,
                       uint32_t alignment)
{
    bool is_whole = !(me->bytes & ((access & ACCESS_SIZE) - 1));
    if (is_whole && !(address & (alignment - 1)))
        return true;
    me->is_refused = true;
    report(me.context, me.self, REPORT_BULK_MISALIGNED, access >> ACCESS_SITE_SHIFT, where.space,
           where.array, where.address,
           is_whole ? (uint64_t)alignment << 32 | (address & (alignment - 1)) : me->bytes);
    return false;
}

// --- Global memory

// Rows that lie at equal distances.
struct Rows {
    uint64_t address, pitch;
    uint32_t bytes, count;

    __device__ uint64_t operator[](uint32_t row) const
    {
        return address + row * pitch;
    }
};

INLINE void mark_rows(uint8_t *map, const GpuRegion *region, Rows rows, uint32_t state)
{
    uint32_t four = state * 0x01010101;
#pragma unroll 1
    for (uint32_t row = 0; row < rows.count; row++) {
        uint8_t *line = map + (rows[row] - region->start) / 4;
        uint32_t words = (rows.bytes + 3) / 4, done = 0;
#pragma unroll 1
        for (; !((uint64_t)line % 16) && done + 16 <= words; done += 16)
            *(uint4 *)(line + done) = {four, four, four, four};
#pragma unroll 4
        for (; done < words; done++)
            line[done] = state;
    }
}

// Many blocks load each tile, and the first to do so marks it.
INLINE void leave_footprints(Thread me, const GpuRegion *region, Rows rows, uint32_t access)
{
    uint8_t *map = touch_map_in(me.context, me.self, *region, access);
    uint64_t first = rows[0] - region->start,
             last = rows[rows.count - 1] + rows.bytes - 1 - region->start;
    if (map && !(region->size > SMALL_REGION && __ldcg(map + first / 4) && __ldcg(map + last / 4)))
        mark_rows(map, region, rows, WORD_IS_WRITTEN);
}

// In a large region the corners stand for the rest. A store leaves its mark all round its edge,
// where the corner of a box that is shifted along one axis lands.
INLINE void visit_rows(Thread me, const GpuRegion *region, Rows rows, uint32_t access,
                       uint32_t value)
{
    Cell interval = me.context->block_mask | -me.context->barrier_step;
    uint32_t words = rows.bytes / 4, word_access = (access & ~ACCESS_SIZE) | 4;
    bool is_small = region->size <= SMALL_REGION;
    uint32_t row_step = is_small ? 1 : max(rows.count - 1, 1),
             word_step = is_small ? 1 : max(words - 1, 1);
    Cell *cells = global<Cell>(region->cells);
#pragma unroll 1
    for (uint32_t row = 0; row < rows.count; row += row_step)
#pragma unroll 1
        for (uint32_t word = 0; word < words; word += word_step)
            visit(me.context, me.self, interval, cells + (rows[row] - region->start) / 4 + word,
                  word_access, value, {0, 0, rows[row] + 4 * word});
    Cell mine = cell_for(me.self, word_access, value, 0);
#pragma unroll 1
    for (uint32_t row = 0; !is_small && is_store(access) && row < rows.count; row++) {
        Cell *line = cells + (rows[row] - region->start) / 4;
        uint32_t step = row == 0 || row + 1 == rows.count ? 1 : word_step;
#pragma unroll 1
        for (uint32_t word = 0; word < words; word += step)
            line[word] = mine;
    }
}

INLINE void mark_written(Thread me, const GpuRegion *region, Rows rows)
{
    if (me->copied_poison)
        report(me.context, me.self, REPORT_POISONED, me->copied_poison - 1, 0, 0, rows[0], 0);
    mark_rows(global<uint8_t>(region->states), region, rows,
              me->copied_poison ? WORD_IS_COMPUTED : WORD_IS_WRITTEN);
}

INLINE bool are_unwritten(const GpuRegion *region, Rows rows)
{
    const uint8_t *states = global<uint8_t>(region->states);
#pragma unroll 1
    for (uint32_t row = 0; region->states && row < rows.count; row++)
#pragma unroll 1
        for (uint32_t at = 0; at < rows.bytes; at += CHUNK_BYTES)
            if (__ldcg(states + (rows[row] + at - region->start) / 4) & WORD_IS_WRITTEN)
                return false;
    return region->states;
}

// `origin` is an address in the allocation that the rows are meant to lie in, if one is known.
// Returns whether the copy reads nothing there but uninitialized bytes.
RARE bool check_rows(Context context, Cell self, uint64_t actor, uint64_t origin, uint64_t address,
                     uint64_t pitch, uint32_t bytes, uint32_t count, uint32_t access,
                     uint32_t value)
{
    Thread me = {context, self, actor};
    Rows rows = {address, pitch, bytes, count};
    GpuRegion found = find_region(context, origin), *region = &found;
    if (!found.size)
        found = find_region(context, address);
    if (!found.size) {
        if (!(context->tolerates & TOLERATES_ALL && address >> 32))
            refuse_copy(me, access, {0, 0, address});
        return false;
    }
    uint64_t first = address - region->start, last = rows[count - 1] - region->start,
             size = region->size;
    if (first >= size || last >= size || max(first, last) + bytes > size) {
        uint32_t row = 0;
        while (row + 1 < count && rows[row] - region->start + bytes <= size)
            row++;
        refuse_copy(me, access,
                    {0, 0, rows[row] - region->start < size ? region->start + size : rows[row]});
        return false;
    }
    if (region->cells)
        visit_rows(me, region, rows, access, value);
    if (access & CELL_WRITES && !region->may_write)
        report(context, self, REPORT_UNTRACKED_WRITE, access >> ACCESS_SITE_SHIFT, 0, 0, address,
               0);
    if (region->touched)
        leave_footprints(me, region, rows, access);
    if (access & CELL_WRITES && region->states)
        mark_written(me, region, rows);
    return !(access & CELL_WRITES) && are_unwritten(region, rows);
}

INLINE void note_unwritten_source(Thread me, uint32_t access, uint64_t address)
{
    me->copied_poison = (access >> ACCESS_SITE_SHIFT) + 1;
    report(me.context, me.self, REPORT_COPIED_UNWRITTEN, access >> ACCESS_SITE_SHIFT, 0, 0, address,
           0);
}

// Stores from one place in one block's shared memory count as being of the same value.
INLINE uint32_t value_of_copy(uint32_t shared_address)
{
    return own_block() + shared_address / CHUNK_BYTES * 31;
}

ENTRY Cell warpcheck_begin_copy(Context context, Cell self, uint64_t actor, uint32_t bytes)
{
    Thread me = {context, self, actor};
    me->bytes = me->extent = bytes;
    me->is_refused = me->copied_poison = 0;
    me->map = 0;
    return self;
}

// `origin` is the argument or variable that the address derives from, or 0.
ENTRY Cell warpcheck_copy_global(Context context, Cell self, uint64_t actor, uint64_t origin,
                                 uint64_t address, uint32_t access, uint32_t shared_address)
{
    Thread me = {context, self, actor};
    if (me->bytes && is_aligned(me, access, {0, 0, address}, address, CHUNK_BYTES) &&
        check_rows(context, self, actor, origin, address, 0, me->bytes, 1, access,
                   value_of_copy(shared_address)))
        note_unwritten_source(me, access, address);
    return self;
}

// --- Tensors

INLINE LoadCheck check_for_loads(Context context, const TensorMap *map)
{
    GpuRegion found = find_region(context, map->address), *region = &found;
    if (!region->size || region->states || region->touched ||
        (region->cells && region->size <= SMALL_REGION))
        return CHECK_EACH_LOAD;
    uint64_t end = map->address - region->start + (uint64_t)map->sizes[0] * box_unit_bits(map) / 8;
#pragma unroll 1
    for (uint32_t i = 1; i <= map->last_dimension && end <= region->size; i++)
        end += map->strides[i - 1] >> 31 && map->sizes[i] > 1
                   ? region->size
                   : (map->sizes[i] - 1) * map->strides[i - 1];
    return end > region->size ? CHECK_EACH_LOAD : region->cells ? CHECK_SOME_LOADS : CHECK_NO_LOAD;
}

// Returns its meaning, or 0. A copy with no usable map is left to the device.
INLINE uint64_t admit_map(Thread me, uint64_t address, uint32_t access)
{
    uint32_t site = access >> ACCESS_SITE_SHIFT;
    bool is_local = __isLocal((void *)address),
         is_private = is_local || __isShared((void *)address);
    if (!is_private && !find_region(me.context, address).size &&
        !(me.context->tolerates & (TOLERATES_READS | TOLERATES_ALL) && address >> 32)) {
        report_bad_address(me.context, me.self, access, {0, 0, address});
        return 0;
    }
    uint64_t meaning = is_private ? 0 : find_meaning(me.context, address);
    if (meaning)
        return meaning;
    bool is_bad = is_private || !hash_of_map(address);
    report(me.context, me.self, is_bad ? REPORT_BAD_MAP : REPORT_UNKNOWN_MAP, site, 0,
           !is_private ? MAP_IS_BLANK
           : is_local  ? MAP_IS_LOCAL
                       : MAP_IS_SHARED,
           0, 0);
    return 0;
}

INLINE uint64_t key_of_map(uint64_t address, uint32_t rank, uint32_t mode)
{
    return address | (uint64_t)(mode << 3 | rank) << 56;
}

RARE void cache_map(Context context, Cell self, uint64_t actor, uint64_t address, uint32_t rank,
                    uint32_t access)
{
    Thread me = {context, self, actor};
    CachedMap cached = {key_of_map(address, rank, me->box.mode), admit_map(me, address, access)};
    if (cached.meaning) {
        const TensorMap *map = global<const TensorMap>(cached.meaning);
        uint32_t rows = box_rows(map, me->box.mode);
        cached.bytes = rows * box_row_bytes(map);
        cached.extent = (rows - 1) * box_pitch(map) + box_row_bytes(map);
        cached.check = check_for_loads(context, map);
        bool fits_rank = map->last_dimension + 1 == rank;
        cached.is_unfit = !fits_rank || map->is_im2col != (me->box.mode == BOX_IM2COL);
        if (cached.is_unfit)
            report(context, self, REPORT_BAD_MAP, access >> ACCESS_SITE_SHIFT, 0,
                   fits_rank ? MAP_OF_OTHER_MODE : MAP_OF_OTHER_RANK, 0, 0);
    }
#pragma unroll
    for (uint32_t i = CACHED_MAPS - 1; i > 0; i--)
        me->maps[i] = me->maps[i - 1];
    me->maps[0] = cached;
}

// Sets the copy's size, and its `map` if global memory needs a look.
ENTRY Cell warpcheck_find_map(Context context, Cell self, uint64_t actor, uint64_t address,
                              uint32_t rank, uint32_t mode, uint32_t access)
{
    Thread me = {context, self, actor};
    uint32_t slot = CACHED_MAPS;
#pragma unroll
    for (uint32_t i = 0; i < CACHED_MAPS; i++)
        slot = me->maps[i].key == key_of_map(address, rank, mode) ? i : slot;
    me->box.mode = (BoxMode)mode;
    if (slot == CACHED_MAPS)
        cache_map(context, self, actor, address, rank, access);
    CachedMap cached = me->maps[slot % CACHED_MAPS];
    me->bytes = cached.bytes;
    me->extent = cached.extent;
    me->is_refused = cached.is_unfit;
    bool needs_look = access & CELL_WRITES || cached.check == CHECK_EACH_LOAD ||
                      (cached.check == CHECK_SOME_LOADS && is_judged(me->copies));
    me->map = needs_look && !cached.is_unfit ? cached.meaning : 0;
    return self;
}

// A tile's rows along dimension 1 are equally far apart, so they are checked together.
RARE void check_box(Context context, Cell self, uint64_t actor, uint32_t access, uint32_t value)
{
    Thread me = {context, self, actor};
    const TensorMap *map = global<const TensorMap>(me->map);
    const Box *box = &me->box;
    bool is_tile = box->mode == BOX_TILE && map->last_dimension && !map->interleave,
         is_unwritten = true;
    uint32_t rows = box_rows(map, box->mode), run = is_tile ? box_extent(map, 1) : 1;
    uint64_t first = 0;
#pragma unroll 1
    for (uint32_t row = 0, count = 1; row < rows && !me->is_refused; row += count) {
        BoxRow found = box_row(map, box, row);
        int64_t at = box->at[1] + (int64_t)(row % run) * map->steps[1], step = map->steps[1];
        count = !is_tile || at < 0 ? 1
                : !found.end       ? run - row % run
                                   : min(run - row % run,
                                         (uint32_t)(map->sizes[1] - at + step - 1) / (uint32_t)step);
        if (!found.end)
            continue;
        first = first ? first : found.address + found.start;
        is_unwritten &=
            check_rows(context, self, actor, map->address, found.address + found.start,
                       step * map->strides[0], found.end - found.start, count, access, value);
    }
    if (first && is_unwritten)
        note_unwritten_source(me, access, first);
}

ENTRY Cell warpcheck_copy_box(Context context, Cell self, uint64_t actor, uint32_t access,
                              uint32_t shared_address)
{
    Thread me = {context, self, actor};
    if (me->map)
        check_box(context, self, actor, access, value_of_copy(shared_address));
    return self;
}

// --- Shared memory

INLINE uint32_t rank_of(uint32_t address)
{
    uint32_t rank;
    asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(rank) : "r"(address));
    return rank;
}

INLINE uint32_t address_in(uint32_t rank, uint32_t address)
{
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}

// Only a block's own mbarriers can be tested.
INLINE uint32_t current_parity(uint32_t rank, uint32_t mbarrier)
{
    uint32_t parity = ANY_PARITY;
    if (rank == own_rank())
        asm volatile("{ .reg .pred is_odd; mbarrier.test_wait.parity.shared.b64 is_odd, [%1], 0;"
                     "selp.u32 %0, 1, 0, is_odd; }"
                     : "=r"(parity)
                     : "r"(address_in(rank, mbarrier)));
    return parity;
}

// That of the thread which last stored to the granule.
INLINE uint32_t poison_in(Thread me, Findings found)
{
    Mark write = found.marks.write;
    return write.bits && me.context->may_copy_unwritten
               ? current(warp_of(clocks_of(me, write.rank), write.thread)->poison)
               : 0;
}

// In a large grid, a few granules stand for the rest: other ones each time.
RARE void judge_range(Context context, Cell self, uint64_t actor, uint32_t rank, uint32_t array,
                      uint32_t first, uint32_t start, uint32_t end, uint32_t shift, uint32_t access)
{
    Thread me = {context, self, actor};
    Use use = {rank, array, first, shift, start, end, access};
    Interval granules = granules_of(me, use);
    uint32_t samples = access & CELL_WRITES ? 1 : JUDGED_SOURCES,
             step = is_small_grid() ? 1 : (granules.end - granules.start + samples - 1) / samples;
    granules.start += __umulhi((me->copies + own_block()) * 0x9e3779b1U, step);
#pragma unroll 1
    for (uint32_t index = granules.start; index < granules.end; index += step) {
        Findings found = judge_granule(me, use, index, !(access & ACCESS_AS_THREAD));
        if (!(access & CELL_WRITES) && (index == granules.start || me->copied_poison))
            me->copied_poison = poison_in(me, found);
    }
}

// How a copy ends.
struct Ending {
    uint32_t kind;     // a Completion
    uint32_t mbarrier; // a shared::cluster address
    uint32_t targets;  // of a multicast: a bit for each rank; else 0
};

// Calls `visit` with each rank of a multicast, or else with the one given.
template <class Visit> INLINE void for_targets(uint32_t targets, uint32_t rank, Visit visit)
{
    if (!targets)
        visit(rank);
#pragma unroll 1
    for (; targets; targets &= targets - 1)
        visit(__ffs(targets) - 1);
}

INLINE void check_range(Thread me, Use use, Ending ending)
{
    bool writes = use.access & CELL_WRITES;
    uint32_t detail = ending.kind | (writes && me->copied_poison ? MARK_UNWRITTEN : 0);
    uint32_t time = ending.kind == BY_MBARRIER ? me->time : me->committed[BY_BULK_GROUP] + 1;
    ByteSpan span = span_of(use);
    if (ending.kind == BY_MBARRIER) {
        span.mbarrier = mbarrier_slot(ending.mbarrier);
        span.parity = writes ? current_parity(use.rank, ending.mbarrier) : ANY_PARITY;
        span.rank = writes ? use.rank : rank_of(ending.mbarrier) % cluster_blocks(me);
    }
    if (!writes || is_judged(me->copies))
        judge_range(me.context, me.self, me.actor, use.rank, use.array, use.first, use.start,
                    use.end, use.shift, use.access);
    record_operation(me, use, granules_of(me, use), 1,
                     {span.bits, own_mark(me, use.access, detail, time)});
}

INLINE void note_pending(Thread me, uint32_t site, Where where)
{
    me->pending_group = me->committed[BY_BULK_GROUP] + 1;
    if (me->pending_site)
        return;
    me->pending_site = site + 1;
    count_pending(me, 1);
    report(me.context, me.self, REPORT_MAY_EXIT_IN_FLIGHT, site, where.space, where.array,
           where.address, 0);
}

// `address` is that of the place in this block, and `rank` says whose it is.
ENTRY Cell warpcheck_copy_shared(Context context, Cell self, uint64_t actor, uint32_t address,
                                 uint32_t rank, uint32_t array, uint32_t offset, uint32_t size,
                                 uint32_t first_cell, uint32_t access, uint32_t alignment,
                                 uint32_t kind, uint32_t mbarrier, uint32_t targets)
{
    Thread me = {context, self, actor};
    Where where = {SHARED_SPACE, array, (uint64_t)(int32_t)offset};
    uint32_t extent = me->extent, first = 4 * first_cell, start = first + offset;
    if (!extent || !is_aligned(me, access, where, address, alignment))
        return self;
    if (offset >= size || extent > size - offset) {
        refuse_copy(me, access, {SHARED_SPACE, array, offset >= size ? where.address : size});
        return self;
    }
    for_targets(targets, rank, [&](uint32_t target) {
        if (!visit_peer(me, target, access, where))
            me->is_refused = true;
        else if (me->clocks)
            check_range(me, {target, array, first, address - start, start, start + extent, access},
                        {kind, mbarrier, targets});
    });
    if (kind == BY_BULK_GROUP)
        note_pending(me, access >> ACCESS_SITE_SHIFT, where);
    return self;
}

// --- Issuing

// A copy that is refused still completes, or else its readers would wait for ever.
INLINE void signal_mbarriers(Thread me, Ending ending)
{
    uint32_t time = ++me->time, named = rank_of(ending.mbarrier);
    release_for_cells(me);
    if (me->clocks)
        raise_to(&own_warp(me)->released, time);
    for_targets(ending.targets, named, [&](uint32_t rank) {
        if (me->clocks && rank < cluster_blocks(me))
            raise_to(&clocks_of(me, rank)->mbarriers[mbarrier_slot(ending.mbarrier)].time, time);
    });
    flush_for(ending.targets || named != own_rank());
    if (!me->is_refused)
        return;
    for_targets(ending.targets, named, [&](uint32_t rank) {
        if (rank < cluster_blocks(me))
            asm volatile("mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%0], %1;" ::"r"(
                             address_in(rank, ending.mbarrier)),
                         "r"(me->bytes)
                         : "memory");
    });
}

// Returns whether the copy goes ahead.
ENTRY uint32_t warpcheck_issue_copy(Context context, Cell self, uint64_t actor, uint32_t kind,
                                    uint32_t mbarrier, uint32_t targets)
{
    Thread me = {context, self, actor};
    me->copies++;
    if (kind == BY_MBARRIER)
        signal_mbarriers(me, {kind, mbarrier, targets});
    return !me->is_refused;
}
