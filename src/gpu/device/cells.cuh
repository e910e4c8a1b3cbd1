// The checks of threads' own accesses. A word's shadow cell holds one access, so a race may be
// missed; none is ever invented.
//
// An ENTRY is inlined at every call, so it holds only the fast path. Slow paths are RARE.
#pragma once

#define _Alignas alignas
#include "gpu/device/protocol.h"
#include "model/race/rule.h"

#define ENTRY extern "C" __device__
#define INLINE static __device__ __forceinline__
#define RARE static __device__ __noinline__

using Cell = unsigned long long;
using Context = const GpuContext *;

// Flags in the low bits of `self` (see protocol.h), which a cell uses to describe the access.
enum {
    SELF_ACQUIRED = 1,
    SELF_BLOCK_OVERFLOW = 2, // its block number does not fit in a cell
    SELF_WAITED = 4,         // for the preceding launch
    SELF_FIRST_SHIFT = 4,    // the first and the last lane of its latest __syncwarp
    SELF_LAST_SHIFT = 9,
    SELF_PARTNERS = 1023 << SELF_FIRST_SHIFT,
    SELF_FLAGS = (1 << CELL_THREAD_SHIFT) - 1,
};
enum { PROGRESS_STEP = 64 }; // blocks
enum { MOST_COUNTED = 1 << 22, WORD_IS_WRITTEN = 0x0f, WORD_IS_COMPUTED = 0x10 };

template <class T> INLINE T *global(uint64_t address)
{
    return static_cast<T *>(__cvta_global_to_generic(address));
}

template <class T> INLINE T *shared(uint64_t address)
{
    return static_cast<T *>(__cvta_shared_to_generic(address));
}

template <class T> INLINE T fixed(const T &field)
{
    return __ldg(&field);
}

#if __CUDA_ARCH__ >= 900
INLINE uint32_t own_rank()
{
    return __clusterRelativeBlockRank();
}

// As launch_block_index() numbers it.
INLINE uint32_t own_block()
{
    dim3 cluster = __clusterIdx(), clusters = __clusterGridDimInClusters();
    return ((cluster.z * clusters.y + cluster.y) * clusters.x + cluster.x) *
               __clusterSizeInBlocks() +
           own_rank();
}

INLINE uint32_t cluster_blocks(Context context)
{
    return fixed(context->cluster_blocks);
}
#else
INLINE uint32_t own_block()
{
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

INLINE uint32_t cluster_blocks(Context)
{
    return 1;
}
#endif

INLINE uint32_t own_thread()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

INLINE uint32_t thread_of(Cell cell)
{
    return ((uint32_t)cell & CELL_THREAD) >> CELL_THREAD_SHIFT;
}

INLINE Atomicity atomicity_in(Cell cell)
{
    return (uint32_t)cell >> CELL_ATOMICITY_SHIFT & 7;
}

// A store replaces a cell's contents. Reads do not race with reads, nor atomics with atomics, so
// they are merged into the cell.
INLINE bool is_store(Cell cell)
{
    return cell & CELL_WRITES && atomicity_in(cell) < STRENGTH_ATOMIC;
}

INLINE bool is_access_set(Cell cell)
{
    return !is_store(cell) && cell & CELL_EXTRA;
}

INLINE Cell time_of(Context context, Cell cell)
{
    return cell & -fixed(context->barrier_step);
}

INLINE uint32_t block_of(Context context, Cell cell)
{
    Cell mask = context->block_mask;
    return mask ? (cell & mask) >> (__ffsll(mask) - 1) : 0;
}

INLINE GpuBlockRecord *record_of(Context context, Cell cell)
{
    return global<GpuBlockRecord>(context->blocks) + (block_of(context, cell) & context->slot_mask);
}

INLINE Cell *release_of(Context context, Cell cell)
{
    return global<Cell>(context->releases) +
           block_of(context, cell) % RELEASE_SLOTS * MOST_THREADS + thread_of(cell);
}

template <class T> INLINE Cell current(const T &value)
{
    return *(const volatile T *)&value;
}

// Sixteen bytes of global memory, in one load.
template <class T> INLINE T current_pair(const T &value)
{
    static_assert(sizeof(T) == sizeof(ulonglong2));
    ulonglong2 words;
    asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(words.x), "=l"(words.y)
                 : "l"(__cvta_generic_to_global(&value)));
    T result;
    memcpy(&result, &words, sizeof result);
    return result;
}

