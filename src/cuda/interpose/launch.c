// Launches the rewritten kernel in place of the program's and waits for it, so that work is done
// when it is issued, as on the CPU. Only a launch that may be waiting for the host is left running.

#include "cuda/interpose/code.h"
#include "cuda/interpose/variant.h"
#include "cuda/libraries/binding.h"
#include "finding/channel.h"
#include "finding/progress.h"
#include "model/static_checks.h"
#include "runtime/hazards/guard.h"
#include "runtime/host/writes.h"
#include "runtime/memory.h"
#include "runtime/tensors/operator.h"

#include <unistd.h>

#define PATIENCE 0.1      // seconds, for work that may be blocked
#define LONG_PATIENCE 5.0 // before a kernel is left unchecked because earlier work goes on
#define BUSY_WAIT 0.05

typedef struct {
    Work work;
    RealContext *context;
    LaunchRecord *record;
    GpuRun *run;
    CUfunction checked;
    CUevent end;
    bool has_ended; // and did so with no error
} LaunchWork;

static bool may_be_blocked, has_unknown_memory;

void interposer_expect_blocking(void)
{
    may_be_blocked = true;
    interposer_stop_guarding_managed();
}

void interposer_expect_unknown_memory(void)
{
    has_unknown_memory = true;
}

// --- Waiting

static void wait_until_idle(double patience)
{
    for (double start = seconds_on(CLOCK_MONOTONIC);
         queue_has_device_work() && seconds_on(CLOCK_MONOTONIC) - start < patience; queue_retry())
        UNLOCKED(usleep(100));
}

bool interposer_wait_for_stream(CUstream handle)
{
    double start = seconds_on(CLOCK_MONOTONIC),
           patience = may_be_blocked ? PATIENCE : LONG_PATIENCE;
    while (UNLOCKED(REAL(cuStreamQuery)(interposer_real_stream(handle))) ||
           !queue_is_clear(interposer_stream(handle))) {
        if (seconds_on(CLOCK_MONOTONIC) - start > patience)
            return false;
        UNLOCKED(usleep(100));
        queue_retry();
    }
    return true;
}

