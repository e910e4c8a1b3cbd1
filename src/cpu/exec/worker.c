// One host thread's part in a launch. It runs one thread block at a time, and interleaves more only
// when its blocks seem to wait for other blocks.
#include "cpu/check/deadlock.h"
#include "cpu/exec/block.h"
#include "cpu/exec/schedule.h"
#include "cpu/memory/packing.h"
#include "cpu/replay/replay.h"
#include "finding/channel.h"
#include "finding/progress.h"

enum {
    LARGEST_BATCH = 64,
    QUIET_ROUNDS = 3,
    ROUNDS_BEFORE_MORE = 64, // a block may wait in a way that looks like work
    MOST_UNPOLLED = 64,      // blocks at once, in a kernel that polls no flag
};
#define SECONDS_BETWEEN_NOTICES 0.3

// --- Starting blocks

// Where threads mostly take turns at the same pages, fewer of them are faster.
static bool is_in_the_way(Worker *worker)
{
    enum { CYCLES_TO_JUDGE = 1 << 20 };
    uint64_t now = __rdtsc(), cycles = now - worker->judged_at;
    if (worker->judged_at && cycles < CYCLES_TO_JUDGE)
        return false;
    bool is_so = 2 * worker->contested_cycles > cycles && worker != worker->run->workers;
    worker->judged_at = is_so ? worker->judged_at : now;
    worker->contested_cycles = is_so ? UINT64_MAX / 2 : 0;
    return is_so;
}

// Neighboring blocks touch the same pages, so a worker takes a batch of them where it can.
static bool take_blocks(Worker *worker)
{
    CpuRun *run = worker->run;
    uint64_t taken = atomic_load_explicit(&run->next_block, memory_order_relaxed);
    if (taken >= run->block_count || (run->worker_count > 1 && is_in_the_way(worker)))
        return false;
    uint64_t cluster = run->timeline.cluster_blocks, batch = cluster;
    if (!run->kernel->polls && run->worker_count > 1)
        batch += MIN((run->block_count - taken) / (4ULL * run->worker_count), LARGEST_BATCH - 1) /
                 cluster * cluster;
    taken = atomic_fetch_add(&run->next_block, batch);
    worker->next = MIN(taken, run->block_count);
    worker->end = MIN(worker->next + batch, run->block_count);
    return worker->next < worker->end;
}

static bool claim_residency(Worker *worker)
{
    CpuRun *run = worker->run;
    if (!run->kernel->polls)
        return arrlen(worker->blocks) < MOST_UNPOLLED;
    uint64_t resident = run->resident, cluster = run->timeline.cluster_blocks;
    while (resident + cluster <= MAX(run->launch->resident_blocks, cluster))
        if (atomic_compare_exchange_weak(&run->resident, &resident, resident + cluster))
            return true;
    return false;
}

static void release_residency(CpuRun *run, uint32_t blocks)
{
    if (run->kernel->polls)
        run->resident -= blocks;
}

static bool start_cluster(Worker *worker)
{
    if (!claim_residency(worker))
        return false;
    if (worker->next == worker->end && !take_blocks(worker)) {
        release_residency(worker->run, worker->run->timeline.cluster_blocks);
        return false;
    }
    Cluster *cluster = NULL;
    for (uint32_t i = 0; i < worker->run->timeline.cluster_blocks; i++) {
        Block *block = arrlen(worker->spare) ? arrpop(worker->spare) : block_new(worker);
        if (worker->run->schedule)
            schedule_start_block(block, worker->next++);
        else
            block_start(block, (uint32_t)worker->next++);
        cluster = cluster ?: block->cluster;
        cluster_join(cluster, block);
        arrput(worker->blocks, block);
    }
    return true;
}

// True if it started any.
static bool start_blocks(Worker *worker, size_t total)
{
    size_t before = arrlenu(worker->blocks);
    while (arrlenu(worker->blocks) < total && start_cluster(worker))
        ;
    return arrlenu(worker->blocks) > before;
}

// The block count of the least loaded worker that is making progress, or 0 if none is.
static size_t lightest_load(const CpuRun *run)
{
    size_t lightest = 0;
    for (const Worker *worker = run->workers; worker < run->workers + run->worker_count; worker++) {
        size_t blocks = worker->is_working ? worker->busy_with : 0;
        lightest = blocks && (!lightest || blocks < lightest) ? blocks : lightest;
    }
    return lightest;
}

// --- Running them