// --- Reports

struct Where {
    uint32_t space, array;
    uint64_t address;
};

RARE void report(Context context, Cell self, uint32_t kind, uint32_t site, uint32_t space,
                 uint32_t array, uint64_t address, Cell earlier)
{
    uint32_t *counts = global<uint32_t>(context->counts),
             *count = counts + site * REPORT_KINDS + kind;
    uint32_t seen = *(volatile uint32_t *)count;
    if (seen >= MOST_COUNTED && kind == REPORT_BAD_ADDRESS)
        asm volatile("exit;"); // the thread is probably in an endless loop
    if (seen >= MOST_COUNTED || atomicAdd(count, 1) > 0)
        return;
    uint32_t index = atomicAdd(counts + context->count_of_counts + COUNT_OF_REPORTS, 1);
    if (index >= MOST_REPORTS)
        return;
    GpuReport *slot = global<ReportBuffer>(context->report_buffer)->reports + index;
    *slot = {kind, site, own_block(), thread_of(self), space, array, address, earlier, 0};
    __threadfence_system();
    *(volatile uint64_t *)&slot->self = self | CELL_WRITES;
    __threadfence_system();
}

INLINE uint32_t report_bad_address(Context context, Cell self, uint32_t access, Where where)
{
    report(context, self, REPORT_BAD_ADDRESS, access >> ACCESS_SITE_SHIFT, where.space, where.array,
           where.address, 0);
    return 0;
}

// --- Races

INLINE ThreadDistance apart(Context context, Cell a, Cell b)
{
    if ((a ^ b) & fixed(context->block_mask))
        return APART_BY_BLOCK;
    uint32_t threads = thread_of(a ^ b);
    return threads >= 32 ? APART_BY_WARP : threads ? APART_BY_LANE : APART_NOT;
}

// A saturated count is assumed to have advanced. A lane other than the one recorded in the cell may
// have taken part in any __syncwarp.
INLINE bool barriers_order(Context context, Cell earlier, Cell self, uint32_t other_thread)
{
    Cell time = time_of(context, earlier);
    uint32_t syncs = (uint32_t)earlier & CELL_LANE_SYNC;
    bool barrier_since = time != time_of(context, self) || time == time_of(context, ~0ULL);
    uint32_t own_syncs = (uint32_t)self & CELL_LANE_SYNC, lane = other_thread % 32;
    bool is_partner =
        other_thread != thread_of(earlier) ||
        (lane >= (self >> SELF_FIRST_SHIFT & 31) && lane <= (self >> SELF_LAST_SHIFT & 31));
    bool warp_sync_since = own_syncs == CELL_LANE_SYNC ||
                           own_syncs > syncs + (is_partner ? 0 : 1 << CELL_LANE_SYNC_SHIFT);
    return order_in_block(other_thread, thread_of(self), barrier_since, warp_sync_since) !=
           ORDER_NONE;
}

// The device has no vector clocks. Flags order two accesses if the earlier thread has fenced since
// and this thread has read some flag. For either, a thread that it synchronized with will do too.
INLINE bool has_acquired(Context context, Cell self)
{
    Cell acquired = ~current(record_of(context, self)->acquired);
    return self & SELF_ACQUIRED || acquired < time_of(context, self) ||
           (acquired != ~0ULL && self & CELL_LANE_SYNC);
}

INLINE bool has_fenced(Context context, Cell earlier, Scope apart)
{
    const GpuBlockRecord *record = record_of(context, earlier);
    Cell time = time_of(context, earlier),
         latest = current(record->released[apart == SCOPE_DEVICE]);
    return latest > time && (latest > time + 1 || time == time_of(context, ~0ULL) ||
                             current(record->released_for_all) > time ||
                             current(*release_of(context, earlier)) > time);
}

