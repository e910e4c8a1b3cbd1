// A block's state is hashed without the registers that cannot affect whether a loop ends, so that a
// spin loop that counts its iterations is still seen to repeat.
#include "cpu/check/deadlock.h"

#include "cpu/async/mbarrier.h"
#include "cpu/check/evidence.h"
#include "cpu/memory/shared.h"
#include "cpu/replay/replay.h"
#include "finding/channel.h"

enum { SLICES_BEFORE_SEARCH = 2, MOST_WAITS = 6 };

// --- Repetition

// A hash for each lane, so that the loop vectorizes.
typedef struct {
    uint64_t lane[WARP_SIZE];
} Hashes;

static void mix_slots(Hashes *hashes, const Words *slot, const Words *end)
{
    for (; slot < end; slot++)
        FOR_LANES (lane)
            hashes->lane[lane] = hash_mix(hashes->lane[lane], slot->lane[lane]);
}

static uint64_t hash_groups(const Groups *groups)
{
    uint64_t hash = 0;
    FOR_GROUPS (group, groups)
        hash += hash_mix((uintptr_t)group->op, group->lanes);
    return hash;
}

static uint64_t hash_warp(const Kernel *kernel, const Warp *warp)
{
    Hashes hashes = {0};
    const Words *slots = warp->slots;
    mix_slots(&hashes, slots, slots + kernel->first_input);
    mix_slots(&hashes, slots + kernel->first_register,
              slots + kernel_level(kernel, warp->deepest + 1));

    uint64_t hash = hash_mix(hash_groups(&warp->runnable), hash_groups(&warp->waiting));
    hash = hash_mix(hash, hash_groups(&warp->yielded_lanes) + warp->turns_apart);
    FOR_LANES_IN (lane, warp->live)
        hash = hash_mix(hash, hashes.lane[lane] + warp->depth[lane]);
    return hash;
}

static uint64_t hash_block(const Block *block)
{
    uint64_t hash = shared_hash(block);
    for (uint32_t i = 0; i < block->warp_count; i++)
        if (block->warps[i]->live)
            hash = hash_mix(hash, hash_warp(block->kernel, block->warps[i]));
    return hash;
}

bool deadlock_repeats(Block *block)
{
    Repetition *search = &block->repetition;
    uint64_t generation = run_generation(block->run);
    if (generation != search->generation)
        *search = (Repetition){.generation = generation};
    if (++search->slices < SLICES_BEFORE_SEARCH)
        return false;

    uint64_t hash = hash_block(block);
    if (search->slices > SLICES_BEFORE_SEARCH && hash == search->hash)
        return true;
    if (__builtin_popcount(search->slices) == 1) {
        search->hash = hash;
        block->awaits = 0;
    }
    return false;
}

// --- Where threads are

static const Op *condition_of(const Op *top, const Op *repeat)
{
    while (top < repeat && !(top->kind == OP_BRANCH && top->inputs && top->target > repeat))
        top++;
    return top;
}

// Lanes at the top of a loop are shown at the flag that it polls, or else at its condition.
static const Op *landmark(const Kernel *kernel, const Op *op)
{
    const Op *poll = NULL;
    for (const Op *next = op; next < kernel->ops + arrlen(kernel->ops); next++) {
        if (!poll && op_accesses_memory(next) && next->access.observes)
            poll = next;
        if (next->kind == OP_BRANCH && next->target == op)
            return poll ? poll : condition_of(op, next);
    }
    return op;
}

typedef struct {
    const Op *op;
    const Block *block;
    uint32_t thread, threads;
    bool is_running;
} Wait;

typedef struct {
    uint32_t count;
    Wait at[MOST_WAITS];
} Waits;

// The threads at each operation are counted only in the first block that has any there.
static void add_waits(Waits *waits, const Warp *warp, const Groups *groups)
{
    FOR_GROUPS (group, groups) {
        Wait *wait = waits->at;
        while (wait < waits->at + waits->count && wait->op != group->op)
            wait++;
        if (wait == waits->at + MOST_WAITS)
            continue;
        if (wait == waits->at + waits->count)
            waits->at[waits->count++] =
                (Wait){group->op, warp->block, warp_thread(warp, first_lane(group->lanes)), 0,
                       groups != &warp->waiting};
        if (wait->block == warp->block)
            wait->threads += (uint32_t)__builtin_popcount(group->lanes);
    }
}