static void show_progress(Worker *worker, const Block *block)
{
    CpuRun *run = worker->run;
    double now = seconds_on(CLOCK_MONOTONIC_COARSE), due = run->next_notice;
    bool is_interrupted = channel_tally()->interrupted;
    if (now < due && !is_interrupted)
        return;

    pthread_mutex_lock(&run->lock);
    run->next_notice = now + SECONDS_BETWEEN_NOTICES;
    if (run->replay) {
        replay_check_deadline(run->replay);
    } else if (due > 0 || is_interrupted) {
        channel_set_running(deadlock_position(block));
        run->has_shown_progress = true;
        progress_show(run->launch->kernel->name, now - run->started, run_blocks_finished(run),
                      run->block_count);
    } else {
        run->started = now;
    }
    pthread_mutex_unlock(&run->lock);
    if (is_interrupted)
        run_stop(run, LAUNCH_ABANDONED);
}

static void retire(Worker *worker, Block *block)
{
    arrput(worker->spare, block);
    release_residency(worker->run, 1);
    count_one(&worker->finished);
    count_one(&worker->changes);
}

static void run_slice(Worker *worker, Block *block)
{
    if (block->state == BLOCK_BUSY)
        show_progress(worker, block);
    block_run(block);
    if (worker->packing)
        packing_trim(worker);
    if (block->state != BLOCK_DONE)
        show_progress(worker, block);
    if (block->state == BLOCK_STUCK && cluster_is_stuck(block))
        deadlock_report(worker->run, block->cluster->blocks, worker->run->timeline.cluster_blocks);
}

// Gives each block a time slice, and returns the most active state among them. If all are stuck,
// `generation` is the earliest at which one was found so.
static BlockState run_blocks(Worker *worker, uint64_t *generation)
{
    BlockState liveliest = BLOCK_STUCK;
    size_t kept = 0;
    *generation = UINT64_MAX;
    FOR_EACH (slot, worker->blocks) {
        Block *block = *slot;
        bool sleeps = block->state == BLOCK_STUCK &&
                      block->repetition.generation == run_generation(worker->run);
        if (!sleeps && block->state != BLOCK_DONE && run_goes_on(worker->run))
            run_slice(worker, block);
    }
    FOR_EACH (slot, worker->blocks) {
        Block *block = *slot;
        if (cluster_is_done(block)) {
            retire(worker, block);
            liveliest = BLOCK_BUSY;
            continue;
        }
        if (block->state != BLOCK_DONE)
            *generation = MIN(*generation, block->repetition.generation);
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
    if (are_all_stuck && run_generation(run) == generation && !timer_skip_ahead(worker, generation))
        run_stop(run, LAUNCH_STUCK);
}

// A worker that is making progress will probably end the wait, so this one starts only as many
// blocks as that one has. If nothing changes for a while, the wait must be for unstarted blocks.
static void await_others(Worker *worker, BlockState state, uint64_t stuck_at)
{
    uint64_t generation = run_generation(worker->run);
    worker->quiet_rounds = generation == worker->last_generation ? worker->quiet_rounds + 1 : 0;
    worker->last_generation = generation;
    size_t load = lightest_load(worker->run);
    bool is_quiet = !load && worker->quiet_rounds >= QUIET_ROUNDS;
    bool is_overdue = !load && ++worker->rounds % ROUNDS_BEFORE_MORE == 0;
    if (start_blocks(worker, is_quiet || is_overdue ? 2 * arrlenu(worker->blocks) : load))
        return;
    if (is_quiet && state == BLOCK_STUCK)
        note_stuck(worker, stuck_at);
    if (worker->run->worker_count > 1)
        sched_yield();
}

void worker_work(Worker *worker)
{
    CpuRun *run = worker->run;
    worker->stuck_at = UINT64_MAX;
    worker->is_working = true;
    while (run_goes_on(run) && (arrlen(worker->blocks) || start_cluster(worker))) {
        if (run->schedule) {
            start_blocks(worker, schedule_width(run->schedule));
            schedule_arrange(run->schedule, worker->blocks);
        }
        uint64_t generation = 0, finished = worker->finished;
        BlockState state = run_blocks(worker, &generation);
        if (run->worker_count == 1 && run_goes_on(run))
            run_consider_helpers(run);
        if (run->kernel->polls)
            worker->busy_with = state == BLOCK_BUSY ? MAX(arrlen(worker->blocks), 1) : 0;
        if (state != BLOCK_BUSY)
            await_others(worker, state, generation);
        else if (worker->finished != finished)
            worker->rounds = 0;
        else if (run->kernel->polls && ++worker->rounds % ROUNDS_BEFORE_MORE == 0)
            start_blocks(worker, 2 * arrlenu(worker->blocks));
    }
    worker->is_working = false;
}