// Checks two accesses to the same bytes, at least one of which writes.
INLINE void judge(Context context, Cell self, Cell mine, Cell earlier, uint32_t access, Where where)
{
    ThreadDistance distance = apart(context, earlier, self);
    uint32_t other = thread_of(earlier);
    if (is_access_set(earlier) && (earlier & CELL_APART) >> CELL_EXTRA_SHIFT > distance) {
        distance = (ThreadDistance)((earlier & CELL_APART) >>
                                    CELL_EXTRA_SHIFT); // another thread read it too
        other ^= distance == APART_BY_LANE ? 1 : 32;
    }
    bool same_block = distance != APART_BY_BLOCK;
    uint32_t blocks = cluster_blocks(context);
    Scope scope =
        same_block ? SCOPE_BLOCK
        : blocks > 1 && block_of(context, earlier) / blocks == block_of(context, self) / blocks
            ? SCOPE_CLUSTER
            : SCOPE_DEVICE;
    bool overwrites =
        !where.space && is_store(earlier) && is_store(mine) && (earlier ^ mine) & CELL_EXTRA;
    if (same_block &&
        ((context->is_tiled && !overwrites) || barriers_order(context, earlier, self, other)))
        return;
    Conflict conflict = conflict_between(atomicity_in(earlier), atomicity_in(mine), scope);
    if (conflict && earlier & mine & CELL_WRITES)
        conflict = conflict_of_writes(conflict, atomicity_in(earlier), atomicity_in(mine),
                                      access & ACCESS_UPDATES, !((earlier ^ mine) & CELL_EXTRA));
    if (conflict == CONFLICT_PEEK) // only a replay could tell whether that matters
        return;
    // An access to a flag needs no fence. And if the cell does not identify the earlier thread, we
    // cannot tell whether that thread has fenced, so we assume that it has.
    bool reads_data = !(access & CELL_WRITES) && access & ACCESS_AVOIDS_FLAGS;
    bool is_flag =
        !reads_data && atomicity_in(earlier) != STRENGTH_PLAIN &&
        (atomicity_in(earlier) != STRENGTH_VOLATILE || atomicity_in(mine) != STRENGTH_VOLATILE);
    bool is_named = !is_access_set(earlier) || apart(context, earlier, self) == APART_BY_BLOCK ||
                    (same_block && !barriers_order(context, earlier, self, thread_of(earlier)));
    if (!conflict || (has_acquired(context, self) &&
                      (is_flag || !is_named || has_fenced(context, earlier, scope))))
        return;
    uint32_t kind = conflict == CONFLICT_RACE         ? REPORT_RACE + distance
                    : conflict == CONFLICT_SAME_VALUE ? REPORT_SAME_VALUE
                                                      : REPORT_VOLATILE;
    report(context, self, kind, access >> ACCESS_SITE_SHIFT, where.space, where.array,
           where.address, earlier);
}

// Whether a cell's access is too old to matter to this thread, or to any that it could race with.
INLINE bool is_over(Context context, Cell earlier, Cell self, bool is_shared)
{
    bool same_block = !((earlier ^ self) & fixed(context->block_mask));
    return same_block ? time_of(context, earlier ^ self) != 0 : is_shared;
}

