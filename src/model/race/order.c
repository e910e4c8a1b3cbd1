// Keeps the times and the clocks of a block's threads up to date as they synchronize.
#include "model/race/order.h"

#include "finding/channel.h"

#include <sys/mman.h>

enum { LONGEST_RUN = 1 << 16 };

// --- Times

// The table of owners is large and sparse, so it is reused from launch to launch.
static _Atomic(uint32_t *) spare_owners;

void timeline_init(Timeline *timeline)
{
    timeline->next_time = TIMES_PER_OWNER;
    timeline->owners = atomic_exchange(&spare_owners, NULL);
    if (!timeline->owners)
        timeline->owners = must_map(LAST_TIME / TIMES_PER_OWNER * sizeof(uint32_t));
}

void timeline_release(Timeline *timeline)
{
    uint32_t *surplus = atomic_exchange(&spare_owners, timeline->owners);
    if (surplus)
        munmap(surplus, LAST_TIME / TIMES_PER_OWNER * sizeof(uint32_t));
}

static Time take_times(Timeline *timeline, uint32_t length)
{
    uint64_t start = atomic_fetch_add(&timeline->next_time, length);
    if (start + length > LAST_TIME)
        channel_refuse(
            finding_new(CAUSE_UNSUPPORTED),
            "a launch has more than 250 million blocks, or passes more than 2 billion "
            "barriers and fences, which is more than can be checked; try a smaller input");
    return (Time)start;
}

static void take_run(BlockOrder *order, uint32_t length)
{
    order->run_start = order->latest = take_times(order->timeline, length);
    order->run_end = order->run_start + length;
}

static Time next_time(BlockOrder *order)
{
    if (++order->latest == order->run_end)
        take_run(order, MIN(2 * (order->run_end - order->run_start), LONGEST_RUN));
    if (order->latest % TIMES_PER_OWNER == 0)
        order->timeline->owners[order->latest / TIMES_PER_OWNER] = order->block;
    return order->latest;
}

// Times of different warps are never compared, so a warp may reuse one that another took.
static Time tick(BlockOrder *order, WarpOrder *warp)
{
    return warp->now = warp->now < order->latest ? order->latest : next_time(order);
}

// --- Vector clocks

static void thread_clocks_join(ThreadClocks *clocks, const ThreadClocks *other)
{
    clock_join(&clocks->acquired, other->acquired);
    for (ClockScope scope = 0; scope < CLOCK_SCOPES; scope++) {
        clock_join(&clocks->observed[scope], other->observed[scope]);
        clock_join(&clocks->released[scope], other->released[scope]);
    }
}

void thread_clocks_clear(ThreadClocks *clocks)
{
    clock_clear(&clocks->acquired);
    for (ClockScope scope = 0; scope < CLOCK_SCOPES; scope++) {
        clock_clear(&clocks->observed[scope]);
        clock_clear(&clocks->released[scope]);
    }
}

// After a barrier: merges what each lane knows into what the whole block knows.
static void merge_warp_clocks(BlockOrder *order)
{
    for (uint32_t i = 0; i < order->warp_count; i++) {
        WarpOrder *warp = &order->warps[i];
        FOR_LANES_IN (lane, warp->with_clocks) {
            thread_clocks_join(&order->common, &warp->lanes[lane]);
            thread_clocks_clear(&warp->lanes[lane]);
        }
        warp->with_clocks = 0;
        warp->has_lane_times = false;
        warp->now = warp->synced = order->barrier;
    }
}

// What `lanes` jointly know about their own warp, including their own accesses before `now`.
static void times_known(const WarpOrder *warp, LaneMask lanes, Time times[WARP_SIZE])
{
    for (uint32_t other = 0; other < WARP_SIZE; other++)
        times[other] = lanes >> other & 1 ? warp->now : warp->synced;
    FOR_LANES_IN (lane, warp->has_lane_times ? lanes : 0)
        for (uint32_t other = 0; other < WARP_SIZE; other++)
            times[other] = MAX(times[other], warp->lane_times[lane][other]);
}

static Clock *past_of_block(const BlockOrder *order)
{
    Clock *past = clock_of_block(order->block, order->barrier);
    clock_join(&past, order->common.acquired);
    return past;
}

