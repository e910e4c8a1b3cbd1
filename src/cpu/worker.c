// One host thread's part in a launch. It runs one block at a time, and starts more beside it only
// when those that it has seem to wait for others.
#include "cpu/block.h"
#include "cpu/deadlock.h"
#include "finding/channel.h"

#include <time.h>

enum {
    LARGEST_BATCH = 64,
    ROUNDS_BEFORE_MORE = 64, // a block may wait in a way that looks like work
    MOST_UNPOLLED = 64,      // blocks at once, where a wait for another would be a race
};
#define SECONDS_BETWEEN_NOTICES 0.3

// --- Starting blocks

// Neighbouring blocks touch the same pages, so a worker takes a run of them where it may.
static bool take_blocks(Worker *worker)
{
    CpuRun *run = worker->run;
    uint64_t taken = atomic_load_explicit(&run->next_block, memory_order_relaxed);
    if (taken >= run->block_count)
        return false;
    uint64_t batch = 1;
    if (!run->kernel->polls && run->worker_count > 1)
        batch += MIN((run->block_count - taken) / (4ULL * run->worker_count), LARGEST_BATCH - 1);
    taken = atomic_fetch_add(&run->next_block, batch);
    worker->next = MIN(taken, run->block_count);
    worker->end = MIN(worker->next + batch, run->block_count);
    return worker->next < worker->end;
}

static bool claim_room(Worker *worker)
{
    CpuRun *run = worker->run;
    if (!run->kernel->polls)
        return arrlen(worker->blocks) < MOST_UNPOLLED;
    uint64_t resident = run->resident;
    while (resident < run->launch->resident_blocks)
        if (atomic_compare_exchange_weak(&run->resident, &resident, resident + 1))
            return true;
    return false;
}

static void give_up_room(CpuRun *run)
{
    if (run->kernel->polls)
        run->resident--;
}

static bool start_block(Worker *worker)
{
    if (!claim_room(worker))
        return false;
    if (worker->next == worker->end && !take_blocks(worker)) {
        give_up_room(worker->run);
        return false;
    }
    Block *block = arrlen(worker->spare) ? arrpop(worker->spare) : block_new(worker);
    block_start(block, (uint32_t)worker->next++);
    arrput(worker->blocks, block);
    return true;
}

static bool double_blocks(Worker *worker)
{
    ptrdiff_t before = arrlen(worker->blocks);
    while (start_block(worker) && arrlen(worker->blocks) < 2 * before)
        ;
    return arrlen(worker->blocks) > before;
}

// What its blocks wait for is likely to be at hand in another worker, so it does not run far ahead.
static bool is_ahead(const Worker *worker)
{
    const CpuRun *run = worker->run;
    for (const Worker *other = run->workers; other < run->workers + run->worker_count; other++) {
        uint32_t blocks = other->busy_with;
        if (other->is_working && blocks && arrlenu(worker->blocks) > 2ULL * blocks)
            return true;
    }
    return false;
}

// --- Running them

static void give_notice(Worker *worker, const Block *block)
{
    CpuRun *run = worker->run;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec, due = run->next_notice;
    bool is_interrupted = channel_tally()->interrupted;
    if (now < due && !is_interrupted)
        return;

    pthread_mutex_lock(&run->lock);
    run->next_notice = now + SECONDS_BETWEEN_NOTICES;
    if (due > 0 || is_interrupted) {
        channel_set_running(deadlock_position(block));
        run->has_given_notice = true;
    }
    pthread_mutex_unlock(&run->lock);
    if (is_interrupted)
        run_stop(run, LAUNCH_ABANDONED);
}

static void retire(Worker *worker, Block *block)
{
    arrput(worker->spare, block);
    give_up_room(worker->run);
    count_one(&worker->finished);
    count_one(&worker->changes);
}

static void run_slice(Worker *worker, Block *block)
{
    enum { BLOCKS_BETWEEN_NOTICES = 64 };
    if (block->state == BLOCK_BUSY && worker->finished % BLOCKS_BETWEEN_NOTICES == 0)
        give_notice(worker, block);
    block_run(block);
    if (block->state != BLOCK_DONE)
        give_notice(worker, block);
    if (block->state == BLOCK_STUCK && !block->listens)
        deadlock_report(worker->run, &block, 1);
    if (worker->run->worker_count == 1)
        run_consider_helpers(worker->run);
}

// Gives each block a slice, and returns the state of the liveliest. `generation` is the one at
// which all were found stuck, if they were.
static BlockState run_blocks(Worker *worker, uint64_t *generation)
{
    BlockState liveliest = BLOCK_STUCK;
    size_t kept = 0;
    *generation = 0;
    FOR_EACH (slot, worker->blocks) {
        Block *block = *slot;
        bool sleeps = block->state == BLOCK_STUCK &&
                      block->repetition.generation == run_generation(worker->run);
        if (!sleeps && run_goes_on(worker->run))
            run_slice(worker, block);
        if (block->state == BLOCK_DONE) {
            retire(worker, block);
            liveliest = BLOCK_BUSY;
            continue;
        }
        *generation = kept ? MIN(*generation, block->repetition.generation)
                           : block->repetition.generation;
        liveliest = MIN(liveliest, block->state);
        worker->blocks[kept++] = block;
    }
    arrsetlen(worker->blocks, kept);
    return liveliest;
}

static void note_stuck(Worker *worker, uint64_t generation)
{
    CpuRun *run = worker->run;
    worker->stuck_at = generation;
    bool are_all_stuck = true;
    for (uint32_t i = 0; i < run->worker_count; i++)
        are_all_stuck &= !run->workers[i].is_working || run->workers[i].stuck_at == generation;
    if (are_all_stuck && run_generation(run) == generation)
        run_stop(run, LAUNCH_STUCK);
}

static void await_others(Worker *worker, BlockState state, uint64_t generation)
{
    bool holds_back = is_ahead(worker);
    if (!holds_back && double_blocks(worker))
        return;
    if (!holds_back && state == BLOCK_STUCK)
        note_stuck(worker, generation);
    sched_yield();
}

void worker_work(Worker *worker)
{
    CpuRun *run = worker->run;
    worker->stuck_at = UINT64_MAX;
    worker->is_working = true;
    for (uint32_t rounds = 0; run_goes_on(run) && (arrlen(worker->blocks) || start_block(worker));) {
        uint64_t generation = 0, finished = worker->finished;
        BlockState state = run_blocks(worker, &generation);
        rounds = worker->finished == finished ? rounds + 1 : 0;
        bool may_wait = run->kernel->polls && rounds % ROUNDS_BEFORE_MORE == ROUNDS_BEFORE_MORE - 1;
        if (run->kernel->polls)
            worker->busy_with = state == BLOCK_BUSY ? MAX(arrlen(worker->blocks), 1) : 0;
        if (state != BLOCK_BUSY)
            await_others(worker, state, generation);
        else if (may_wait)
            double_blocks(worker);
    }
    worker->is_working = false;
}