// Merges a read or atomic into a cell. A store stays, since it conflicts with more. Of two accesses
// of one kind, one stays, with the distance between their threads. Where either may matter to a
// third thread, even words keep the earlier and odd words the later.
INLINE Cell joined(Context context, Cell earlier, Cell mine, bool is_shared, uint64_t address)
{
    // If this is not a race, a flag or a grid barrier came between the two.
    bool follows_other_block = is_store(earlier) && (earlier ^ mine) & fixed(context->block_mask);
    if (follows_other_block || is_over(context, earlier, mine, is_shared)) {
        bool matters_to_others =
            !is_shared && fixed(context->block_mask) && earlier & (CELL_WRITES | CELL_EXTRA);
        return matters_to_others && !(address & 4) ? earlier : mine;
    }
    if (!(earlier & CELL_WRITES) && atomicity_in(earlier) != STRENGTH_PLAIN && mine & CELL_WRITES)
        return mine;
    if ((earlier ^ mine) & (CELL_BYTES | CELL_WRITES | 7 << CELL_ATOMICITY_SHIFT))
        return earlier;
    Cell distance = (Cell)apart(context, earlier, mine) << CELL_EXTRA_SHIFT;
    if ((earlier ^ mine) & CELL_LANE_SYNC && distance <= APART_BY_LANE << CELL_EXTRA_SHIFT)
        return earlier & CELL_EXTRA & APART_BY_WARP << CELL_EXTRA_SHIFT ? earlier : mine;
    Cell other_site = (mine >> CELL_SITE_SHIFT) % OTHER_SITES << CELL_OTHER_SITE_SHIFT;
    return distance > (earlier & CELL_APART) ? (earlier & ~(Cell)CELL_EXTRA) | distance | other_site
                                             : earlier;
}

// The slow path: the cell held an access that may conflict. A store has already replaced it.
RARE void visit_slow(Context context, Cell self, Cell *cell, Cell mine, Cell earlier,
                     uint32_t access, uint32_t space, uint32_t array, uint64_t address)
{
    bool is_shared = space == SHARED_SPACE;
    while (!is_store(mine)) {
        Cell wanted = earlier ? joined(context, earlier, mine, is_shared, address) : mine;
        Cell found = wanted == earlier ? earlier : atomicCAS(cell, earlier, wanted);
        if (found == earlier)
            break;
        earlier = found;
    }
    if (!(earlier & mine & CELL_BYTES) || !((earlier | mine) & CELL_WRITES))
        return;
    bool is_past = is_over(context, earlier, self, is_shared);
    bool is_own = apart(context, earlier, self) == APART_NOT || is_past;
    bool are_atomic = min(atomicity_in(earlier), atomicity_in(mine)) >= STRENGTH_ATOMIC &&
                      max(atomicity_in(earlier), atomicity_in(mine)) < ATOMIC_IN_BLOCK;
    if (!(is_shared && is_past) && !are_atomic && (!is_own || is_access_set(earlier)))
        judge(context, self, mine, earlier, access, {space, array, address});
}

INLINE Cell cell_for(Cell self, uint32_t access, uint32_t value, uint64_t address)
{
    uint32_t size = access & ACCESS_SIZE,
             bytes = size >= 4 ? CELL_BYTES : ((1 << size) - 1) << address % 4;
    Cell cell = (self & ~(Cell)SELF_FLAGS) |
                (Cell)(access >> ACCESS_SITE_SHIFT) << CELL_SITE_SHIFT |
                (access & (CELL_WRITES | 7 << CELL_ATOMICITY_SHIFT)) | bytes;
    return is_store(access) ? cell | (value * 0x9e3779b1U >> 26) << CELL_EXTRA_SHIFT : cell;
}

// `interval` masks a cell's block and its count of barriers.
INLINE void visit(Context context, Cell self, Cell interval, Cell *cell, uint32_t access,
                  uint32_t value, Where where)
{
    bool is_shared = where.space == SHARED_SPACE, stores = is_store(access);
    Cell mine = cell_for(self, access, value, where.address);
    Cell earlier = stores ? atomicExch(cell, mine) : is_shared ? *(volatile Cell *)cell : 0;
    bool is_vacant = !earlier || (is_shared && (earlier ^ mine) & interval);
    if (is_vacant && !stores) {
        Cell found = atomicCAS(cell, earlier, mine);
        is_vacant = found == earlier;
        earlier = found;
    }
    bool is_own =
        !((earlier ^ mine) & (interval | CELL_THREAD | CELL_LANE_SYNC)) && !is_access_set(earlier);
    if (!is_vacant && !is_own)
        visit_slow(context, self, cell, mine, earlier, access, where.space, where.array,
                   where.address);
}

RARE void visit_rest(Context context, Cell self, Cell interval, Cell *cells, uint32_t access,
                     uint32_t value, uint32_t space, uint32_t array, uint64_t address)
{
#pragma unroll 1
    for (uint32_t at = 4; at < (access & ACCESS_SIZE); at += 4)
        visit(context, self, interval, cells + at / 4, access, value, {space, array, address + at});
}