// All that a thread knows. Call tick() on its warp first.
static Clock *past_of_thread(const BlockOrder *order, uint32_t thread)
{
    const WarpOrder *warp = &order->warps[thread / WARP_SIZE];
    Clock *acquired = warp->lanes[thread % WARP_SIZE].acquired, *with_lanes = NULL;
    if (warp->has_lane_times) {
        Time times[WARP_SIZE];
        times_known(warp, 1U << thread % WARP_SIZE, times);
        with_lanes = clock_of_warp(order->block, thread / WARP_SIZE, times);
        clock_join(&with_lanes, acquired);
    }
    Epoch epoch = {order->block, thread, warp->now, warp->synced, order->barrier};
    Clock *past = clock_of_thread(epoch, with_lanes ?: acquired, order->common.acquired);
    clock_clear(&with_lanes);
    return past;
}

// --- Blocks

void order_init(BlockOrder *order, Timeline *timeline, uint32_t warp_count)
{
    *order = (BlockOrder){.timeline = timeline, .warp_count = warp_count};
    order->warps = must_resize(NULL, warp_count * sizeof(WarpOrder));
    for (uint32_t i = 0; i < warp_count; i++) {
        order->warps[i].with_clocks = 0;
        if (timeline->has_clocks)
            memset(order->warps[i].lanes, 0, sizeof order->warps[i].lanes);
    }
}

static void forget_all(BlockOrder *order)
{
    for (uint32_t i = 0; i < order->warp_count; i++) {
        FOR_LANES_IN (lane, order->warps[i].with_clocks)
            thread_clocks_clear(&order->warps[i].lanes[lane]);
        order->warps[i].with_clocks = 0;
    }
    thread_clocks_clear(&order->common);
}

void order_release(BlockOrder *order)
{
    forget_all(order);
    free(order->warps);
}

void order_start_block(BlockOrder *order, uint32_t block)
{
    if (order->timeline->has_clocks)
        forget_all(order);
    atomic_store_explicit(&order->block, block, memory_order_relaxed);
    take_run(order, TIMES_PER_OWNER);
    order->timeline->owners[order->latest / TIMES_PER_OWNER] = block;
    order->barrier = order->latest;
    merge_warp_clocks(order);
}

// --- Barriers

void order_barrier(BlockOrder *order)
{
    order->barrier = next_time(order);
    merge_warp_clocks(order);
}

static void pool_clocks(WarpOrder *warp, LaneMask lanes, ThreadClocks *pool)
{
    FOR_LANES_IN (lane, lanes & warp->with_clocks)
        thread_clocks_join(pool, &warp->lanes[lane]);
}

void order_depart(BlockOrder *order, uint32_t warp, LaneMask lanes, const ThreadClocks *rendezvous)
{
    // Lanes mostly know the same, and then share one result.
    ThreadClocks before = {0};
    const ThreadClocks *after = rendezvous;
    FOR_LANES_IN (lane, lanes) {
        ThreadClocks *own = thread_clocks_to_change(&order->warps[warp], lane);
        if (memcmp(own, &before, sizeof before) == 0) {
            thread_clocks_clear(own);
            thread_clocks_join(own, after);
        } else {
            thread_clocks_clear(&before);
            thread_clocks_join(&before, own);
            thread_clocks_join(own, rendezvous);
            after = own;
        }
    }
    thread_clocks_clear(&before);
}

static bool know_the_same(const WarpOrder *warp, LaneMask lanes)
{
    FOR_LANES_IN (lane, lanes)
        if (memcmp(&warp->lanes[lane], &warp->lanes[first_lane(lanes)], sizeof(ThreadClocks)) != 0)
            return false;
    return true;
}

bool order_share_acquired(BlockOrder *order, uint32_t index, LaneMask lanes)
{
    WarpOrder *warp = &order->warps[index];
    if (!(lanes & warp->with_clocks) || know_the_same(warp, lanes))
        return false;
    ThreadClocks pool = {0};
    pool_clocks(warp, lanes, &pool);
    FOR_LANES_IN (lane, lanes) {
        thread_clocks_clear(thread_clocks_to_change(warp, lane));
        thread_clocks_join(&warp->lanes[lane], &pool);
    }
    thread_clocks_clear(&pool);
    return true;
}

