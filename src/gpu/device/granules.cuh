// Races in the shared memory of a clocked kernel. A granule keeps only its latest uses, each with
// its exact bytes, so an operation on a whole tile costs a few loads and is never blamed wrongly.
#pragma once

#include "gpu/device/clocks.cuh"
#include "model/matrix_descriptor.h"

enum {
    SMALL_GRID = 16,
    SAMPLE_PERIOD = 17
}; // blocks; and operations, prime to any number of stages

// Positions count through a block's shared arrays, one after the other.
union ByteSpan {
    uint64_t bits;
    struct {
        uint64_t start : 24, end : 24;
        uint64_t rank : 4, mbarrier : 8, parity : 2; // at which a copy completes
    };
};

// A matrix descriptor with its SHAPE_* bits.
using MatrixOperand = uint64_t;

// The access that is being checked.
struct Use {
    uint32_t rank, array;  // whose memory it is
    uint32_t first;        // the position of the array
    uint32_t shift;        // from a position in that array to its address
    uint32_t start, end;   // of a product's operand: around it
    uint32_t access;       // ACCESS_*
    MatrixOperand operand; // of a product; else 0
    bool is_cp_async;
};

INLINE Granule *granule_at(Thread me, uint32_t rank, uint32_t index)
{
    return (Granule *)((char *)clocks_of(me, rank) + me.context->granule_offset +
                       index * me.context->granule_bytes);
}

// --- The bytes of a product's operand

INLINE uint32_t shape_of(MatrixOperand operand)
{
    return operand >> SHAPE_SHIFT & SHAPE_BITS;
}

INLINE MatrixTile tile_of(uint32_t shape)
{
    return {8 * (shape & SHAPE_ROWS), shape & SHAPE_DEEP ? 64U : 32U,
            (shape & SHAPE_TRANSPOSED) != 0};
}

struct Interval {
    uint32_t start, end;
};

INLINE Interval chunks_of(uint32_t shape, uint32_t thread)
{
    uint32_t count = tile_chunks(tile_of(shape)), quarter = count / WARPGROUP_WARPS,
             warp = thread / LANES % WARPGROUP_WARPS;
    return shape & SHAPE_BY_WARPS ? Interval{warp * quarter, (warp + 1) * quarter}
                                  : Interval{0, count};
}

// With a depth that nvcc knows, there is no division.
INLINE uint32_t chunk_address(uint64_t descriptor, uint32_t shape, uint32_t chunk)
{
    return shape & SHAPE_DEEP ? descriptor_chunk(descriptor, tile_of(shape | SHAPE_DEEP), chunk)
                              : descriptor_chunk(descriptor, tile_of(shape & ~SHAPE_DEEP), chunk);
}

// Whole lines, within which the swizzle moves the chunks.
INLINE Interval lines_of(uint64_t descriptor, uint32_t shape, uint32_t thread)
{
    Interval chunks = chunks_of(shape, thread);
    return {chunk_address(descriptor, shape, chunks.start) & ~(SWIZZLE_LINE - 1U),
            (chunk_address(descriptor, shape, chunks.end - 1) | (SWIZZLE_LINE - 1)) + 1};
}

// The address of the first byte that the thread's warp reads in a range; else the range's end.
INLINE uint32_t first_read(MatrixOperand operand, uint32_t thread, Interval range)
{
    uint32_t shape = shape_of(operand);
    Interval chunks = chunks_of(shape, thread), lines = lines_of(operand, shape, thread);
#pragma unroll 1
    for (uint32_t i = chunks.start;
         i < chunks.end && lines.start < range.end && range.start < lines.end; i++) {
        uint32_t address = descriptor_chunk(operand, tile_of(shape), i);
        if (address < range.end && range.start < address + CHUNK_BYTES)
            return max(address, range.start);
    }
    return range.end;
}

// --- Order

INLINE bool is_own_warp(Thread me, Mark mark, uint32_t warps = 1)
{
    return mark.rank == own_rank() &&
           mark.thread / (LANES * warps) == thread_of(me.self) / (LANES * warps);
}

// A thread that has exited counts as having arrived at its block's barrier, and at its cluster's.
INLINE bool follows_access(Thread me, Mark mark)
{
    if (is_own_warp(me, mark) || me->known <= mark.time)
        return is_own_warp(me, mark);
    if (mark.rank != own_rank() &&
        current(clocks_of(me, own_rank())->known_from_peers) <= mark.time)
        return false;
    BlockClocks *block = clocks_of(me, mark.rank);
    return current(warp_of(block, mark.thread)->released) > mark.time ||
           current(block->barriers[0]) > mark.time ||
           current(clocks_of(me, 0)->cluster_barrier[me->cluster_phase ^ 1]) > mark.time;
}

