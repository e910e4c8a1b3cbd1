// Barriers complete between scheduling rounds, once every runnable warp of the block has run.
#include "cpu/exec/barrier.h"

#include "cpu/async/warpgroup.h"
#include "cpu/check/evidence.h"
#include "cpu/check/taint.h"
#include "cpu/isa/collective.h"
#include "cpu/memory/shared.h"
#include "cpu/repair/fault.h"

#define FOR_WARPS_IN(index, mask) FOR_LANES_IN (index, mask)

static int mode_of(const Op *op)
{
    return op->mode % BARRIER_ALIGNED;
}

const Op *run_barrier(Warp *warp, const Op *op)
{
    uint32_t lane = first_lane(warp->active);
    warp->barrier_threads = op->inputs == 2 ? warp->slots[op->in[1]].lane[lane] : 0;
    warp_wait_at(warp, warp->active, op, warp->slots[op->in[0]].lane[lane] % BARRIER_COUNT);
    return op;
}

const Op *run_fence(Warp *warp, const Op *op)
{
    BlockOrder *order = &warp->block->order;
    ClockScope scope = clock_scope(order->timeline, op->access.scope);
    if (op->access.acquires)
        order_fence_acquire(order, warp->index, warp->active, scope);
    if (op->access.releases)
        order_fence_release(order, warp->index, warp->active, scope);
    return op + 1;
}

const Op *run_proxy_fence(Warp *warp, const Op *op)
{
    if (warp->block->kernel->traits.has_async_units)
        order_fence_proxy(&warp->block->order, warp->index, warp->active, op->mode);
    return op + 1;
}

// --- Arriving

static bool is_ready_to_arrive(const Warp *warp)
{
    const Groups *waiting = &warp->waiting;
    if (warp->has_arrived || !waiting->count || warp->runnable.count)
        return false;
    FOR_GROUPS (group, waiting)
        if (group->op->kind != OP_BARRIER || group->key != waiting->at[0].key)
            return false;
    return true;
}

// If `only` is set, lanes at other barriers keep waiting, and must arrive again.
static void wake(Warp *warp, const Op *only)
{
    for (uint32_t i = warp->waiting.count; i-- > 0;)
        if (!only || warp->waiting.at[i].op == only)
            warp_wake(warp, i);
    warp->has_arrived = false;
    if (UNLIKELY(warp->earliness))
        cluster_share_wait(warp);
}

// --- Opening

static void add_divergent_place(Finding *finding, const Block *block, uint32_t warps, const Op *op)
{
    Place *place = NULL;
    FOR_WARPS_IN (index, warps) {
        const Warp *warp = block->warps[index];
        FOR_GROUPS (group, &warp->waiting) {
            if (group->op != op)
                continue;
            place =
                place ?: evidence_add_lane(finding, ROLE_WAIT, warp, op, first_lane(group->lanes));
            place->threads += (uint32_t)__builtin_popcount(group->lanes);
        }
    }
}

static const Op *inner_of(const Op *one, const Op *other)
{
    if (one->barrier.guarded == other->barrier.guarded)
        return MIN(one, other);
    return one->barrier.guarded < other->barrier.guarded ? one : other;
}

static void report_divergence(Block *block, uint32_t warps, const Op *one, const Op *other)
{
    uint64_t key = evidence_key(CAUSE_DIFFERENT_BARRIERS, one, NULL) +
                   evidence_key(CAUSE_DIFFERENT_BARRIERS, other, NULL);
    bool follows = block_is_astray(block);
    block->excuse = EXEMPT_DIVERGENCE;
    Fault fault = fault_between(FAULT_DIVERGENCE, one, other, REACH_BLOCK);
    if (trial_takes(block->run, fault) || follows || !evidence_is_new(block->worker, key, 1))
        return;
    repair_later(block->run, (Suspect){key, fault, {block->id, block->id}});
    Finding *finding = finding_new(CAUSE_DIFFERENT_BARRIERS);
    add_divergent_place(finding, block, warps, MIN(one, other));
    add_divergent_place(finding, block, warps, MAX(one, other));
    finding->facts.wait.barriers = block->barriers_passed;
    finding->facts.wait.disagreeing = one->barrier.bit | other->barrier.bit;
    finding->facts.wait.inner = inner_of(one, other)->barrier.bit;
    evidence_send(block->run, key, finding);
}

