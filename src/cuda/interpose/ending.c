#include "cuda/interpose/ending.h"

#include "cuda/interpose/variant.h"
#include "finding/channel.h"
#include "finding/progress.h"
#include "runtime/hazards/guard.h"

#include <unistd.h>

#define BUSY_WAIT 0.05 // seconds

enum {
    SHORTEST_ROW = 8, // the launches before these are waited for, so a crash loses no finding there
    MOST_BACKLOG_BYTES = 16 << 20,
};

static struct {
    LaunchWork *works[MOST_SUMMARIES];
    uint32_t count;
    uint64_t bytes; // of their shadows
    uint64_t row;   // the checked launches since any other call
} backlog;

// --- Waiting

// A block begins when another is done, once the device is full.
static void show_progress(const LaunchWork *work, double seconds)
{
    const Launch *launch = &work->record->launch;
    uint64_t begun = gpu_blocks_begun(work->run),
             running = variant_resident_blocks(work->context, work->checked, launch->block,
                                               launch->dynamic_shared);
    progress_show(launch->kernel->name, seconds, begun - MIN(begun, running),
                  dim3_volume(launch->grid));
}

// False if the kernel is still running.
static bool wait_for_end(LaunchWork *work, bool is_bounded)
{
    double start = seconds_on(CLOCK_MONOTONIC), shown = 0;
    Status status = CUDA_SUCCESS;
    while ((status = UNLOCKED(REAL(cuEventQuery)(work->end))) == CUDA_ERROR_NOT_READY) {
        double waited = seconds_on(CLOCK_MONOTONIC) - start;
        if (is_bounded && waited > PATIENCE)
            return false;
        if (waited > BUSY_WAIT) {
            gpu_report_so_far(work->run);
            for (uint32_t i = 0; i < backlog.count; i++)
                gpu_report_so_far(backlog.works[i]->run);
            UNLOCKED(usleep(500));
        }
        if (waited > shown + 1)
            show_progress(work, shown = waited);
    }
    if (shown)
        progress_clear();
    work->has_ended = !status;
    return true;
}

// False if there was nothing to summarize.
static bool summarize(LaunchWork *const *works, uint32_t count, CUstream stream)
{
    SummaryArguments arguments;
    uint32_t blocks = 0;
    for (uint32_t i = 0; i < count; i++)
        blocks = MAX(blocks, gpu_plan_summary(works[i]->run, &arguments.launches[i]));
    CUfunction summary = works[0]->context->summary;
    return blocks && summary &&
           !UNLOCKED(REAL(cuLaunchKernel)(summary, blocks, count, 1, SUMMARY_THREADS, 1, 1, 0,
                                          stream, (void *[]){&arguments}, NULL));
}

static void mark_end(LaunchWork *work, CUstream stream)
{
    work->end = context_take_event(work->context);
    REAL(cuEventRecord)(work->end, stream);
}

// --- The work

static void report_loss(const LaunchWork *work, Status status)
{
    const Launch *launch = &work->record->launch;
    char *why = must_format("the device stopped it%s with %s",
                            work->later ? ", or one of the launches just after it," : "",
                            status_name(API_DRIVER, status) ?: "an error");
    channel_tally()->launches_checked--;
    gpu_leave_unchecked(launch->kernel->name, launch->call, why, WAY_OUT_CPU);
    free(why);
}

static void finish(Work *header)
{
    LaunchWork *work = (LaunchWork *)header;
    CUcontext popped = NULL;
    bool has_context = !work->context->is_gone && !REAL(cuCtxPushCurrent_v2)(work->context->handle);
    Status status =
        has_context && !work->has_ended ? REAL(cuEventSynchronize)(work->end) : CUDA_SUCCESS;
    LaunchOutcome outcome = gpu_end(work->run);
    arrput(work->context->events, work->end);
    if (has_context)
        REAL(cuCtxPopCurrent_v2)(&popped);

    bool is_lost = status && status != CUDA_ERROR_DEINITIALIZED &&
                   outcome.state == LAUNCH_FINISHED && !device_current()->fault;
    if (is_lost) {
        report_loss(work, status);
        outcome.state = LAUNCH_TRAPPED;
    }
    launching_conclude(header, work->record, outcome);
    if (!is_lost)
        launching_count_end();
    fetch_release_record(work->record);
}

static bool run(Work *header)
{
    LaunchWork *work = (LaunchWork *)header;
    if (interposer_is_in_callback())
        return false;
    if (!work->has_ended && !work->context->is_gone &&
        REAL(cuEventQuery)(work->end) == CUDA_ERROR_NOT_READY) {
        gpu_report_so_far(work->run);
        return false;
    }
    finish(header);
    return true;
}

static const WorkType launch_type = {.run = run, .give_up = finish, .touches_memory = true};

static LaunchWork *lasting_copy(const LaunchWork *work)
{
    work->record->references++;
    return must_copy(work, sizeof *work);
}

void ending_await(LaunchWork *work, Stream *stream, CUstream real, bool is_bounded)
{
    channel_tally()->launches_checked++;
    summarize(&work, 1, real);
    mark_end(work, real);
    if (!wait_for_end(work, is_bounded))
        interposer_stop_guarding_managed();
    guard_resume();
    queue_submit(stream, &lasting_copy(work)->work, &launch_type);
}

// --- The backlog

// The lock is held throughout, so that no other thread's work gets ahead.
static void clear_backlog(void)
{
    uint32_t count = backlog.count;
    if (!count)
        return;
    call_lock();
    RealContext *context = backlog.works[0]->context;
    for (uint32_t i = 0; i < count; i++) {
        backlog.works[i]->later = count - 1 - i;
        wait_for_end(backlog.works[i], false);
    }
    CUcontext popped = NULL;
    if (!REAL(cuCtxPushCurrent_v2)(context->handle)) {
        if (summarize(backlog.works, count, context->stream))
            REAL(cuStreamSynchronize)(context->stream);
        REAL(cuCtxPopCurrent_v2)(&popped);
    }
    backlog.bytes = backlog.count = 0;
    channel_tally()->launches_queued -= count;
    channel_tally()->launches_checked += count;
    for (uint32_t i = 0; i < count; i++)
        queue_submit(backlog.works[i]->work.stream, &backlog.works[i]->work, &launch_type);
    call_unlock();
}

void ending_catch_up(void)
{
    clear_backlog();
    backlog.row = 0;
}

// A script asks for reports between its calls, and each of its launches takes longer than the wait.
static bool is_in_quiet_row(void)
{
    return backlog.row >= SHORTEST_ROW && interposer_is_in_launch_call() && queue_is_idle() &&
           !host_stack_has_script() && !channel_tally()->settings.stop_after &&
           !interposer_has_captures() && !guard_stops_device();
}

bool ending_may_be_put_off(const LaunchWork *work, const Rewritten *kernel, bool may_wait)
{
    bool may = !may_wait && is_in_quiet_row() &&
               gpu_leaves_nothing_behind(&work->context->device, kernel, &work->record->launch);
    if (!may || (backlog.count && backlog.works[0]->context != work->context))
        clear_backlog();
    backlog.row++;
    return may;
}

void ending_put_off(LaunchWork *work, Stream *stream, CUstream real)
{
    mark_end(work, real);
    channel_tally()->launches_queued++; // in case the process ends with no exit handlers
    work->work.stream = stream;
    backlog.works[backlog.count++] = lasting_copy(work);
    backlog.bytes += gpu_shadow_bytes(work->run);
    if (backlog.count == MOST_SUMMARIES || backlog.bytes > MOST_BACKLOG_BYTES)
        clear_backlog();
}
