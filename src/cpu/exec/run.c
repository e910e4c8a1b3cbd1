// A launch from beginning to end. It starts on the calling thread alone: most launches finish
// before a helper thread could wake, and the first findings are then the same in every run.
#include "cpu/exec/run.h"

#include "cpu/check/deadlock.h"
#include "cpu/check/evidence.h"
#include "cpu/check/sums.h"
#include "cpu/exec/block.h"
#include "cpu/exec/helpers.h"
#include "cpu/exec/observe.h"
#include "cpu/exec/schedule.h"
#include "cpu/isa/builtin.h"
#include "cpu/memory/coalesced.h"
#include "cpu/profile/profile.h"
#include "cpu/repair/repair.h"
#include "cpu/replay/prove.h"
#include "cpu/replay/reorder.h"
#include "finding/channel.h"
#include "finding/progress.h"
#include "model/pool.h"

#include <xmmintrin.h>

enum {
    EFFORT_ALONE = 50000,
    EFFORT_ALONE_AFTER_FINDING = 100 * EFFORT_ALONE,
};

const KernelTraits *cpu_kernel_traits(const PtxProgram *program, const PtxFunction *kernel)
{
    return &kernel_get(program, kernel)->traits;
}

// --- Workers

static void help(void *run, uint32_t number)
{
    worker_work(&((CpuRun *)run)->workers[number]);
}

// Blocks that wait for each other have all started by now, so each helper gets its share of those.
static void share_blocks(CpuRun *run, Worker *helper, uint32_t workers_left)
{
    Worker *first = run->workers;
    size_t cluster = run->timeline.cluster_blocks,
           kept =
               arrlenu(first->blocks) - arrlenu(first->blocks) / cluster / workers_left * cluster;
    for (size_t i = kept; i < arrlenu(first->blocks); i++) {
        first->blocks[i]->worker = helper;
        arrput(helper->blocks, first->blocks[i]);
    }
    arrsetlen(first->blocks, kept);
    helper->stuck_at = UINT64_MAX;
    helper->is_working = helper->blocks;
    helper->busy_with = (uint32_t)arrlen(helper->blocks);
}

void run_consider_helpers(CpuRun *run)
{
    uint64_t taken = run->next_block, unstarted = run->block_count - MIN(taken, run->block_count),
             running = arrlenu(run->workers->blocks) / run->timeline.cluster_blocks;
    uint32_t count = (uint32_t)MIN(helpers_available() - 1, unstarted + MAX(running, 1) - 1);
    if (!count || run->schedule || run->observer ||
        run->workers->effort < (run->has_findings ? EFFORT_ALONE_AFTER_FINDING : EFFORT_ALONE))
        return;
    count = helpers_reserve(count);
    for (uint32_t i = count; i > 0; i--) {
        run->workers[i] = (Worker){.run = run};
        share_blocks(run, &run->workers[i], i + 1);
    }
    run->worker_count += count;
    run->has_had_helpers = true;
    helpers_start(count, help, run);
}

static void adopt_blocks(Worker *heir, Block ***to, Block **from)
{
    FOR_EACH (block, from) {
        (*block)->worker = heir;
        arrput(*to, *block);
    }
    arrfree(from);
}

// Stops the helpers, and moves their blocks and results to the first worker.
static void dismiss_helpers(CpuRun *run)
{
    if (run->worker_count > 1)
        helpers_finish();
    Worker *first = run->workers;
    for (Worker *worker = first + 1; worker < first + run->worker_count; worker++) {
        evidence_flush(worker);
        adopt_blocks(first, &first->blocks, worker->blocks);
        adopt_blocks(first, &first->spare, worker->spare);
        FOR_EACH (page, worker->pages)
            arrput(first->pages, *page);
        arrfree(worker->pages);
        packing_forget(worker);
        warp_free_scratch(worker->scratch);
        first->changes += worker->changes;
        first->finished += worker->finished;
        clock_absorb(&first->released, worker->released);
        first->effort += worker->effort;
        first->has_signalled |= worker->has_signalled;
    }
    evidence_flush(first);
    run->worker_count = 1;
}

// --- The launch

CpuRun *run_new(const Launch *launch, const Kernel *kernel)
{
    CpuRun *run = pool_take(sizeof(CpuRun));
    run->launch = launch;
    run->kernel = kernel;
    run->block_count = dim3_volume(launch->grid);
    run->workers = aligned_alloc(_Alignof(Worker), helpers_available() * sizeof(Worker));
    run->workers[0] = (Worker){.run = run};
    run->worker_count = 1;
    pthread_mutex_init(&run->lock, NULL);

    timeline_init(&run->timeline);
    run->timeline.has_clocks = run->kernel->has_clocks;
    run->timeline.has_partial_order = run->kernel->has_partial_order;
    run->timeline.has_block_atomics = run->kernel->has_block_atomics;
    run->timeline.is_device_wide = !kernel->has_narrow_scopes && !kernel->has_weak_order;
    run->timeline.has_weak_order = run->kernel->has_weak_order;
    run->timeline.cluster_blocks = launch_cluster_blocks(launch);
    pages_begin(run);
    return run;
}

