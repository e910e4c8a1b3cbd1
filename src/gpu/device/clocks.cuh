// Synchronization in a clocked kernel; see clocks.h. Each ENTRY returns the thread's `self`.
#pragma once

#include "gpu/device/clocks.h"
#include "gpu/device/private.cuh"
#include "gpu/device/sync.cuh"

enum { LANES = 32, WARPGROUP_WARPS = 4, ALL_LANES = 0xffffffffU, MOST_TURNS = 1 << 14 };

// A thread, as the checks pass it on. `actor` is a local address.
struct Thread {
    Context context;
    Cell self;
    uint64_t actor;

    __device__ Actor *operator->() const
    {
        return static_cast<Actor *>(__cvta_local_to_generic(actor));
    }
};

INLINE uint32_t cluster_blocks(Thread me)
{
    return cluster_blocks(me.context);
}

INLINE BlockClocks *clocks_of(Thread me, uint32_t rank)
{
    return global<BlockClocks>(me->clocks +
                               (int64_t)(int32_t)(rank - own_rank()) * me.context->clock_bytes);
}

INLINE WarpClocks *warp_of(BlockClocks *block, uint32_t thread)
{
    return (WarpClocks *)(block + 1) + thread / LANES;
}

INLINE WarpClocks *own_warp(Thread me)
{
    return warp_of(global<BlockClocks>(me->clocks), thread_of(me.self));
}

INLINE uint64_t *wait_of(BlockClocks *block, uint32_t thread, uint32_t kind, uint32_t group)
{
    uint32_t owner = kind == BY_PRODUCT ? thread & -(LANES * WARPGROUP_WARPS) : thread;
    return &warp_of(block, owner)->waits[kind][group % KEPT_GROUPS];
}

INLINE uint32_t mbarrier_slot(uint32_t address)
{
    return address / sizeof(uint64_t) % MBARRIER_SLOTS;
}

INLINE Mark own_mark(Thread me, uint32_t access, uint32_t detail, uint32_t time)
{
    Mark mark = {0};
    mark.site = access >> ACCESS_SITE_SHIFT;
    mark.atomicity = atomicity_in(access);
    mark.detail = detail;
    mark.rank = own_rank();
    mark.thread = thread_of(me.self);
    mark.time = min(time, (uint32_t)LAST_TIME);
    return mark;
}

INLINE void forget_maps(Thread me)
{
#pragma unroll
    for (uint32_t i = 0; i < CACHED_MAPS; i++)
        me->maps[i].key = 0;
}

// Only a sample of a large grid's clusters has clocks: each clock_stride-th, and the last.
ENTRY Cell warpcheck_begin_clocks(Context context, Cell self, uint64_t actor)
{
    Thread me = {context, self, actor};
    uint32_t blocks = cluster_blocks(me), stride = context->clock_stride,
             cluster = own_block() / blocks;
    bool is_followed =
        cluster % stride == 0 || (cluster + 1) * blocks == gridDim.x * gridDim.y * gridDim.z;
    uint64_t slot = (cluster + stride - 1) / stride * blocks + own_rank();
#pragma unroll
    for (uint32_t i = 0; i < offsetof(Actor, bytes) / sizeof(uint64_t); i++)
        ((uint64_t *)me.operator->())[i] = 0;
    forget_maps(me);
    me->clocks = is_followed ? context->clocks + slot * context->clock_bytes : 0;
    me->time = 1;
    return self;
}

// --- Releases and acquires