// The first and last words stand for all of a wide access, unless narrower accesses may overlap it.
INLINE void visit_words(Context context, Cell self, Cell interval, Cell *cells, uint32_t access,
                        uint32_t value, Where where)
{
    uint32_t size = access & ACCESS_SIZE;
    visit(context, self, interval, cells, access, value, where);
    if (access & ACCESS_BY_WORDS)
        visit_rest(context, self, interval, cells, access, value, where.space, where.array,
                   where.address);
    else if (size > 8)
        visit(context, self, interval, cells + size / 4 - 1, access, value,
              {where.space, where.array, where.address + size - 4});
}

// --- Initialization, and the launch's footprint

INLINE uint32_t track_states(Context context, Cell self, uint8_t *states, uint32_t access,
                             uint32_t poison_source, uint64_t address)
{
    uint32_t size = access & ACCESS_SIZE,
             bytes = size >= 4 ? WORD_IS_WRITTEN : ((1 << size) - 1) << address % 4;
    uint8_t state = access & ACCESS_READS ? __ldcg(states) : WORD_IS_WRITTEN;
    bool is_unwritten = !(state & bytes);
    if (!(access & CELL_WRITES))
        return is_unwritten ? CHECKED_UNWRITTEN : 0;
    if (is_unwritten && access & ACCESS_UPDATES)
        poison_source = (access >> ACCESS_SITE_SHIFT) + 1;
    if (poison_source && size >= 4)
        report(context, self, REPORT_POISONED, poison_source - 1, 0, 0, address, 0);
    if (size < 4)
        atomicOr((uint32_t *)((uint64_t)states & ~3ULL), bytes << (uint64_t)states % 4 * 8);
    for (uint32_t word = 0; word < size / 4; word++)
        states[word] = poison_source ? WORD_IS_COMPUTED : WORD_IS_WRITTEN;
    return 0;
}

// Whether the preceding launch may still run. A wait for it also counts for the threads that may
// have synchronized with the waiting one.
INLINE bool is_early(Context context, Cell self)
{
    if (!fixed(context->may_start_early) || self & SELF_WAITED)
        return false;
    Cell waited = ~current(record_of(context, self)->waited);
    const uint32_t *counts = global<uint32_t>(context->counts) + context->count_of_counts;
    return waited >= time_of(context, self) && !(waited != ~0ULL && self & CELL_LANE_SYNC) &&
           !(has_acquired(context, self) && current(counts[HAS_WAITED_FOR_LAUNCH]));
}

// Null if the region has none for this kind of access.
INLINE uint32_t *bitmap_for(Context context, Cell self, const GpuRegion *region, uint32_t access)
{
    uint32_t kind = bitmap_of(touch_kind(atomicity_in(access), access & CELL_WRITES, false, false));
    uint64_t index = kind + (is_early(context, self) ? region->touched_kinds : 0);
    return kind < region->touched_kinds
               ? global<uint32_t>(region->touched) + index * region->touched_words
               : nullptr;
}

INLINE void leave_footprint(Context context, Cell self, const GpuRegion *region, uint32_t access,
                            uint64_t offset)
{
    uint32_t *bitmap = bitmap_for(context, self, region, access);
    uint32_t bits = ((1 << (access & ACCESS_SIZE)) - 1) << offset % 32;
    if (bitmap && ~__ldcg(bitmap + offset / 32) & bits)
        atomicOr(bitmap + offset / 32, bits);
}

// --- Accesses

INLINE const GpuRegion *find_region(Context context, uint64_t address)
{
    const GpuRegion *regions = global<const GpuRegion>(context->regions);
    uint32_t low = 0, high = context->region_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        (regions[middle].start <= address ? low : high) = middle;
    }
    return high && address - regions[low].start < regions[low].size ? regions + low : nullptr;
}