// Whether a warp has a proxy fence between a write and this thread's next operation. Only its last
// two are kept, so the earlier of them is taken to have come in time.
INLINE bool has_fence_between(Thread me, Mark write, uint32_t rank, uint32_t warp)
{
    ProxyFences fences = current_pair(warp_of(clocks_of(me, rank), warp * LANES)->fences);
    bool is_writer = rank == write.rank && warp == write.thread / LANES,
         is_own = rank == own_rank() && warp == thread_of(me.self) / LANES;
    uint64_t fence = is_own || fences.latest >> 32 < me->known ? fences.latest : fences.previous;
    return (uint32_t)(is_writer ? fence >> 32 : fence) > write.time;
}

// The fence is usually the writer's, but may be that of any thread which knew of the write.
INLINE bool follows_proxy_fence(Thread me, Mark write)
{
    if (has_fence_between(me, write, write.rank, write.thread / LANES) ||
        has_fence_between(me, write, own_rank(), thread_of(me.self) / LANES))
        return true;
#pragma unroll 1
    for (uint32_t rank = 0; rank < cluster_blocks(me); rank++)
#pragma unroll 1
        for (uint32_t warp = 0; warp * LANES < blockDim.x * blockDim.y * blockDim.z; warp++)
            if (has_fence_between(me, write, rank, warp))
                return true;
    return false;
}

INLINE bool follows_operation(Thread me, AsyncUse use)
{
    Mark mark = use.mark;
    uint32_t kind = mark.detail & MARK_COMPLETION;
    if (kind == BY_MBARRIER) {
        ByteSpan span = {use.operand};
        MbarrierClock clock = current_pair(clocks_of(me, span.rank)->mbarriers[span.mbarrier]);
        uint32_t seen = max(span.parity == 1 ? 0 : clock.seen[0], span.parity ? clock.seen[1] : 0);
        return min(seen, me->known) > mark.time;
    }
    Cell wait = current(*wait_of(clocks_of(me, mark.rank), mark.thread, kind, mark.time));
    if (wait >> 32 != mark.time)
        return wait >> 32 > mark.time;
    return me->known > ~(uint32_t)wait ||
           is_own_warp(me, mark, kind == BY_PRODUCT ? WARPGROUP_WARPS : 1);
}

// --- Judging

INLINE bool conflicts(Use use, Mark mark)
{
    Scope apart = mark.rank == own_rank() ? SCOPE_BLOCK : SCOPE_CLUSTER;
    return conflict_between(mark.atomicity, atomicity_in(use.access), apart) == CONFLICT_RACE;
}

// Reports two accesses if they share a byte. At most one has an `operand`, whose `thread` reads it.
RARE void report_overlap(Context context, Cell self, uint32_t kind, uint32_t site, uint32_t array,
                         uint32_t array_address, uint32_t start, uint32_t end,
                         MatrixOperand operand, uint32_t thread, uint64_t earlier)
{
    bool is_known = current(global<uint32_t>(context->counts)[site * REPORT_KINDS + kind]);
    uint32_t high = start & ~(DESCRIPTOR_ADDRESSES - 1U);
    if (operand)
        start = is_known ? end : high + first_read(operand, thread, {start - high, end - high});
    if (start < end)
        report(context, self, kind, site, SHARED_SPACE, array, start - array_address, earlier);
}

INLINE void report_race(Thread me, uint32_t kind, Use use, Interval range, Mark earlier,
                        MatrixOperand operand)
{
    report_overlap(me.context, me.self, kind, use.access >> ACCESS_SITE_SHIFT, use.array,
                   use.first + use.shift, max(use.start, range.start) + use.shift,
                   min(use.end, range.end) + use.shift, operand ? operand : use.operand,
                   operand ? earlier.thread : thread_of(me.self), earlier.bits);
}

INLINE bool overlaps(Use use, Interval range)
{
    return use.start < range.end && range.start < use.end;
}

// Two cp.async are left to the cells, which know their sources. And by the exemption copied-tile, a
// product follows the copies that its own warpgroup waits for, though one warp may be ahead.
INLINE bool is_exempt(Thread me, Use use, Mark earlier)
{
    uint32_t kind = earlier.detail & MARK_COMPLETION;
    bool is_own = is_own_warp(me, earlier, WARPGROUP_WARPS);
    if (use.is_cp_async)
        return kind == BY_CP_ASYNC ||
               (kind == BY_PRODUCT && is_own && earlier.time > me->committed[BY_PRODUCT]);
    return use.operand && kind == BY_CP_ASYNC && is_own &&
           earlier.time <= me->completed[BY_CP_ASYNC];
}