// Unlike atomicMax(), these do not wait for the old value.
INLINE void raise_to(uint32_t *word, uint32_t value)
{
    asm volatile("red.global.max.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(word)), "r"(value));
}

INLINE void raise_to(Cell *word, Cell value)
{
    asm volatile("red.global.max.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(word)), "l"(value));
}

INLINE bool leads(uint32_t lanes)
{
    return own_thread() % LANES == __ffs(lanes) - 1;
}

// The lanes that come here together for one clock publish their latest time once.
INLINE void publish(Thread me, uint32_t *clock)
{
    uint32_t lanes = __match_any_sync(__activemask(), (uint32_t)(uint64_t)clock);
    uint32_t time = me->time = __reduce_max_sync(lanes, me->time) + 1;
    if (leads(lanes)) {
        raise_to(clock, time);
        raise_to(&own_warp(me)->released, time);
    }
    __syncwarp(lanes);
}

INLINE void learn(Thread me, uint32_t time)
{
    me->known = max(me->known, time);
    me->time = max(me->time, time);
    me->operands[0] = me->operands[1] = 0;
}

// A block that has learned of another block's access cannot have exited before it.
INLINE void learn_from_peers(Thread me, uint32_t time)
{
    learn(me, time);
    if (cluster_blocks(me) > 1) {
        uint32_t lanes = __activemask(), latest = __reduce_max_sync(lanes, time);
        if (leads(lanes))
            raise_to(&global<BlockClocks>(me->clocks)->known_from_peers, latest);
        __syncwarp(lanes);
    }
}

INLINE void flush()
{
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

// Whoever sees the program's own signal must see what was published before it. Within a block, that
// signal's own release sees to it.
INLINE void flush_for(bool reaches_peer)
{
    if (reaches_peer)
        flush();
}

RARE void release_for_all(Context context, Cell self)
{
    release(context, self, false, true);
    __threadfence(); // an arrival may be relaxed
}

// The cells count a release for the whole barrier interval, so one in each is enough.
INLINE void release_for_cells(Thread me)
{
    Cell time = time_of(me.context, me.self) + 1;
    if (me->released == time)
        return;
    release_for_all(me.context, me.self);
    me->released = time;
}

INLINE void join_lanes(Thread me, uint32_t lanes)
{
    me->time = __reduce_max_sync(lanes, me->time);
    me->known = __reduce_max_sync(lanes, me->known);
}

ENTRY Cell warpcheck_join_lanes(Context context, Cell self, uint64_t actor, uint32_t lanes)
{
    if (lanes >> own_thread() % LANES & 1)
        join_lanes({context, self, actor}, lanes);
    return self;
}

// --- Other blocks

RARE bool visit_other_block(Context context, Cell self, uint64_t actor, uint32_t rank,
                            uint32_t access, uint32_t array, uint64_t offset)
{
    Thread me = {context, self, actor};
    uint32_t site = access >> ACCESS_SITE_SHIFT;
    if (rank >= cluster_blocks(me)) {
        report(context, self, REPORT_NO_SUCH_PEER, site, SHARED_SPACE, array, offset, rank);
        return false;
    }
    if (!me->clocks)
        return true;
    if (!me->knows_peers && !(me->knows_peers = current(clocks_of(me, 0)->has_started)))
        report(context, self, REPORT_PEER_NOT_STARTED, site, SHARED_SPACE, array, offset, rank);
    raise_to((Cell *)&clocks_of(me, rank)->visitor, own_mark(me, access, array, me->time).bits);
    return true;
}

// False if there is no such block.
INLINE bool visit_peer(Thread me, uint32_t rank, uint32_t access, Where where)
{
    return rank == own_rank() || visit_other_block(me.context, me.self, me.actor, rank, access,
                                                   where.array, where.address);
}

INLINE void meet_peers(Thread me, uint32_t time)
{
    learn_from_peers(me, time);
    if (!me->knows_peers)
        *(volatile uint32_t *)&clocks_of(me, 0)->has_started = me->knows_peers = true;
}

// A block's last thread stays for a while, so that a late access by another block cannot fault.
// The cluster's last thread finds the blocks that never learned of such an access.
RARE void leave_cluster(Context context, Cell self, uint64_t actor)
{
    Thread me = {context, self, actor};
    uint32_t blocks = cluster_blocks(me), threads = blockDim.x * blockDim.y * blockDim.z;
    if (blocks == 1 || !me->clocks)
        asm volatile("exit;");
    flush();
    if (atomicAdd(&clocks_of(me, own_rank())->exited_threads, 1) + 1 < threads)
        asm volatile("exit;");
    flush();
    uint32_t *exited = &clocks_of(me, 0)->exited_blocks;
    bool is_last = atomicAdd(exited, 1) + 1 == blocks;
    flush();
#pragma unroll 1
    for (uint32_t turn = 0; turn < MOST_TURNS && current(*exited) < blocks; turn++)
        __nanosleep(500);
#pragma unroll 1
    for (uint32_t rank = 0; is_last && rank < blocks; rank++) {
        Mark visitor = {current(clocks_of(me, rank)->visitor.bits)};
        if (visitor.bits && visitor.time >= current(clocks_of(me, rank)->known_from_peers))
            report(context, self, REPORT_PEER_EXITED, visitor.site, SHARED_SPACE, visitor.detail,
                   rank, visitor.bits);
    }
}

ENTRY Cell warpcheck_exit(Context context, Cell self, uint64_t actor)
{
    leave_cluster(context, self, actor);
    return self;
}

// --- Barriers and flags

ENTRY Cell warpcheck_reach_barrier(Context context, Cell self, uint64_t actor, uint32_t barrier)
{
    Thread me = {context, self, actor};
    if (me->clocks)
        publish(me, &global<BlockClocks>(me->clocks)->barriers[barrier % NAMED_BARRIERS]);
    return self;
}

ENTRY Cell warpcheck_pass_barrier(Context context, Cell self, uint64_t actor, uint32_t barrier)
{
    Thread me = {context, self, actor};
    if (me->clocks)
        learn(me, current(global<BlockClocks>(me->clocks)->barriers[barrier % NAMED_BARRIERS]));
    return self;
}

ENTRY Cell warpcheck_reach_cluster_barrier(Context context, Cell self, uint64_t actor)
{
    Thread me = {context, self, actor};
    release_for_cells(me);
    if (me->clocks)
        publish(me, &clocks_of(me, 0)->cluster_barrier[me->cluster_phase]);
    flush();
    return self;
}

ENTRY Cell warpcheck_pass_cluster_barrier(Context context, Cell self, uint64_t actor)
{
    Thread me = {context, self, actor};
    if (me->clocks)
        meet_peers(me, current(clocks_of(me, 0)->cluster_barrier[me->cluster_phase]));
    me->cluster_phase ^= 1;
    return self;
}

// All flags of a cluster's threads share one clock.
ENTRY Cell warpcheck_release_to_flags(Context context, Cell self, uint64_t actor)
{
    Thread me = {context, self, actor};
    if (me->clocks)
        publish(me, &clocks_of(me, 0)->flags);
    flush();
    return self;
}

ENTRY Cell warpcheck_acquire_from_flags(Context context, Cell self, uint64_t actor)
{
    Thread me = {context, self, actor};
    flush_for(cluster_blocks(me) > 1);
    if (me->clocks)
        meet_peers(me, current(clocks_of(me, 0)->flags));
    return self;
}

ENTRY Cell warpcheck_proxy_fence(Context context, Cell self, uint64_t actor)
{
    Thread me = {context, self, actor};
    if (!me->clocks)
        return self;
    uint32_t lanes = __activemask(), known = __reduce_max_sync(lanes, me->known);
    me->time = __reduce_max_sync(lanes, me->time) + 1;
    if (leads(lanes)) {
        ProxyFences *fences = &own_warp(me)->fences;
        raise_to((Cell *)&fences->previous, current(fences->latest));
        raise_to((Cell *)&fences->latest, (Cell)me->time << 32 | known);
    }
    __syncwarp(lanes);
    return self;
}

// --- mbarriers

// Returns whether the arrival goes ahead.
ENTRY uint32_t warpcheck_arrive(Context context, Cell self, uint64_t actor, uint32_t address,
                                uint32_t rank, uint32_t array, uint32_t access)
{
    Thread me = {context, self, actor};
    if (!visit_peer(me, rank, access, {SHARED_SPACE, array, 0}))
        return false;
    release_for_cells(me);
    if (me->clocks) {
        publish(me, &clocks_of(me, rank)->mbarriers[mbarrier_slot(address)].time);
        flush_for(rank != own_rank());
    }
    return true;
}

// After a test of an mbarrier has succeeded.
ENTRY Cell warpcheck_pass_mbarrier(Context context, Cell self, uint64_t actor, uint32_t address,
                                   uint32_t parity)
{
    Thread me = {context, self, actor};
    if (!me->clocks)
        return self;
    MbarrierClock *clock = &global<BlockClocks>(me->clocks)->mbarriers[mbarrier_slot(address)];
    MbarrierClock found = current_pair(*clock);
    learn_from_peers(me, found.time);
#pragma unroll
    for (uint32_t i = 0; i < 2; i++)
        if (parity != 1 - i && found.seen[i] < found.time)
            raise_to(&clock->seen[i], found.time);
    return self;
}

// --- Groups

// A product is one operation of its warpgroup, so a wait for it follows what each of the four warps
// did before the commit. The checks may have delayed some of them.
INLINE void await_warpgroup(Thread me, uint32_t group)
{
    uint32_t thread = thread_of(me.self),
             sibling = (thread & -(LANES * WARPGROUP_WARPS)) + thread % WARPGROUP_WARPS * LANES;
    const uint64_t *commit = &warp_of(global<BlockClocks>(me->clocks), sibling)->commit;
    uint64_t found = 0;
#pragma unroll 1
    for (uint32_t turn = 0;
         turn < MOST_TURNS && __any_sync(ALL_LANES, (found = current(*commit)) >> 32 < group);
         turn++)
        __nanosleep(100);
    learn(me, (uint32_t)found);
    join_lanes(me, ALL_LANES);
    me->time++;
}

INLINE void complete_groups(Thread me, uint32_t kind, uint32_t last)
{
    uint32_t thread = thread_of(me.self),
             first = max(me->completed[kind], last - min(last, KEPT_GROUPS));
    if (kind == BY_PRODUCT && thread % LANES)
        return;
#pragma unroll 1
    for (uint32_t group = first + 1; group <= last; group++)
        raise_to((Cell *)wait_of(global<BlockClocks>(me->clocks), thread, kind, group),
                 (Cell)group << 32 | ~me->time);
}

// Returns the number of the group.
ENTRY uint32_t warpcheck_commit(Context context, Cell self, uint64_t actor, uint32_t kind)
{
    Thread me = {context, self, actor};
    uint32_t group = ++me->committed[kind];
    if (kind == BY_PRODUCT && me->clocks) {
        me->operands[0] = me->operands[1] = 0;
        me->time = __reduce_max_sync(ALL_LANES, me->time) + 1;
        if (thread_of(self) % LANES == 0) {
            raise_to(&own_warp(me)->released, me->time);
            *(volatile Cell *)&own_warp(me)->commit = (Cell)group << 32 | me->time;
        }
    }
    return group;
}

// In place of a count of reports, each site has that of the threads whose copies are in flight.
INLINE void count_pending(Thread me, int32_t change)
{
    atomicAdd(global<int32_t>(me.context->counts) + (me->pending_site - 1) * REPORT_KINDS +
                  REPORT_THREADS_IN_FLIGHT,
              change);
}

// Returns how many groups are complete.
ENTRY uint32_t warpcheck_wait(Context context, Cell self, uint64_t actor, uint32_t kind,
                              uint32_t pending)
{
    Thread me = {context, self, actor};
    uint32_t last = me->committed[kind] - min(me->committed[kind], pending);
    if (last <= me->completed[kind])
        return me->completed[kind];
    if (kind == BY_BULK_GROUP && me->pending_site && me->pending_group <= last) {
        count_pending(me, -1);
        me->pending_site = 0;
    }
    if (kind == BY_PRODUCT && me->clocks)
        await_warpgroup(me, last);
    if (me->clocks)
        complete_groups(me, kind, last);
    if (kind == BY_PRODUCT) // the other lanes rely on the first one's record
        __syncwarp();
    return me->completed[kind] = last;
}

// cp.async.mbarrier.arrive is taken for a wait for all copies so far, and then an arrival.
ENTRY Cell warpcheck_hand_over_copies(Context context, Cell self, uint64_t actor)
{
    Thread me = {context, self, actor};
    if (me->clocks)
        complete_groups(me, BY_CP_ASYNC, me->committed[BY_CP_ASYNC] + 1);
    return self;
}