// Arrays begin at aligned addresses, so an aligned access that begins among whole elements fits.
template <class T> INLINE bool fits(T offset, T limit, uint32_t access)
{
    T within = (access & ACCESS_SIZE) - 1;
    return offset < (limit & ~within) && !(offset & within);
}

RARE uint32_t check_global(Context context, Cell self, uint32_t root, uint64_t address,
                           uint32_t access, uint32_t value, uint32_t poison_source)
{
    const GpuRegion *region = (const GpuRegion *)(context + 1) + root;
    Where where = {0, 0, address};
    if (!(access & ACCESS_HAS_ROOT) || !fixed(region->size)) {
        region = find_region(context, address);
        uint32_t tolerated = access & ACCESS_HAS_ROOT
                                 ? 0
                                 : TOLERATES_ALL | (access & CELL_WRITES ? 0 : TOLERATES_READS);
        if (!region)
            return context->tolerates & tolerated && address >> 32
                       ? CHECKED_GOES_AHEAD
                       : report_bad_address(context, self, access, where);
    }
    uint64_t offset = address - fixed(region->start);
    uint32_t size = access & ACCESS_SIZE;
    if (offset >= fixed(region->size) || offset + size > fixed(region->size) ||
        address & (size - 1))
        return report_bad_address(context, self, access, where);

    if (fixed(region->cells) && access & ACCESS_JUDGED)
        visit_words(context, self, fixed(context->block_mask) | -fixed(context->barrier_step),
                    global<Cell>(fixed(region->cells)) + offset / 4, access, value, where);
    else if (access & CELL_WRITES && !fixed(region->cells) && !fixed(region->states))
        report(context, self, REPORT_UNTRACKED_WRITE, access >> ACCESS_SITE_SHIFT, 0, 0, address,
               0);
    if (fixed(region->touched))
        leave_footprint(context, self, region, access, offset);
    if (!fixed(region->states))
        return CHECKED_GOES_AHEAD;
    return CHECKED_GOES_AHEAD |
           track_states(context, self, global<uint8_t>(fixed(region->states)) + offset / 4, access,
                        poison_source, address);
}

// `start`, `size` and `cells` are the root's FastRegion.
ENTRY uint32_t warpcheck_global(Context context, Cell self, Cell interval, uint64_t start,
                                uint64_t size, uint64_t cells, uint32_t root, uint64_t address,
                                uint32_t access, uint32_t value, uint32_t poison_source)
{
    if (!fits(address - start, size, access))
        return check_global(context, self, root, address, access, value, poison_source);
    if (cells && access & ACCESS_JUDGED)
        visit_words(context, self, interval,
                    global<Cell>(cells + (address - start) / 4 * sizeof(Cell)), access, value,
                    {0, 0, address});
    return CHECKED_GOES_AHEAD;
}

// A shared array is only as aligned as it was declared, so its address counts.
INLINE bool fits_shared(uint32_t address, uint32_t offset, uint32_t size, uint32_t access)
{
    uint32_t within = (access & ACCESS_SIZE) - 1;
    return offset < size - min(size, within) && !(address & within);
}

RARE uint32_t refuse_shared(Context context, Cell self, uint32_t array, int32_t offset,
                            uint32_t access)
{
    bool is_tolerated = !(access & ACCESS_HAS_ROOT) && context->tolerates & TOLERATES_SHARED;
    return is_tolerated
               ? CHECKED_GOES_AHEAD
               : report_bad_address(context, self, access, {SHARED_SPACE, array, (uint64_t)offset});
}

// `size` is that of the array, and `first_cell` where its cells begin among the block's.
INLINE uint32_t check_shared(Context context, Cell self, Cell interval, Cell *cells,
                             uint32_t address, uint32_t array, uint32_t offset, uint32_t size,
                             uint32_t first_cell, uint32_t access, uint32_t value)
{
    if (!fits_shared(address, offset, size, access))
        return refuse_shared(context, self, array, offset, access);
    if (access & ACCESS_JUDGED && !(self & SELF_BLOCK_OVERFLOW))
        visit_words(context, self, interval, cells + (first_cell + offset / 4), access, value,
                    {SHARED_SPACE, array, offset});
    return CHECKED_GOES_AHEAD;
}