// Each of these two returns whether it has found nothing amiss, not even nearby.
INLINE bool judge_operation(Thread me, Use use, AsyncUse earlier, uint32_t slot)
{
    ByteSpan span = {earlier.operand};
    bool is_product = (earlier.mark.detail & MARK_COMPLETION) == BY_PRODUCT;
    Interval range = is_product ? Interval{use.start, use.end}
                                : Interval{(uint32_t)span.start, (uint32_t)span.end};
    if (!earlier.mark.bits || earlier.mark.bits == me->followed[slot] || !overlaps(use, range) ||
        !conflicts(use, earlier.mark) || is_exempt(me, use, earlier.mark))
        return true;
    if (follows_operation(me, earlier)) {
        me->followed[slot] = earlier.mark.bits;
        return true;
    }
    report_race(me, REPORT_UNORDERED, use, range, earlier.mark, is_product ? earlier.operand : 0);
    return false;
}

INLINE bool judge_access(Thread me, Use use, uint32_t granule_start, Mark earlier, bool needs_fence)
{
    uint32_t size = earlier.detail & -earlier.detail,
             start = granule_start + (earlier.detail - size) / 2;
    if (!earlier.bits || !overlaps(use, {start, start + size}) || !conflicts(use, earlier))
        return true;
    bool is_ordered = follows_access(me, earlier);
    if (is_ordered && (!needs_fence || follows_proxy_fence(me, earlier)))
        return true;
    report_race(me, is_ordered ? REPORT_NO_PROXY_FENCE : REPORT_UNORDERED, use,
                {start, start + size}, earlier, 0);
    return false;
}

// Within a block, the cells know more of two threads' accesses: their values, and what became of
// them. They miss only what a partial barrier or an mbarrier leaves unordered.
INLINE bool is_left_to_cells(Thread me, Use use, Mark earlier, bool both_write)
{
    return earlier.rank == own_rank() && use.rank == own_rank() &&
           (both_write || me.context->is_tiled || !(use.access & ACCESS_JUDGED));
}

struct Marks {
    alignas(16) Mark write;
    Mark read;
};

struct Findings {
    bool is_clear;
    Marks marks;
    uint32_t poison; // the site, plus one, of a copy that has brought only uninitialized bytes here
};

// `is_by_proxy`: the access is a bulk copy's or a product's.
INLINE Findings judge_granule(Thread me, Use use, uint32_t index, bool is_by_proxy)
{
    const Granule *granule = granule_at(me, use.rank, index);
    bool writes = use.access & CELL_WRITES,
         has_operations = me.context->granule_bytes == sizeof(Granule);
    uint32_t start = index << me.context->granule_shift;
    Marks marks = current_pair(*(const Marks *)granule);
    AsyncUse writer = has_operations ? current_pair(granule->writer) : AsyncUse{};
    bool is_clear = true;
    if (has_operations && writes) {
        AsyncUse even = current_pair(granule->readers[0]), odd = current_pair(granule->readers[1]);
#pragma unroll 1
        for (uint32_t i = 0; i < 2; i++)
            is_clear &= judge_operation(me, use, i ? odd : even, 1 + i);
    }
    is_clear &= judge_operation(me, use, writer, 0);
#pragma unroll 1
    for (uint32_t i = 0; i <= writes; i++) {
        Mark earlier = i ? marks.read : marks.write;
        if (is_by_proxy || !is_left_to_cells(me, use, earlier, writes && !i))
            is_clear &= judge_access(me, use, start, earlier, is_by_proxy && !i);
    }
    ByteSpan span = {writer.operand};
    bool is_unwritten = writer.mark.detail & MARK_UNWRITTEN &&
                        marks.write.time <= writer.mark.time &&
                        overlaps(use, {(uint32_t)span.start, (uint32_t)span.end});
    return {is_clear, marks, is_unwritten ? (uint32_t)writer.mark.site + 1 : 0};
}

// --- Recording

// Every operation is recorded, and every thread's own access is compared with those records. But
// in a large grid only some operations are themselves compared, at other counts in each block.
INLINE bool is_small_grid()
{
    return gridDim.x * gridDim.y * gridDim.z <= SMALL_GRID;
}