static Waits find_waits(const Block *const *blocks, size_t count)
{
    Waits waits = {0};
    for (int pass = 0; pass < 2; pass++) // spinning threads first: the rest wait for them
        for (const Block *const *block = blocks; block < blocks + count; block++)
            for (Warp *const *warp = (*block)->warps; warp < (*block)->warps + (*block)->warp_count;
                 warp++) {
                add_waits(&waits, *warp, pass ? &(*warp)->waiting : &(*warp)->runnable);
                if (!pass)
                    add_waits(&waits, *warp, &(*warp)->yielded_lanes);
            }
    return waits;
}

static void put_first(Waits *waits, const Warp *warp)
{
    for (Wait *wait = waits->at; wait < waits->at + waits->count; wait++)
        FOR_GROUPS (group, &warp->runnable)
            if (wait->op == group->op) {
                Wait first = *wait;
                memmove(waits->at + 1, waits->at, (size_t)(wait - waits->at) * sizeof *wait);
                waits->at[0] = first;
                return;
            }
}

static Finding *describe(Cause cause, const Block *block, const Waits *waits)
{
    const CpuRun *run = block->run;
    Finding *finding = finding_new(cause);
    for (const Wait *wait = waits->at; wait < waits->at + waits->count; wait++) {
        const Op *op = wait->is_running ? landmark(run->kernel, wait->op) : wait->op;
        evidence_add_thread(finding, ROLE_WAIT, run, op, wait->block->id, wait->thread)->threads =
            wait->threads;
    }
    finding->facts.wait.barriers = block->barriers_passed;
    finding->facts.wait.resident = run->launch->resident_blocks;
    finding->facts.wait.finished = run_blocks_finished(run);
    evidence_describe_launch(run, finding);
    return finding;
}

Finding *deadlock_position(const Block *block)
{
    Waits waits = find_waits(&block, 1);
    return describe(CAUSE_STILL_RUNNING, block, &waits);
}

static Cause cause_of(const Block *block, const Waits *waits)
{
    const CpuRun *run = block->run;
    bool loops = false;
    for (const Wait *wait = waits->at; wait < waits->at + waits->count; wait++) {
        if (wait->is_running && landmark(run->kernel, wait->op)->kind != OP_BRANCH)
            return block->awaits & AWAITS_STRONGLY && run->next_block < run->block_count
                       ? CAUSE_BLOCKS_DO_NOT_FIT
                       : CAUSE_ENDLESS_SPIN;
        loops |= wait->is_running || wait->op->kind == OP_BRANCH;
    }
    return loops ? CAUSE_ENDLESS_LOOP : CAUSE_BARRIER_NEVER_FILLS;
}

static int compare_ids(const void *a, const void *b)
{
    uint32_t left = (*(Block *const *)a)->id, right = (*(Block *const *)b)->id;
    return (left > right) - (left < right);
}

void deadlock_report(CpuRun *run, Block *const *blocks, size_t count)
{
    bool is_first = run_goes_on(run);
    run_stop(run, LAUNCH_ABANDONED);
    run->has_deadlocked |= is_first;
    // The blocks may be waiting for a write that was dropped because of a reported bug.
    if (!is_first || (run->replay && !replay_may_report_deadlock(run->replay)) ||
        exempt(EXEMPT_STRAY_STORE, run->has_dropped_writes) || block_is_astray(blocks[0]))
        return;

    const Block **sorted = memcpy(NEW_ARRAY(const Block *, count), blocks, count * sizeof(Block *));
    qsort(sorted, count, sizeof(Block *), compare_ids);
    Waits waits = find_waits(sorted, count);
    Cause cause = cause_of(sorted[0], &waits);
    const Warp *waiter = cause == CAUSE_ENDLESS_SPIN ? mbarrier_most_at_fault(sorted, count) : NULL;
    if (waiter) {
        cause = CAUSE_PHASE_NEVER_ENDS;
        put_first(&waits, waiter);
    }
    uint64_t key = hash_mix(site_key(waits.at->op->site), cause);
    if (channel_is_new(key, 1)) {
        Finding *finding = describe(cause, sorted[0], &waits);
        barriers_describe(sorted[0], finding);
        if (waiter)
            mbarrier_describe_wait(waiter, finding);
        channel_send(key, finding);
        run->deadlock_key = key;
        run->deadlocked_block = sorted[0]->id;
    }
    free(sorted);
}

void deadlock_report_stuck(CpuRun *run)
{
    run->state = LAUNCH_FINISHED;
    deadlock_report(run, run->workers->blocks, arrlenu(run->workers->blocks));
}
