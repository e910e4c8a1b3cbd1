// Happens-before order in a launch, as the PTX memory model defines it: program order, barriers,
// __syncwarp, and release and acquire patterns within their scopes.
//
// Barriers and __syncwarp need only a logical time for the thread block and one for each warp.
// Vector clocks exist only in a kernel that has fences, or barriers with a thread count.
#pragma once

#include "model/lanes.h"
#include "model/race/clock.h"

#include <stdatomic.h>

enum { TIMES_PER_OWNER = 16 };
#define LAST_TIME 0xfff00000U

// What the blocks of a launch share: the time counter, and how the kernel synchronizes.
typedef struct {
    _Atomic uint64_t next_time;
    _Atomic uint64_t phases_ended; // over all the launch's flags; see signal.h
    uint32_t *owners;              // the block that owns each run of TIMES_PER_OWNER times
    bool has_clocks;
    bool has_partial_order; // clocks, or __syncwarp among some lanes only
    bool has_block_atomics;
} Timeline;

// A launch has no clusters and runs on one device, so every wider scope shares the device's clocks.
typedef enum { CLOCKS_OF_BLOCK, CLOCKS_OF_DEVICE, CLOCK_SCOPES } ClockScope;

static inline ClockScope clock_scope(Scope scope)
{
    return scope == SCOPE_BLOCK ? CLOCKS_OF_BLOCK : CLOCKS_OF_DEVICE;
}

// Which accesses of other threads happen before a thread's next access.
typedef struct {
    Clock *acquired;
    Clock *observed[CLOCK_SCOPES]; // from flags that it read; its next fence acquires them
    Clock *released[CLOCK_SCOPES]; // by its earlier fences; its next flag write publishes them
} ThreadClocks;

typedef struct {
    Time now;
    Time synced; // all lanes know each other's accesses before this
    bool has_lane_times;
    Time lane_times[WARP_SIZE][WARP_SIZE]; // lane i knows lane j's accesses before [i][j]
    LaneMask with_clocks;                  // the lanes that have clocks of their own
    ThreadClocks lanes[WARP_SIZE];
} WarpOrder;

typedef struct {
    Timeline *timeline;
    _Atomic uint32_t block;
    Time barrier, latest;    // every thread knows the block's accesses before `barrier`
    Time run_start, run_end; // the range of times reserved for the block
    ThreadClocks common;     // what all of its threads know
    uint32_t warp_count;
    WarpOrder *warps;
} BlockOrder;

void timeline_init(Timeline *timeline);
void timeline_release(Timeline *timeline);

void order_init(BlockOrder *order, Timeline *timeline, uint32_t warp_count);
void order_release(BlockOrder *order);
void order_start_block(BlockOrder *order, uint32_t block);

// --- Synchronization

void order_barrier(BlockOrder *order);
void order_sync_warp(BlockOrder *order, uint32_t index, LaneMask lanes);
// Shares what the lanes have learned from flags, but does not order their own accesses. False if
// they all knew the same already.
bool order_share_acquired(BlockOrder *order, uint32_t index, LaneMask lanes);

// A barrier among some threads: each group that arrives adds to `rendezvous`, and each that waited
// takes from it.
void order_arrive(BlockOrder *order, uint32_t index, LaneMask lanes, ThreadClocks *rendezvous);
void order_depart(BlockOrder *order, uint32_t warp, LaneMask lanes, const ThreadClocks *rendezvous);
void thread_clocks_clear(ThreadClocks *clocks);

void order_fence_acquire(BlockOrder *order, uint32_t warp, LaneMask lanes, ClockScope scope);
void order_fence_release(BlockOrder *order, uint32_t warp, LaneMask lanes, ClockScope scope);

// The clock that a release by the thread would publish now. The caller owns the reference.
Clock *order_past_to_release(BlockOrder *order, uint32_t thread);

static inline ThreadClocks *thread_clocks_to_change(WarpOrder *warp, uint32_t lane)
{
    warp->with_clocks |= 1U << lane;
    return &warp->lanes[lane];
}

// --- Queries

static inline uint32_t timeline_block_of(const Timeline *timeline, Stamp access)
{
    return timeline->owners[stamp_time(access) / TIMES_PER_OWNER];
}

static inline uint32_t order_block_of(const BlockOrder *order, Stamp access)
{
    return timeline_block_of(order->timeline, access);
}

Order order_by_acquiring(const BlockOrder *order, uint32_t thread, Stamp earlier); // or ORDER_NONE
Order order_by_clocks(const BlockOrder *order, uint32_t thread, Stamp earlier);

static inline Order order_by_barriers(const BlockOrder *order, uint32_t thread, Stamp earlier)
{
    if (order_block_of(order, earlier) != order->block)
        return ORDER_NONE;
    const WarpOrder *warp = &order->warps[thread / WARP_SIZE];
    uint32_t other = stamp_thread(earlier);
    Time time = stamp_time(earlier);
    bool warp_sync_since =
        time < warp->synced ||
        (warp->has_lane_times && time < warp->lane_times[thread % WARP_SIZE][other % WARP_SIZE]);
    return order_in_block(other, thread, time < order->barrier, warp_sync_since);
}

// How an earlier access is ordered before the next access by a thread of this block.
static inline Order order_of(const BlockOrder *order, uint32_t thread, Stamp earlier)
{
    Order in_block = order_by_barriers(order, thread, earlier);
    return in_block == ORDER_NONE && order->timeline->has_clocks
               ? order_by_clocks(order, thread, earlier)
               : in_block;
}

// A faster form of order_of(...) >= ORDER_FOR_THREAD.
static inline bool order_is_past(const BlockOrder *order, uint32_t thread, Stamp earlier)
{
    return order_by_barriers(order, thread, earlier) ||
           (order->timeline->has_clocks && order_by_acquiring(order, thread, earlier));
}