INLINE bool is_judged(uint32_t count)
{
    return !count || is_small_grid() ||
           (count + blockIdx.x + 3 * blockIdx.y + blockIdx.z) % SAMPLE_PERIOD == 0;
}

INLINE void record_operation(Thread me, Use use, Interval granules, uint32_t step,
                             AsyncUse operation)
{
    Granule *granule = granule_at(me, use.rank, granules.start);
    AsyncUse *slot = use.access & CELL_WRITES
                         ? &granule->writer
                         : &granule->readers[thread_of(me.self) / (LANES * WARPGROUP_WARPS) % 2];
    uint64_t address = __cvta_generic_to_global(slot);
#pragma unroll 1
    for (uint32_t i = granules.start; i < granules.end && operation.mark.time < LAST_TIME;
         i += step, address += step * sizeof(Granule))
        asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(address),
                     "l"(operation.operand), "l"(operation.mark.bits));
}

INLINE Interval granules_of(Thread me, Use use)
{
    uint32_t shift = me.context->granule_shift;
    return {use.start >> shift, ((use.end - 1) >> shift) + 1};
}

INLINE ByteSpan span_of(Use use)
{
    ByteSpan span = {0};
    span.start = use.start;
    span.end = use.end;
    return span;
}

// --- A thread's own accesses

RARE uint32_t check_own_use(Context context, Cell self, uint64_t actor, uint32_t rank,
                            uint32_t array, uint32_t first, uint32_t offset, uint32_t address,
                            uint32_t access, uint32_t how)
{
    Thread me = {context, self, actor};
    if (!visit_peer(me, rank, access, {SHARED_SPACE, array, offset}))
        return 0;
    uint32_t size = access & ACCESS_SIZE, start = first + offset, poison = 0;
    Use use = {rank,
               array,
               first,
               address - start,
               start,
               start + size,
               access,
               0,
               (how & USE_IS_CP_ASYNC) != 0};
    uint32_t shift = context->granule_shift;
    Interval granules = me->clocks ? granules_of(me, use) : Interval{};
#pragma unroll 1
    for (uint32_t index = granules.start; index < granules.end; index++) {
        Findings found = judge_granule(me, use, index, false);
        poison |= found.poison;
        if (use.is_cp_async) {
            Mark mark = own_mark(me, access, BY_CP_ASYNC, me->committed[BY_CP_ASYNC] + 1);
            record_operation(me, use, {index, index + 1}, 1, {span_of(use).bits, mark});
            continue;
        }
        // An array need not lie among the positions as aligned as it is in memory.
        uint32_t within = max(start, index << shift) - (index << shift),
                 bytes = min(min(size, 1 << shift), within ? within & -within : size);
        Mark mark = own_mark(me, access, 2 * within + bytes, me->time),
             earlier = access & CELL_WRITES ? found.marks.write : found.marks.read;
        Granule *granule = granule_at(me, rank, index);
        if (mark.bits > earlier.bits && mark.time < LAST_TIME)
            raise_to((Cell *)(access & CELL_WRITES ? &granule->write : &granule->read), mark.bits);
    }
    if (how & USE_IS_SUMMED)
        me->poison = poison;
    if (access & CELL_WRITES && me->clocks && context->may_copy_unwritten)
        *(volatile uint32_t *)&own_warp(me)->poison = me->poison;
    return CHECKED_GOES_AHEAD | (poison && !(access & CELL_WRITES) ? CHECKED_UNWRITTEN : 0);
}

// As warpcheck_shared_with_cells_in_global(). `address` is that of the place in this block.
ENTRY uint32_t warpcheck_clocked_shared(Context context, Cell self, Cell interval, uint64_t cells,
                                        uint32_t address, uint32_t array, uint32_t offset,
                                        uint32_t size, uint32_t first_cell, uint32_t access,
                                        uint32_t value, uint64_t actor, uint32_t rank, uint32_t how)
{
    bool has_cell = rank == own_rank() && !(how & USE_REPEATS && self & SELF_REPEATS);
    uint32_t verdict =
        check_shared(context, self, interval, global<Cell>(cells), address, array, offset, size,
                     first_cell, has_cell ? access : access & ~ACCESS_JUDGED, value);
    return verdict && fits_shared(address, offset, size, access)
               ? check_own_use(context, self, actor, rank, array, 4 * first_cell, offset, address,
                               access, how)
               : verdict;
}

// --- Products