void order_sync_warp(BlockOrder *order, uint32_t index, LaneMask lanes)
{
    WarpOrder *warp = &order->warps[index];
    tick(order, warp);
    if (lanes == ALL_LANES) {
        warp->synced = warp->now;
        warp->has_lane_times = false;
    } else {
        Time times[WARP_SIZE];
        times_known(warp, lanes, times);
        if (!warp->has_lane_times)
            memset(warp->lane_times, 0, sizeof warp->lane_times);
        warp->has_lane_times = true;
        FOR_LANES_IN (lane, lanes)
            memcpy(warp->lane_times[lane], times, sizeof times);
    }
    order_share_acquired(order, index, lanes);
}

Clock *order_accesses_of_lanes(BlockOrder *order, uint32_t warp, LaneMask lanes)
{
    tick(order, &order->warps[warp]);
    Time times[WARP_SIZE];
    times_known(&order->warps[warp], lanes, times);
    return clock_of_warp(order->block, warp, times);
}

void order_arrive(BlockOrder *order, uint32_t index, LaneMask lanes, ThreadClocks *rendezvous)
{
    clock_absorb(&rendezvous->acquired, order_accesses_of_lanes(order, index, lanes));
    pool_clocks(&order->warps[index], lanes, rendezvous);
}

// --- Fences

void order_fence_acquire(BlockOrder *order, uint32_t warp, LaneMask lanes, ClockScope scope)
{
    FOR_LANES_IN (lane, lanes) {
        ThreadClocks *own = thread_clocks_to_change(&order->warps[warp], lane);
        FOR_CLOCK_SCOPES (within, order->timeline, scope) {
            clock_join_later(&own->acquired, order->common.observed[within]);
            clock_join_later(&own->acquired, own->observed[within]);
            clock_clear(&own->observed[within]);
        }
    }
}

void order_fence_release(BlockOrder *order, uint32_t warp, LaneMask lanes, ClockScope scope)
{
    tick(order, &order->warps[warp]);
    FOR_LANES_IN (lane, lanes) {
        ThreadClocks *own = thread_clocks_to_change(&order->warps[warp], lane);
        Clock *past = past_of_thread(order, warp * WARP_SIZE + lane);
        FOR_CLOCK_SCOPES (within, order->timeline, scope) {
            clock_clear(&own->released[within]); // the new clock covers the old
            clock_join(&own->released[within], past);
        }
        clock_clear(&past);
    }
}

Clock *order_past_to_release(BlockOrder *order, uint32_t thread)
{
    tick(order, &order->warps[thread / WARP_SIZE]);
    return past_of_thread(order, thread);
}

// --- mbarriers, clusters and proxies

Clock *order_past_of_lanes(BlockOrder *order, uint32_t warp, LaneMask lanes)
{
    Clock *past = order_accesses_of_lanes(order, warp, lanes), *joined = NULL;
    FOR_LANES_IN (lane, lanes) {
        Clock *own = order->warps[warp].lanes[lane].acquired;
        clock_join(&past, own == joined ? NULL : own);
        joined = own;
    }
    clock_absorb(&past, past_of_block(order));
    return past;
}

Clock *order_past_of_arrival(BlockOrder *order, uint32_t warp, LaneMask lanes, ClockScope scope,
                             bool releases)
{
    Clock *past = order_past_of_lanes(order, warp, lanes);
    if (releases)
        return past;
    Clock *weak = clock_restated(past, KNOWN_TO_HAVE_RUN);
    clock_clear(&past);
    clock_join(&weak, order->common.released[scope]);
    FOR_LANES_IN (lane, lanes)
        clock_join(&weak, order->warps[warp].lanes[lane].released[scope]);
    return weak;
}

void order_learn(BlockOrder *order, uint32_t warp, LaneMask lanes, Clock *clock, bool acquires)
{
    ThreadClocks learned = {.acquired = acquires ? clock : clock_restated(clock, KNOWN_TO_HAVE_RUN),
                            .observed[CLOCKS_OF_BLOCK] = acquires ? NULL : clock};
    order_depart(order, warp, lanes, &learned);
    if (!acquires)
        clock_clear(&learned.acquired);
}