ENTRY uint32_t warpcheck_shared_with_cells_in_global(Context context, Cell self, Cell interval,
                                                     uint64_t cells, uint32_t address,
                                                     uint32_t array, uint32_t offset, uint32_t size,
                                                     uint32_t first_cell, uint32_t access,
                                                     uint32_t value)
{
    return check_shared(context, self, interval, global<Cell>(cells), address, array, offset, size,
                        first_cell, access, value);
}

ENTRY uint32_t warpcheck_shared_with_cells_in_shared(Context context, Cell self, Cell interval,
                                                     uint64_t cells, uint32_t address,
                                                     uint32_t array, uint32_t offset, uint32_t size,
                                                     uint32_t first_cell, uint32_t access,
                                                     uint32_t value)
{
    return check_shared(context, self, interval, shared<Cell>(cells), address, array, offset, size,
                        first_cell, access, value);
}

// Whether any of a batch of shared loads is out of bounds or misaligned; `so_far` accumulates that.
ENTRY uint32_t warpcheck_strays(uint32_t so_far, uint32_t address, uint32_t offset, uint32_t size,
                                uint32_t access)
{
    return so_far | !fits_shared(address, offset, size, access);
}

ENTRY uint32_t warpcheck_local(Context context, Cell self, uint64_t offset, uint64_t size,
                               uint32_t access)
{
    return fits(offset, size, access)
               ? CHECKED_GOES_AHEAD
               : report_bad_address(context, self, access, {LOCAL_SPACE, 0, offset});
}

// --- The start of a thread

// Progress is reported at the start, since code before an exit would make a thread that leaves
// early wait for others.
ENTRY Cell warpcheck_begin(Context context, Cell block_mask)
{
    if (!(own_block() % PROGRESS_STEP | own_thread()))
        global<ReportBuffer>(context->report_buffer)->latest_block = own_block();
    Cell block = own_block() * (block_mask & -block_mask);
    return (block & block_mask) | own_thread() << CELL_THREAD_SHIFT |
           (block & ~block_mask ? SELF_BLOCK_OVERFLOW : 0);
}

// These two return the shadow cells for the block's shared memory: kept in global or shared memory.
ENTRY uint64_t warpcheck_cells_in_global(Context context)
{
    uint64_t slot = own_block() & fixed(context->slot_mask);
    return fixed(context->shared_cells) + slot * fixed(context->shared_words) * sizeof(Cell);
}

ENTRY uint64_t warpcheck_cells_in_shared(uint64_t cells, uint32_t count)
{
#pragma unroll 1
    for (uint32_t i = own_thread(); i < count; i += blockDim.x * blockDim.y * blockDim.z)
        shared<Cell>(cells)[i] = 0;
    __syncthreads();
    return cells;
}

// --- Synchronization. Each returns the thread's new `self`.

RARE void compare_barriers(Context context, Cell self, uint32_t site)
{
    if (self & SELF_BLOCK_OVERFLOW || thread_of(self) % 32 != __ffs(__activemask()) - 1)
        return;
    Cell mine = (self & ~(Cell)SELF_FLAGS) | (Cell)site << CELL_SITE_SHIFT | CELL_BYTES;
    Cell earlier = atomicExch(
        (Cell *)&record_of(context, self)->barriers[(self & context->barrier_step) != 0], mine);
    Cell rendezvous = context->block_mask | -context->barrier_step;
    if (earlier && !((earlier ^ mine) & rendezvous) && (earlier ^ mine) >> CELL_SITE_SHIFT)
        report(context, self, REPORT_BARRIERS, site, 0, 0, 0, earlier);
}

// `site` is the barrier's site plus one if every thread must reach that same barrier; else 0.
ENTRY Cell warpcheck_barrier(Context context, Cell self, Cell step, uint32_t site)
{
    Cell next = (self & ~(Cell)CELL_LANE_SYNC) + step;
    if (next < step)
        return self;
    if (site)
        compare_barriers(context, self, site - 1);
    return next;
}