// If threads are at different aligned barriers, reports that and returns the most deeply nested.
static const Op *check_alignment(Block *block, uint32_t warps)
{
    const Op *inner = NULL;
    bool diverges = false;
    FOR_WARPS_IN (index, warps) {
        FOR_GROUPS (group, &block->warps[index]->waiting) {
            if (group->op == inner || !(group->op->mode & BARRIER_ALIGNED))
                continue;
            if (inner && !diverges)
                report_divergence(block, warps, inner, group->op);
            diverges = inner;
            inner = inner ? inner_of(inner, group->op) : group->op;
        }
    }
    return diverges ? inner : NULL;
}

// After a barrier, every thread has seen the flags that any thread had seen.
static void share_flags_seen(Block *block)
{
    uint64_t phases = 0;
    bool has_flag_reader = false;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        phases = MAX(phases, block->warps[i]->phases_seen);
        has_flag_reader |= block->warps[i]->flag_readers != 0;
    }
    for (uint32_t i = 0; i < block->warp_count; i++) {
        block->warps[i]->phases_seen = phases;
        block->warps[i]->flag_readers = has_flag_reader ? ALL_LANES : 0;
    }
}

static bool all_wait_at(const Block *block, uint32_t warps, const Op *op)
{
    FOR_WARPS_IN (index, warps) {
        const Warp *warp = block->warps[index];
        if (warp->waiting.at->op != op || warp->waiting.at->lanes != warp->live)
            return false;
    }
    return true;
}

static bool are_specialized(const Block *block, uint32_t warps)
{
    bool are_whole = block->kernel->traits.has_async_units;
    for (uint32_t first = 0; first < block->warp_count; first += WARPGROUP_WARPS) {
        const Op *op = NULL;
        uint32_t warps_of_group = warps & ((1U << WARPGROUP_WARPS) - 1) << first;
        FOR_WARPS_IN (index, warps_of_group) {
            FOR_GROUPS (lanes, &block->warps[index]->waiting) {
                are_whole &= !op || op == lanes->op;
                op = lanes->op;
            }
        }
    }
    return are_whole;
}

static void reduce(Block *block, uint32_t warps, int mode)
{
    uint32_t threads = 0, are_true = 0;
    Poison poison = {0};
    FOR_WARPS_IN (index, warps) {
        const Warp *warp = block->warps[index];
        threads += (uint32_t)__builtin_popcount(warp->live);
        are_true += (uint32_t)__builtin_popcount(lanes_set(&warp->slots[mailbox(0)]) & warp->live);
        FOR_LANES_IN (lane, taint_doubtful(warp, mailbox(0), warp->live))
            poison = poison_computed(taint_get(warp, mailbox(0), lane));
    }
    Word result = mode == BARRIER_ALL   ? are_true == threads
                  : mode == BARRIER_ANY ? are_true > 0
                                        : are_true;
    FOR_WARPS_IN (index, warps) {
        Warp *warp = block->warps[index];
        warp->slots[mailbox(COLLECTIVE_RESULT)] = words_of(result);
        taint_fill(warp, mailbox(COLLECTIVE_RESULT), warp->live, poison);
    }
}

static void open_barrier(Block *block, uint32_t number, uint32_t live_warps)
{
    Barrier *barrier = &block->barriers[number];
    const Op *stray = NULL;
    if (barrier->waiting) {
        const Op *op = block->warps[first_lane(barrier->waiting)]->waiting.at->op;
        if (mode_of(op) >= BARRIER_COUNT_TRUE)
            reduce(block, barrier->waiting, mode_of(op));
        for (uint32_t i = 0; block->run->replay && !barrier->expected && i < block->warp_count; i++)
            trial_note_absence(block->warps[i], op,
                               block->warps[i]->present & ~block->warps[i]->live);
        block->is_in_step = all_wait_at(block, barrier->waiting, op);
        if (!block->is_in_step &&
            !exempt(EXEMPT_SPECIALIZED, are_specialized(block, barrier->waiting)))
            stray = check_alignment(block, barrier->waiting);
    }
    if (block->kernel->observes)
        share_flags_seen(block);

    uint32_t all_warps = (uint32_t)((1ULL << block->warp_count) - 1);
    if (barrier->waiting == (barrier->expected ? all_warps : live_warps)) {
        order_barrier(&block->order);
        shared_pass_barrier(block);
        block->barriers_passed++;
    } else {
        FOR_WARPS_IN (index, barrier->waiting)
            order_depart(&block->order, index, block->warps[index]->live, &barrier->rendezvous);
    }
    // After a divergent barrier, releasing only the threads at the inner one brings the block back
    // in step, so that one bug causes no further races, and hides none.
    FOR_WARPS_IN (index, barrier->waiting)
        wake(block->warps[index], stray);
    if (barrier->expected)
        thread_clocks_clear(&barrier->rendezvous);
    barrier->arrived = barrier->waiting = 0;
    block->barriers_in_use &= ~(1U << number);
}