void order_fence_proxy(BlockOrder *order, uint32_t warp, LaneMask lanes, Knowledge knowledge)
{
    Clock *past = order_past_of_lanes(order, warp, lanes),
          *fenced = clock_restated(past, knowledge);
    order_learn(order, warp, lanes, fenced, true);
    clock_clear(&fenced);
    clock_clear(&past);
}

// --- Asynchronous operations. Each takes three entries in the table of owners.

enum { OWNER_STAND_IN, OWNER_BLOCK, OWNER_THREAD, OWNERS_PER_OPERATION };

Time order_begin_operation(const BlockOrder *order, uint32_t home, Agent agent, uint32_t thread)
{
    Time time = take_times(order->timeline, OWNERS_PER_OPERATION * TIMES_PER_OWNER);
    uint32_t *owners = &order->timeline->owners[time / TIMES_PER_OWNER];
    owners[OWNER_STAND_IN] = agents_block(agent, home);
    owners[OWNER_BLOCK] = order->block;
    owners[OWNER_THREAD] = thread;
    return time;
}

Issuer timeline_issuer(const Timeline *timeline, Stamp access)
{
    const uint32_t *owners = &timeline->owners[stamp_time(access) / TIMES_PER_OWNER];
    Agent agent = owners[OWNER_STAND_IN] >> AGENT_SHIFT;
    return agent ? (Issuer){owners[OWNER_BLOCK], owners[OWNER_THREAD], agent}
                 : (Issuer){*owners, stamp_thread(access), AGENT_THREAD};
}

Clock *timeline_clock_of_operation(const Timeline *timeline, Stamp access)
{
    Time times[WARP_SIZE] = {0};
    times[stamp_thread(access) % WARP_SIZE] = stamp_time(access) + 1;
    return clock_of_warp(timeline_block_of(timeline, access), stamp_thread(access) / WARP_SIZE,
                         times);
}

// --- Queries

bool order_knows_as(const BlockOrder *order, uint32_t thread, Knowledge knowledge, Stamp earlier)
{
    const ThreadClocks *own = &order->warps[thread / WARP_SIZE].lanes[thread % WARP_SIZE];
    uint32_t block = order_block_of(order, earlier);
    return clock_knows_as(own->acquired, knowledge, block, earlier) ||
           clock_knows_as(order->common.acquired, knowledge, block, earlier);
}

// Only a thread's plain store needs more than to have run: it needs to be made visible.
static bool is_done_once_run(uint32_t block, Stamp access)
{
    return !stamp_writes(access) || stamp_atomicity(access) >= STRENGTH_ATOMIC ||
           block != real_block(block);
}

Order order_by_acquiring(const BlockOrder *order, uint32_t thread, Stamp earlier)
{
    const ThreadClocks *own = &order->warps[thread / WARP_SIZE].lanes[thread % WARP_SIZE];
    uint32_t block = order_block_of(order, earlier);
    if (clock_knows(order->common.acquired, block, earlier))
        return ORDER_FOR_BLOCK;
    return clock_knows(own->acquired, block, earlier) ||
                   (order->timeline->has_weak_order && is_done_once_run(block, earlier) &&
                    order_knows_as(order, thread, KNOWN_TO_HAVE_RUN, earlier))
               ? ORDER_FOR_THREAD
               : ORDER_NONE;
}

Order order_by_clocks(const BlockOrder *order, uint32_t thread, Stamp earlier)
{
    Order acquired = order_by_acquiring(order, thread, earlier);
    if (acquired)
        return acquired;
    const ThreadClocks *own = &order->warps[thread / WARP_SIZE].lanes[thread % WARP_SIZE];
    uint32_t block = order_block_of(order, earlier);
    for (ClockScope scope = 0; scope < CLOCK_SCOPES; scope++)
        if (clock_knows(own->observed[scope], block, earlier) ||
            clock_knows(order->common.observed[scope], block, earlier))
            return ORDER_UNFENCED;
    return ORDER_NONE;
}
