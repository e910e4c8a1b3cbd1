// The race check of threads' own accesses. A word's shadow cell holds one access, so a race may be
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
    SELF_REPEATS = 8,        // its block is not in the sample; see analysis/repeats.c
    SELF_FIRST_SHIFT = 4,    // the first and the last lane of its latest __syncwarp
    SELF_LAST_SHIFT = 9,
    SELF_PARTNERS = 1023 << SELF_FIRST_SHIFT,
    SELF_FLAGS = (1 << CELL_THREAD_SHIFT) - 1,
};
// In blocks. An odd stride comes by every column of a grid whose width is a power of two.
enum { PROGRESS_STEP = 64, FIRST_SAMPLED = 4, SAMPLE_STRIDE = 61 };
enum { MOST_COUNTED = 1 << 22, WORD_IS_WRITTEN = 0x0f, WORD_IS_COMPUTED = 0x10 };

template <class T> INLINE T *global(uint64_t address)
{
    return static_cast<T *>(__cvta_global_to_generic(address));
}

template <class T> INLINE T *shared(uint64_t address)
{
    return static_cast<T *>(__cvta_shared_to_generic(address));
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
    return context->cluster_blocks;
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
    return cell & -context->barrier_step;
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
    if ((a ^ b) & context->block_mask)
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
    if (self & SELF_ACQUIRED)
        return true;
    Cell acquired = ~current(record_of(context, self)->acquired);
    return acquired < time_of(context, self) || (acquired != ~0ULL && self & CELL_LANE_SYNC);
}

// All records are loaded before any is looked at, so that the thread waits for memory once.
INLINE bool has_fenced(Context context, Cell earlier, Scope apart)
{
    if (!context->releases)
        return false;
    const GpuBlockRecord *record = record_of(context, earlier);
    Cell time = time_of(context, earlier),
         latest = current(record->released[apart == SCOPE_DEVICE]),
         for_all = current(record->released_for_all), own = current(*release_of(context, earlier));
    return (latest > time) &
           ((latest > time + 1) | (time == time_of(context, ~0ULL)) | (max(for_all, own) > time));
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
    bool same_block = !((earlier ^ self) & context->block_mask);
    return same_block ? time_of(context, earlier ^ self) != 0 : is_shared;
}

// Merges a read or atomic into a cell. A store stays, since it conflicts with more. Of two accesses
// of one kind, one stays, with the distance between their threads. Where either may matter to a
// third thread, even words keep the earlier and odd words the later.
INLINE Cell joined(Context context, Cell earlier, Cell mine, bool is_shared, uint64_t address)
{
    // If this is not a race, a flag or a grid barrier came between the two.
    bool follows_other_block = is_store(earlier) && (earlier ^ mine) & context->block_mask;
    if (follows_other_block || is_over(context, earlier, mine, is_shared)) {
        bool matters_to_others =
            !is_shared && context->block_mask && earlier & (CELL_WRITES | CELL_EXTRA);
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
    // A load comes first, since atomics on a word that many threads read would queue up.
    Cell earlier = stores ? atomicExch(cell, mine) : *(volatile Cell *)cell;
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