static uint64_t resident_blocks(const RealContext *context, CUfunction function, Dim3 block,
                                uint64_t dynamic_shared)
{
    int blocks = 0;
    REAL(cuOccupancyMaxActiveBlocksPerMultiprocessor)
    (&blocks, function, (int)dim3_volume(block), dynamic_shared);
    return (uint64_t)blocks * context_attribute(context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

// A block begins when another is done, once the device is full.
static void show_progress(const LaunchWork *work, double seconds)
{
    const Launch *launch = &work->record->launch;
    uint64_t begun = gpu_blocks_begun(work->run),
             running = resident_blocks(work->context, work->checked, launch->block,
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

// --- The work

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

    const Launch *launch = &work->record->launch;
    bool is_lost = status && status != CUDA_ERROR_DEINITIALIZED &&
                   outcome.state == LAUNCH_FINISHED && !device_current()->fault;
    if (is_lost) {
        char *why = must_format("the device stopped it with %s",
                                status_name(API_DRIVER, status) ?: "an error");
        channel_tally()->launches_checked--;
        gpu_leave_unchecked(launch->kernel->name, launch->call, why, WAY_OUT_CPU);
        outcome.state = LAUNCH_TRAPPED;
        free(why);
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

// --- Launching

// An unchecked kernel may write anywhere, through pointers in memory. What an operator of PyTorch
// writes is known.
static Status run_unchecked(CUstream stream)
{
    if (guard_stops_device())
        interposer_assume_synced();
    Status status = forward();
    if (!operator_is_running())
        memory_excuse_all(EXEMPT_UNSEEN_WRITES);
    if (!status && interposer_stream(stream))
        stream_advance(interposer_stream(stream));
    return status;
}

static Status run_library_kernel(CUstream stream)
{
    channel_tally()->launches_in_libraries++;
    return run_unchecked(stream);
}

static Status leave_unchecked(const Function *function, const char *obstacle, WayOut way_out,
                              CUstream stream)
{
    const char *file = function->kernel ? function->kernel->site->file : NULL;
    if (file && library_is_installed(file))
        return run_library_kernel(stream);
    gpu_leave_unchecked(function->name, call_site(), obstacle, way_out);
    return run_unchecked(stream);
}

static LaunchLimits limits_for(const RealContext *context, CUfunction original,
                               const LaunchRequest *request)
{
    return (LaunchLimits){
        .threads = variant_attribute(original, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .dynamic_shared =
            variant_attribute(original, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .dynamic_shared_by_opting_in =
            context_attribute(context, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
            variant_attribute(original, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .cluster_blocks =
            variant_attribute(original, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
                ? DEVICE_MAX_CLUSTER
                : DEVICE_PORTABLE_CLUSTER,
        .resident_blocks = request->cooperative ? resident_blocks(context, original, request->block,
                                                                  request->dynamic_shared)
                                                : 0,
    };
}

// Finds or creates the allocation of each pointer argument. True if any is host-visible.
static bool adopt_arguments(const Launch *launch)
{
    bool is_shared_with_host = false;
    for (uint64_t at = 0, word = 0; at + sizeof word <= launch->kernel->parameter_bytes;
         at += sizeof word) {
        memcpy(&word, launch->arguments + at, sizeof word);
        const Allocation *allocation = interposer_memory_at(word);
        is_shared_with_host |= allocation && allocation->host_visible;
    }
    return is_shared_with_host;
}

// The rewritten kernel declares no cluster size of its own. Returns an stb_ds array.
static CUlaunchAttribute *attributes_for(const LaunchRequest *request, Dim3 cluster)
{
    CUlaunchAttribute *attributes = NULL;
    for (unsigned i = 0; i < request->attribute_count; i++)
        if (request->attributes[i].id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            arrput(attributes, request->attributes[i]);
    if (cluster.x)
        arrput(attributes,
               ((CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                    .value.clusterDim = {cluster.x, cluster.y, cluster.z}}));
    return attributes;
}

static Status start(const LaunchWork *work, const LaunchRequest *request, const Rewritten *kernel,
                    CUstream stream)
{
    size_t bytes = rewritten_argument_bytes(kernel);
    uint8_t *arguments = must_allocate(bytes);
    gpu_pack_arguments(work->run, arguments);
    void **pointers = NULL;
    FOR_EACH (parameter, request->function->kernel->parameters)
        arrput(pointers, arguments + (*parameter)->offset);
    arrput(pointers, arguments + bytes - rewritten_own_bytes(kernel));
    Dim3 grid = work->record->launch.grid, block = request->block;
    CUlaunchAttribute *attributes = attributes_for(request, work->record->launch.cluster);
    CUlaunchConfig config = {grid.x,
                             grid.y,
                             grid.z,
                             block.x,
                             block.y,
                             block.z,
                             (unsigned)request->dynamic_shared,
                             stream,
                             attributes,
                             (unsigned)arrlen(attributes)};
    Status status = context_finish_preparing(work->context)
                        ?: UNLOCKED(REAL(cuLaunchKernelEx)(&config, work->checked, pointers, NULL));
    arrfree(attributes);
    arrfree(pointers);
    free(arguments);
    return status;
}

static void mark_end(LaunchWork *work, CUstream stream)
{
    RealContext *context = work->context;
    SummaryArguments arguments;
    uint32_t blocks = gpu_plan_summary(work->run, &arguments);
    if (blocks && context->summary)
        UNLOCKED(REAL(cuLaunchKernel)(context->summary, blocks, 1, 1, SUMMARY_THREADS, 1, 1, 0,
                                      stream, (void *[]){&arguments}, NULL));
    if (arrlen(context->events))
        work->end = arrpop(context->events);
    else
        REAL(cuEventCreate)(&work->end, CU_EVENT_DISABLE_TIMING);
    REAL(cuEventRecord)(work->end, stream);
}

static const Rewritten *rewritten(FoundKernel found, const RealContext *context)
{
    return rewrite(found.function->program, found.function->kernel,
                   (RewriteOptions){context->target, context->stack_limit, found.is_tiled});
}

static Status run_checked(LaunchWork *work, const LaunchRequest *request, FoundKernel found,
                          CUstream stream)
{
    static const WorkType type = {.run = run, .give_up = finish, .touches_memory = true};
    const Launch *launch = &work->record->launch;
    const Rewritten *kernel = rewritten(found, work->context);
    bool is_shared_with_host = adopt_arguments(launch);
    Variant variant = {work->context, kernel, found.original, launch};

    // Loading may wait for the kernels that are running, and those may be waiting for this one.
    if (queue_has_device_work())
        wait_until_idle(variant_is_loaded(variant) ? PATIENCE : LONG_PATIENCE);
    const char *obstacle = "work that came before it does not end, so it cannot be loaded";
    work->checked = !queue_has_device_work() || variant_is_loaded(variant)
                        ? variant_load(variant, &obstacle)
                        : NULL;
    if (!work->checked)
        return leave_unchecked(found.function, obstacle, WAY_OUT_CPU, stream);

    has_unknown_memory |= kernel->analysis.allocates;
    bool may_wait =
        kernel->analysis.polls && (stream_are_several() || is_shared_with_host || kernel->roots);
    if (may_wait || may_be_blocked)
        host_writes_assume_all();
    host_writes_notice_all();
    work->work.signals = launch->traits->signals;
    work->run =
        gpu_begin(&work->context->device, kernel, launch,
                  (GpuOptions){stream_are_several(), queue_has_device_work(), has_unknown_memory});
    guard_suspend();
    Status status = start(work, request, kernel, interposer_real_stream(stream));
    if (status) {
        guard_resume();
        launching_conclude(&work->work, work->record, gpu_end(work->run));
        work->run = NULL;
        return leave_unchecked(found.function, status_description(API_DRIVER, status), WAY_OUT_CPU,
                               stream);
    }

    channel_tally()->launches_checked++;
    report_redundant_threads(launch);
    report_literal_formats(launch);
    mark_end(work, interposer_real_stream(stream));
    if (!wait_for_end(work, may_wait || may_be_blocked || queue_has_device_work()))
        interposer_stop_guarding_managed();
    guard_resume();
    LaunchWork *queued = must_copy(work, sizeof *work);
    queued->record->references++;
    queue_submit(request->stream, &queued->work, &type);
    return CUDA_SUCCESS;
}

static const char *obstacle_to(FoundKernel found, const RealContext *context)
{
    if (!found.function->kernel)
        return "it has no PTX, only machine code";
    return rewritten(found, context)->obstacle;
}

// The driver uses the stream's context for a kernel that is not bound to a context.
static Status run_without_context(CUstream stream)
{
    Status status = run_unchecked(stream);
    if (!status)
        gpu_leave_unchecked(NULL, call_site(), "its thread has no current context", WAY_OUT_CPU);
    return status;
}

// CUB's host code sizes a launch for the machine code that the device runs. PTX for another target
// has other tile sizes, and would compute nonsense.
static bool is_tuned_for_other_code(FoundKernel found)
{
    const PtxFunction *kernel = found.function->kernel;
    return kernel &&
           (starts_with(kernel->name, "_ZN3cub") || starts_with(kernel->name, "_ZN6thrust")) &&
           kernel->module->target !=
               variant_attribute(found.original, CU_FUNC_ATTRIBUTE_PTX_VERSION);
}

// Such a kernel cannot run as it is in a replay of its graph, so it is never left out.
static bool sets_conditions(FoundKernel found, const RealContext *context)
{
    return gpu_conditions && !obstacle_to(found, context) &&
           rewritten(found, context)->analysis.sets_conditions;
}

bool interposer_can_check(const void *function)
{
    RealContext *context = context_current();
    FoundKernel found = context ? code_find(function, context) : (FoundKernel){0};
    return found.function && !is_tuned_for_other_code(found) && !obstacle_to(found, context);
}

static Status run_users_kernel(LaunchRequest request, const void *handle, CUstream stream)
{
    RealContext *context = context_current();
    interposer_site();
    if (!context)
        return run_without_context(stream);
    FoundKernel found = code_find(handle, context);
    if (!found.function || is_tuned_for_other_code(found))
        return run_library_kernel(stream);
    if (!launching_is_chosen(found.function) && !sets_conditions(found, context)) {
        channel_tally()->launches_skipped++;
        return run_unchecked(stream);
    }
    const char *obstacle = obstacle_to(found, context);
    if (obstacle) // the CPU engine would refuse such a kernel too
        return leave_unchecked(found.function, obstacle,
                               found.function->kernel ? WAY_OUT_STATED : WAY_OUT_PTX, stream);

    call_current.context = context;
    request.function = found.function;
    request.function->traits = &rewritten(found, context)->ir->traits;
    request.stream = interposer_stream(stream);
    for (int axis = 0; axis < 3; axis++)
        request.function->cluster[axis] = (uint32_t)variant_attribute(
            found.original, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis);
    LaunchWork work = {.work.call = call_site(), .context = context};
    Status status =
        launching_admit(&request, limits_for(context, found.original, &request), &work.record);
    if (status)
        return status;
    status = run_checked(&work, &request, found, stream);
    fetch_release_record(work.record);
    return status;
}

Status interposer_launch(LaunchRequest request, const void *function, CUstream stream)
{
    if (device_current()->fault || binding_is_in_library() || interposer_is_capturing(stream))
        return forward();
    interposer_finish_host_functions(stream);
    if (!code_is_users(function))
        return run_library_kernel(stream);
    if (!interposer_has_captures())
        return run_users_kernel(request, function, stream);
    CUstreamCaptureMode mode = interposer_swap_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    Status status = run_users_kernel(request, function, stream);
    interposer_swap_capture_mode(mode);
    return status;
}

CUresult observe_cuLaunch(UNUSED CUfunction function)
{
    gpu_leave_unchecked(NULL, call_site(),
                        "the call is one that CUDA has deprecated; use cuLaunchKernel",
                        WAY_OUT_STATED);
    return run_unchecked(NULL);
}
