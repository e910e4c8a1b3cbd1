// Launches the rewritten kernel in place of the program's.

#include "cuda/interpose/code.h"
#include "cuda/interpose/ending.h"
#include "cuda/interpose/variant.h"
#include "cuda/libraries/binding.h"
#include "finding/channel.h"
#include "model/static_checks.h"
#include "runtime/hazards/guard.h"
#include "runtime/host/writes.h"
#include "runtime/memory.h"
#include "runtime/tensors/operator.h"

#include <unistd.h>

#define LONG_PATIENCE 5.0 // seconds, before a kernel is left unchecked because earlier work goes on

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

// --- Launching

// An unchecked kernel may write anywhere, through pointers in memory. What an operator of PyTorch
// writes is known.
static Status run_unchecked(CUstream stream)
{
    ending_catch_up();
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

// Each question to the driver takes a lock, so only those that can matter are asked.
static LaunchLimits limits_for(const RealContext *context, CUfunction original,
                               const LaunchRequest *request)
{
    LaunchLimits limits = {.threads =
                               variant_attribute(original, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                           .cluster_blocks = DEVICE_PORTABLE_CLUSTER};
    if (request->dynamic_shared) {
        limits.dynamic_shared =
            variant_attribute(original, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
        limits.dynamic_shared_by_opting_in =
            context_attribute(context, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
            variant_attribute(original, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    }
    if (launching_cluster(request).x &&
        variant_attribute(original, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED))
        limits.cluster_blocks = DEVICE_MAX_CLUSTER;
    if (request->cooperative)
        limits.resident_blocks =
            variant_resident_blocks(context, original, request->block, request->dynamic_shared);
    return limits;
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

static const Rewritten *rewritten(FoundKernel found, const RealContext *context)
{
    return rewrite(found.function->program, found.function->kernel,
                   (RewriteOptions){context->target, context->stack_limit, found.is_tiled, false});
}

// Loading may wait for the kernels that are running, and those may be waiting for this one.
static void wait_to_load(Variant variant)
{
    Variant lean = variant;
    lean.is_lean = true;
    if (queue_has_device_work())
        wait_until_idle(variant_is_loaded(variant) || variant_is_loaded(lean) ? PATIENCE
                                                                              : LONG_PATIENCE);
}

static CUfunction load(Variant variant, const char **obstacle)
{
    *obstacle = "work that came before it does not end, so it cannot be loaded";
    if (!queue_has_device_work() || variant_is_loaded(variant))
        return variant_load(variant, obstacle);
    variant.is_lean = false;
    if (!variant_is_loaded(variant))
        wait_until_idle(LONG_PATIENCE);
    return !queue_has_device_work() || variant_is_loaded(variant) ? variant_load(variant, obstacle)
                                                                  : NULL;
}

// So that the second launch, which a program may be timing, has nothing to compile.
static void load_next_form(Variant variant)
{
    const char *obstacle = NULL;
    variant.kernel = gpu_form_without_clocks(variant.kernel, variant.launch);
    variant.is_lean = variant.kernel->may_be_lean;
    variant_load(variant, &obstacle);
}

static void abandon(GpuRun *run)
{
    ending_catch_up();
    LaunchOutcome outcome = gpu_end(run);
    touches_free(&outcome.touches);
    arrfree(outcome.filled);
}

static Status run_checked(LaunchWork *work, const LaunchRequest *request, FoundKernel found,
                          CUstream stream)
{
    const Launch *launch = &work->record->launch;
    bool is_shared_with_host = adopt_arguments(launch);
    const Rewritten *kernel = gpu_choose_form(rewritten(found, work->context), launch);
    Variant variant = {work->context, kernel, found.original, launch, false};
    wait_to_load(variant);

    has_unknown_memory |= kernel->analysis.allocates;
    bool may_wait =
        kernel->analysis.polls && (stream_are_several() || is_shared_with_host || kernel->roots);
    may_wait |= may_be_blocked;
    bool is_put_off = ending_may_be_put_off(work, kernel, may_wait);
    if (may_wait)
        host_writes_assume_all();
    host_writes_notice_all();
    work->work.signals = launch->traits->signals;
    work->run =
        gpu_begin(&work->context->device, kernel, launch,
                  (GpuOptions){stream_are_several(), queue_has_device_work(), has_unknown_memory});
    variant.is_lean = gpu_is_lean(work->run);
    const char *obstacle = NULL;
    work->checked = load(variant, &obstacle);
    if (kernel->is_scheduled_by_compiler && !queue_has_device_work())
        load_next_form(variant);
    guard_suspend();
    Status status = work->checked ? start(work, request, kernel, interposer_real_stream(stream))
                                  : CUDA_ERROR_NOT_READY;
    if (status || is_put_off)
        guard_resume();
    if (status) {
        abandon(work->run);
        return leave_unchecked(found.function,
                               work->checked ? status_description(API_DRIVER, status) : obstacle,
                               WAY_OUT_CPU, stream);
    }

    report_redundant_threads(launch);
    report_literal_formats(launch);
    if (is_put_off)
        ending_put_off(work, request->stream, interposer_real_stream(stream));
    else
        ending_await(work, request->stream, interposer_real_stream(stream),
                     may_wait || queue_has_device_work());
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
    for (int axis = 0; axis < 3 && (!axis || *request.function->cluster); axis++)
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