// The lanes share the granules between them. Returns whether they have found nothing amiss.
RARE bool judge_operand(Context context, Cell self, uint64_t actor, MatrixOperand operand,
                        uint32_t array, uint32_t first, uint32_t start, uint32_t end,
                        uint32_t shift, uint32_t access)
{
    Thread me = {context, self, actor};
    Use use = {own_rank(), array, first, shift, start, end, access & ~CELL_WRITES, operand};
    Interval granules = granules_of(me, use);
    bool is_clear = true;
    uint32_t poison = ~0U;
#pragma unroll 1
    for (uint32_t index = granules.start + own_thread() % LANES; index < granules.end;
         index += LANES) {
        Findings found = judge_granule(me, use, index, true);
        is_clear &= found.is_clear;
        poison = min(poison, found.poison);
    }
    poison = __reduce_min_sync(ALL_LANES, poison); // only if it fills the whole operand
    if (shape_of(operand) & SHAPE_BY_WARPS)
        me->operand_poison = poison;
    else
        me->poison = poison ? poison : me->operand_poison;
    return __all_sync(ALL_LANES, is_clear);
}

INLINE void check_operand(Thread me, Use use, bool is_first)
{
    uint32_t group = me->committed[BY_PRODUCT];
    bool is_clear = !(is_judged(group) || me.context->may_copy_unwritten) ||
                    judge_operand(me.context, me.self, me.actor, use.operand, use.array, use.first,
                                  use.start, use.end, use.shift, use.access);
    Interval granules = granules_of(me, use);
    granules.start += own_thread() % LANES;
    record_operation(me, use, granules, LANES,
                     {use.operand, own_mark(me, use.access, BY_PRODUCT, group + 1)});
    // The next steps along K read the same lines. Large granules could not tell them apart anyway.
    bool covers_lines = is_clear && 1 << me.context->granule_shift > SWIZZLE_LINE;
    me->operands[!is_first] = covers_lines ? use.operand | 7 : 0;
}

// `address` is where the descriptor begins. Returns a descriptor that is safe to use.
ENTRY uint64_t warpcheck_operand(Context context, Cell self, uint64_t actor, uint64_t descriptor,
                                 uint32_t shape, uint32_t address, uint32_t array, uint32_t offset,
                                 uint32_t size, uint32_t first_cell, uint32_t access)
{
    Thread me = {context, self, actor};
    MatrixOperand operand =
        (descriptor & ~((uint64_t)SHAPE_BITS << SHAPE_SHIFT)) | (uint64_t)shape << SHAPE_SHIFT;
    bool is_first = shape & SHAPE_BY_WARPS;
    if (__all_sync(ALL_LANES, (operand | 7) == me->operands[!is_first]))
        return descriptor;
    uint32_t base = descriptor_start(descriptor) - offset,
             last = chunk_address(descriptor, shape, tile_chunks(tile_of(shape)) - 1) - base;
    if (offset >= size || last + CHUNK_BYTES > size) {
        report_bad_address(
            context, self, access,
            {SHARED_SPACE, array, (uint64_t)(int32_t)(offset >= size ? offset : last)});
        return base % DESCRIPTOR_ADDRESSES / CHUNK_BYTES;
    }
    if (!me->clocks)
        return descriptor;
    Interval lines = lines_of(descriptor, shape, thread_of(self));
    uint32_t first = 4 * first_cell, start = max((int32_t)(lines.start - base), 0),
             end = min(lines.end - base, size);
    if (start < end)
        check_operand(me,
                      {own_rank(), array, first, address - offset - first, first + start,
                       first + end, access, operand},
                      is_first);
    return descriptor;
}

ENTRY Cell warpcheck_register_fence(Context context, Cell self, uint64_t actor)
{
    Thread me = {context, self, actor};
    me->has_fenced_registers = true;
    join_lanes(me, ALL_LANES);
    return self;
}

// Returns what the product's accumulators hold from now on: its group, and above that its site.
ENTRY uint64_t warpcheck_product(Context context, Cell self, uint64_t actor, uint32_t site)
{
    Thread me = {context, self, actor};
    if (!me->has_fenced_registers)
        report(context, self, REPORT_PRODUCT_UNFENCED, site, 0, 0, 0, 0);
    return (uint64_t)site << 32 | (me->committed[BY_PRODUCT] + 1);
}

ENTRY Cell warpcheck_use_result(Context context, Cell self, uint64_t actor, uint64_t product,
                                uint32_t position)
{
    Thread me = {context, self, actor};
    if ((uint32_t)product > me->completed[BY_PRODUCT])
        report(context, self, REPORT_RESULT_IN_FLIGHT, product >> 32, 0, position, 0, 0);
    return self;
}
