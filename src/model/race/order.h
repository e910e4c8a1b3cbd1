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
    bool has_block_atomics; // or of cluster scope
    bool is_device_wide;    // no fence or flag has a narrower scope than the device
    bool has_weak_order;    // some clocks may know accesses as KNOWN_TO_HAVE_RUN
    uint32_t cluster_blocks;
} Timeline;

// A launch runs on one device, so system scope shares the device's clocks.
typedef enum { CLOCKS_OF_BLOCK, CLOCKS_OF_CLUSTER, CLOCKS_OF_DEVICE, CLOCK_SCOPES } ClockScope;

static inline ClockScope clock_scope(const Timeline *timeline, Scope scope)
{
    return scope >= SCOPE_DEVICE                                    ? CLOCKS_OF_DEVICE
           : scope == SCOPE_CLUSTER && timeline->cluster_blocks > 1 ? CLOCKS_OF_CLUSTER
                                                                    : CLOCKS_OF_BLOCK;
}

// The scopes up to `widest`. A launch without clusters keeps no clocks for them.
#define FOR_CLOCK_SCOPES(scope, timeline, widest)             \
    for (ClockScope scope = 0; scope <= (ClockScope)(widest); \
         scope += (timeline)->cluster_blocks > 1 ? 1 : 2)

// An asynchronous operation is no part of its thread's program order. Its accesses are those of a
// stand-in thread, whose operations complete in order, in a stand-in block for each kind of Agent.
enum { AGENT_SHIFT = 28 };

static inline uint32_t agents_block(Agent agent, uint32_t block)
{
    return block | (uint32_t)agent << AGENT_SHIFT;
}

static inline uint32_t real_block(uint32_t block)
{
    return block % (1U << AGENT_SHIFT);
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

// All that the lanes know, with their own accesses so far. The caller owns the reference.
Clock *order_past_of_lanes(BlockOrder *order, uint32_t warp, LaneMask lanes);
// What their arrival at an mbarrier or a cluster's barrier publishes; likewise. Without `releases`,
// that is only what they have run, and what earlier fences of that scope have released.
Clock *order_past_of_arrival(BlockOrder *order, uint32_t warp, LaneMask lanes, ClockScope scope,
                             bool releases);
// Only the lanes' own accesses so far; likewise.
Clock *order_accesses_of_lanes(BlockOrder *order, uint32_t warp, LaneMask lanes);
// Without `acquires`, the lanes need a fence before they know the clock fully.
void order_learn(BlockOrder *order, uint32_t warp, LaneMask lanes, Clock *clock, bool acquires);
void order_fence_proxy(BlockOrder *order, uint32_t warp, LaneMask lanes, Knowledge knowledge);

// --- Asynchronous operations

typedef struct {
    uint32_t block, thread;
    Agent agent;
} Issuer;

// A time for one operation, whose stand-in thread belongs to the block `home`.
Time order_begin_operation(const BlockOrder *order, uint32_t home, Agent agent, uint32_t thread);
// The real thread behind any access.
Issuer timeline_issuer(const Timeline *timeline, Stamp access);
// Knows that access, and the earlier ones of its stand-in thread.
Clock *timeline_clock_of_operation(const Timeline *timeline, Stamp access);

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

// The narrowest scope that holds this block and the access's.
static inline Scope order_scope_between(const BlockOrder *order, Stamp access)
{
    uint32_t other = real_block(order_block_of(order, access)),
             size = order->timeline->cluster_blocks;
    return other == order->block                             ? SCOPE_BLOCK
           : size > 1 && other / size == order->block / size ? SCOPE_CLUSTER
                                                             : SCOPE_DEVICE;
}

bool order_knows_as(const BlockOrder *order, uint32_t thread, Knowledge knowledge, Stamp earlier);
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