static bool is_full(const Barrier *barrier, uint32_t live_warps, uint32_t ended_warps)
{
    return barrier->expected ? (barrier->arrived + ended_warps) * WARP_SIZE >= barrier->expected
                             : barrier->waiting == live_warps;
}

// True if any lanes can go on.
static bool arrive(Block *block, Warp *warp, uint32_t live_warps)
{
    uint32_t number = warp->waiting.at->key;
    Barrier *barrier = &block->barriers[number];
    block->barriers_in_use |= 1U << number;
    barrier->expected = warp->barrier_threads;
    barrier->arrived++;
    if (barrier->expected)
        order_arrive(&block->order, warp->index, warp->present, &barrier->rendezvous);

    bool goes_on = mode_of(warp->waiting.at->op) == BARRIER_ARRIVE;
    if (goes_on) {
        wake(warp, NULL);
    } else {
        warp->has_arrived = true;
        barrier->waiting |= 1U << warp->index;
    }
    bool opens = barrier->expected && is_full(barrier, live_warps, 0);
    if (opens)
        open_barrier(block, number, live_warps);
    return goes_on || opens;
}

// A barrier with a thread count counts exited warps as arrived only when nothing else can run.
static bool open_full_barriers(Block *block, uint32_t live_warps, bool is_last_resort)
{
    uint32_t ended = block->warp_count - (uint32_t)__builtin_popcount(live_warps);
    bool opened = false;
    FOR_LANES_IN (number, block->barriers_in_use) {
        const Barrier *barrier = &block->barriers[number];
        if (barrier->waiting && is_full(barrier, live_warps, is_last_resort ? ended : 0)) {
            open_barrier(block, number, live_warps);
            opened = true;
        }
    }
    return opened;
}

bool barriers_settle(Block *block)
{
    uint32_t live_warps = 0;
    bool can_run = false, moved = false;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        live_warps |= (uint32_t)(block->warps[i]->live != 0) << i;
        can_run |= block->warps[i]->runnable.count != 0;
    }
    FOR_WARPS_IN (index, live_warps)
        if (is_ready_to_arrive(block->warps[index]))
            moved |= arrive(block, block->warps[index], live_warps);
    moved |= open_full_barriers(block, live_warps, false);
    moved |= block->at_products && warpgroups_settle(block);
    moved |= block->cluster->has_arrivals && cluster_settle(block);
    return moved || (!can_run && open_full_barriers(block, live_warps, true));
}

void barriers_reset(Block *block)
{
    FOR_LANES_IN (number, block->barriers_in_use) {
        thread_clocks_clear(&block->barriers[number].rendezvous);
        block->barriers[number] = (Barrier){0};
    }
    block->barriers_in_use = 0;
}

void barriers_describe(const Block *block, Finding *finding)
{
    if (block->at_products) {
        uint32_t first = first_lane(block->at_products) / WARPGROUP_WARPS * WARPGROUP_WARPS;
        finding->facts.wait.expected = WARPGROUP_WARPS * WARP_SIZE;
        finding->facts.wait.arrived =
            WARP_SIZE * __builtin_popcount((block->at_products >> first) % (1U << WARPGROUP_WARPS));
    }
    FOR_LANES_IN (number, block->barriers_in_use) {
        const Barrier *barrier = &block->barriers[number];
        if (barrier->expected && barrier->waiting) {
            finding->facts.wait.expected = barrier->expected;
            finding->facts.wait.arrived = barrier->arrived * WARP_SIZE;
        }
    }
}