// Sets each lane's count to the highest plus one, so earlier accesses count below all later ones.
ENTRY Cell warpcheck_warp_sync(Cell self, uint32_t mask)
{
    uint32_t own = (uint32_t)self & CELL_LANE_SYNC, highest = 0;
    for (uint32_t bit = 8 << CELL_LANE_SYNC_SHIFT; bit & CELL_LANE_SYNC; bit >>= 1)
        highest |= __any_sync(mask, own >= (highest | bit)) ? bit : 0;
    uint32_t partners = (__ffs(mask) - 1) << SELF_FIRST_SHIFT | (31 - __clz(mask))
                                                                    << SELF_LAST_SHIFT;
    return ((self & ~(Cell)SELF_PARTNERS) | partners) - own +
           min(highest + (1 << CELL_LANE_SYNC_SHIFT), (uint32_t)CELL_LANE_SYNC);
}

INLINE void atomic_max(uint64_t &record, Cell value)
{
    if (current(record) < value)
        atomicMax((Cell *)&record, value);
}

INLINE void release(Context context, Cell self, bool is_for_device, bool is_for_all)
{
    GpuBlockRecord *record = record_of(context, self);
    Cell time = time_of(context, self) + 1;
    atomic_max(*(uint64_t *)release_of(context, self), time);
    if (is_for_all || self & CELL_LANE_SYNC)
        atomic_max(record->released_for_all, time);
    for (uint32_t scope = 0; scope <= is_for_device; scope++)
        atomic_max(record->released[scope], time);
    // It may pass on what the cluster's other blocks have released to this one, at any time.
    uint32_t blocks = cluster_blocks(context), own = block_of(context, self);
#pragma unroll 1
    for (uint32_t rank = 0; is_for_device && blocks > 1 && rank < blocks; rank++)
        if (rank != own % blocks)
            atomic_max(global<GpuBlockRecord>(
                           context->blocks)[(own - own % blocks + rank) & context->slot_mask]
                           .released[1],
                       ~0ULL);
    __threadfence();
}

ENTRY Cell warpcheck_release(Context context, Cell self, uint32_t is_for_device,
                             uint32_t is_for_all)
{
    release(context, self, is_for_device, is_for_all);
    return self;
}

// griddepcontrol.wait
ENTRY Cell warpcheck_await_launch(Context context, Cell self)
{
    if (fixed(context->may_start_early)) {
        atomic_max(record_of(context, self)->waited, ~time_of(context, self));
        global<volatile uint32_t>(
            context->counts)[context->count_of_counts + HAS_WAITED_FOR_LAUNCH] = true;
        __threadfence();
    }
    return self | SELF_WAITED;
}

ENTRY Cell warpcheck_acquire(Context context, Cell self)
{
    if (self & SELF_ACQUIRED)
        return self;
    atomic_max(record_of(context, self)->acquired, ~time_of(context, self));
    __threadfence();
    return self | SELF_ACQUIRED;
}

// A barrier whose thread count covers the whole block is an ordinary barrier.
ENTRY Cell warpcheck_counted_barrier(Context context, Cell self, Cell step, uint32_t count)
{
    if (count >= blockDim.x * blockDim.y * blockDim.z)
        return warpcheck_barrier(context, self, step, 0);
    return warpcheck_acquire(context, warpcheck_release(context, self, false, false));
}

// `poison_source` is the load, plus one, whose uninitialized value decides the branch; or 0.
ENTRY Cell warpcheck_branch(Context context, Cell self, uint32_t poison_source, uint32_t site)
{
    if (poison_source)
        report(context, self, REPORT_POISONED_BRANCH, poison_source - 1, 0, site, 0, 0);
    return self;
}

// For a stack overflow, `stack` has the depth of calls in its high word and their bytes in its low.
ENTRY Cell warpcheck_abort(Context context, Cell self, uint32_t site, uint64_t stack)
{
    report(context, self, REPORT_ABORT, site, 0, 0, stack, 0);
    // Wait, so that this abort does not cut off another thread that is writing the report.
#pragma unroll 1
    for (int turn = 0; turn < 100; turn++)
        __nanosleep(1000);
    return self;
}