static void free_blocks(Block **blocks)
{
    FOR_EACH (block, blocks)
        block_free(*block);
    arrfree(blocks);
}

void run_delete(CpuRun *run)
{
    packing_forget(run->workers);
    pages_free(run);
    free_blocks(run->workers->blocks);
    free_blocks(run->workers->spare);
    warp_free_scratch(run->workers->scratch);
    clock_clear(&run->workers->released);
    builtin_release_freed(run);
    timeline_release(&run->timeline);
    schedule_free(run->schedule);
    arrfree(run->candidates);
    arrfree(run->suspects);
    arrfree(run->retried);
    arrfree(run->profile_requests);
    free(run->workers);
    pool_give_back(run, sizeof(CpuRun));
}

CpuRun *cpu_begin(const Launch *launch)
{
    cpu_flush_output();
    CpuRun *run = run_new(launch, kernel_get(launch->program, launch->kernel));
    run->sums = sums_begin(run);
    prove_choose_retries(run);
    const Settings *settings = &channel_tally()->settings;
    if (settings->is_shuffled)
        run->schedule = schedule_new(run, ORDER_SHUFFLED,
                                     hash_mix(hash_mix(settings->seed, 1), launch->number));
    return run;
}

void cpu_hold_time(CpuRun *run, bool is_held)
{
    run->is_time_held = is_held;
}

bool run_may_be_freed(const Worker *worker)
{
    FOR_EACH (block, worker->blocks)
        if (worker->run->kernel->polls && (*block)->awaits & AWAITS_STRONGLY)
            return true;
    return false;
}

LaunchState cpu_advance(CpuRun *run)
{
    unsigned float_control = _mm_getcsr(); // the program may have set its own
    _mm_setcsr(DEFAULT_FLOAT_CONTROL);
    run->state = LAUNCH_FINISHED;
    bool has_skipped_in_vain = run->skipped_time && run->skipped_at == run_generation(run);
    count_one(&run->workers->changes); // memory may have changed while it was suspended
    run->last_start = run_generation(run);
    run->skipped_at += has_skipped_in_vain;
    run->advances++;
    double started = run->kernel->reads_flags ? seconds_on(CLOCK_PROCESS_CPUTIME_ID) : 0;

    if (run->schedule)
        schedule_take_over(run);
    observe_take_over(run);
    pages_set_present(run, true);
    coalesced_forget(run->workers);
    do { // a helper may not have woken in time for its blocks
        worker_work(run->workers);
        dismiss_helpers(run);
    } while (run_goes_on(run) && arrlen(run->workers->blocks));
    pages_set_present(run, false);
    observe_hand_back(run);
    if (run->schedule)
        schedule_hand_back(run);

    if (run->state == LAUNCH_STUCK && !run->is_paused && !run_may_be_freed(run->workers))
        deadlock_report_stuck(run);
    if (run->has_shown_progress)
        progress_clear();
    if (run->has_shown_progress && !channel_tally()->interrupted)
        channel_set_running(NULL);
    if (run->has_new_hand_overs && run->state == LAUNCH_FINISHED)
        reorder_launch(run, seconds_on(CLOCK_PROCESS_CPUTIME_ID) - started);
    if (run->state != LAUNCH_STUCK && (run->profile_requests || run->candidates))
        profile_launch(run);
    if (run->candidates && run->state != LAUNCH_STUCK && run->state != LAUNCH_ABANDONED)
        prove_candidates(run);
    if ((run->suspects && run->state == LAUNCH_FINISHED) || run->has_deadlocked)
        repair_suspects(run);
    _mm_setcsr(float_control);
    return run->state;
}

void cpu_give_up(CpuRun *run)
{
    if (run->state != LAUNCH_STUCK)
        return;
    unsigned float_control = _mm_getcsr();
    _mm_setcsr(DEFAULT_FLOAT_CONTROL);
    deadlock_report_stuck(run);
    repair_suspects(run);
    _mm_setcsr(float_control);
}

bool cpu_has_moved(const CpuRun *run)
{
    return run_generation(run) != run->last_start;
}

LaunchOutcome cpu_end(CpuRun *run)
{
    if (run->sums)
        sums_end(run);
    LaunchOutcome outcome = cpu_outcome_so_far(run);
    run_delete(run);
    return outcome;
}
