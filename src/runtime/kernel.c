// Launches as work for the CPU engine.
#include "runtime/kernel.h"

#include "cpu/cpu.h"
#include "finding/channel.h"
#include "finding/name.h"
#include "model/static_checks.h"
#include "ptx/requirements.h"
#include "runtime/gpu_emulation.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/guard.h"
#include "runtime/hazards/rounds.h"
#include "runtime/host/writes.h"
#include "runtime/peer.h"
#include "runtime/streams/delay.h"

enum { GRID_WORKSPACE_BYTES = 8, MOST_BLOCKS = 250000000 };

// A wait with a timeout gives the host so long to set its flag, or to launch a kernel that does.
enum { SECONDS_OF_PATIENCE = 1 };

typedef struct {
    Work work;
    LaunchRecord *record;
    Allocation *workspace;
    GpuEmulation *emulation;
    CpuRun *run;
    Rounds *rounds; // or NULL
    bool has_shown_touches;
    double moved_at; // when it last got further, in seconds
} LaunchWork;

// --- Functions

// The host's code goes by the device and the kernel's by its target, so the two must agree.
static void check_target(const Function *function)
{
    Target target = ptx_target(function->kernel->module);
    Requirement unmet = ptx_unmet_requirement(function->kernel->module);
    if (unmet.name)
        channel_refuse(
            NULL,
            "the kernel %s is compiled for sm_%u%s, and its file uses `%s`; build it for "
            "sm_%u%s, as --arch=sm_%u does for a .cu file or a script",
            name_plain(function->name), target.number, target.suffix, unmet.name,
            unmet.target.number, unmet.target.suffix, unmet.target.number);
    uint32_t capability = model_chosen()->target;
    // A package has machine code for each device, but PTX for the newest alone.
    if (target_runs_on(target, capability) ||
        (module_is_installed(function->module) && !*target.suffix))
        return;
    const DeviceModel *needed = device_model_for(target);
    channel_refuse(NULL, "the kernel %s has PTX only for sm_%u%s, and the device is sm_%u; %s",
                   name_plain(function->name), target.number, target.suffix, capability,
                   needed ? must_format("use --arch=sm_%u", needed->target)
                          : "build it for a target that --arch accepts");
}

Function *kernel_prepare(Function *function)
{
    if (function->traits)
        return function;
    module_resolve(function);
    check_target(function);
    function->traits = cpu_kernel_traits(function->program, function->kernel);
    uint64_t shared = function->traits->static_shared;
    function->dynamic_shared_limit = DEVICE_SHARED_DEFAULT - MIN(shared, DEVICE_SHARED_DEFAULT);
    function->shared_carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT;
    memcpy(function->cluster, function->kernel->cluster, sizeof function->cluster);
    function->allows_large_clusters = false;
    return function;
}

uint32_t kernel_max_threads(const Function *function)
{
    uint32_t declared = function->kernel->max_threads;
    return declared ? MIN(declared, DEVICE_MAX_THREADS) : DEVICE_MAX_THREADS;
}

uint32_t kernel_max_cluster(const Function *function)
{
    if (!device_model_has_clusters(model_chosen()))
        return 1;
    uint32_t most = function->allows_large_clusters ? DEVICE_MAX_CLUSTER : DEVICE_PORTABLE_CLUSTER;
    return MIN(function->kernel->max_cluster ?: most, most);
}

uint32_t kernel_occupancy(const Function *function, uint64_t threads, uint64_t dynamic_shared)
{
    if (threads > kernel_max_threads(function) || dynamic_shared > function->dynamic_shared_limit)
        return 0;
    return device_model_occupancy(model_chosen(), threads,
                                  function->traits->static_shared + dynamic_shared);
}

// --- The work

static void finish(Work *header)
{
    LaunchWork *work = (LaunchWork *)header;
    ON_DEVICE(device_at(work->record->launch.device));
    if (work->run) {
        LaunchOutcome outcome = cpu_end(work->run);
        if (work->rounds) {
            touches_unmask(&outcome.touches);
            rounds_end(work->rounds, outcome.touches);
        }
        if (work->emulation)
            outcome = gpu_emulation_end(work->emulation, outcome);
        launching_conclude(header, work->record, outcome);
        if (!work->record->launch.is_unchecked)
            launching_count_end();
    }
    if (work->workspace) {
        footprint_forget(work->workspace);
        fetch_forget(work->workspace);
        allocation_free(work->workspace);
    }
    fetch_release_record(work->record);
}

static void give_up(Work *header)
{
    LaunchWork *work = (LaunchWork *)header;
    ON_DEVICE(device_at(work->record->launch.device));
    if (work->run) {
        guard_suspend();
        cpu_give_up(work->run);
        guard_resume();
    }
    finish(header);
}

static void begin(LaunchWork *work)
{
    const Launch *launch = &work->record->launch;
    Tally *tally = channel_tally();
    host_writes_notice_all();
    if (launch->is_unchecked) {
        tally->launches_skipped++;
    } else {
        tally->launches_checked++;
        peer_check_constants(launch);
        if (tally->settings.engine == ENGINE_GPU_EMULATION)
            work->emulation = gpu_emulation_begin(&launch);
    }
    work->run = cpu_begin(launch);
    work->moved_at = seconds_on(CLOCK_MONOTONIC_COARSE);
    if (!work->emulation)
        work->rounds = rounds_begin(&work->work, launch, work->run);
}

// Until a waiting launch sets a flag, nothing is ordered after its accesses, so any conflict races.
static void show_touches(LaunchWork *work)
{
    LaunchOutcome so_far = cpu_outcome_so_far(work->run);
    work->has_shown_touches = so_far.left_flags;
    if (!so_far.left_flags)
        touches_free(&so_far.touches);
    launching_add_footprint(&work->work, work->record, so_far);
}

static Touch *touches_so_far(Work *header)
{
    const LaunchWork *work = (LaunchWork *)header;
    if (!work->run || work->emulation)
        return NULL;
    LaunchOutcome so_far = cpu_outcome_so_far(work->run);
    FOR_EACH (page, so_far.earlier)
        free(page->bytes);
    arrfree(so_far.earlier);
    touches_unmask(&so_far.touches);
    return so_far.touches;
}

static void note_stuck(LaunchWork *work)
{
    bool is_first = !work->work.started;
    if (is_first && !work->emulation)
        show_touches(work);
    host_writes_assume_all();
    if (is_first || cpu_has_moved(work->run))
        work->moved_at = seconds_on(CLOCK_MONOTONIC_COARSE);
    if (cpu_has_moved(work->run) || (work->rounds && rounds_is_paused(work->rounds)))
        queue_note_progress();
}

static bool run(Work *header)
{
    LaunchWork *work = (LaunchWork *)header;
    if (!header->started) {
        channel_tally()->launches_queued--;
        // After an abort the device runs nothing, so there is nothing to check.
        if (!device_at(work->record->launch.device)->fault)
            begin(work);
    }
    if (work->run) {
        bool is_patient = !header->is_overdue &&
                          seconds_on(CLOCK_MONOTONIC_COARSE) - work->moved_at < SECONDS_OF_PATIENCE;
        if (work->rounds && !rounds_let_advance(work->rounds, is_patient))
            return false;
        cpu_hold_time(work->run, is_patient && !work->emulation);
        guard_suspend();
        LaunchState state =
            work->emulation ? gpu_emulation_advance(work->run) : cpu_advance(work->run);
        guard_resume();
        if (work->has_shown_touches && (state != LAUNCH_STUCK || cpu_has_moved(work->run))) {
            footprint_withdraw(header);
            work->has_shown_touches = false;
        }
        if (state == LAUNCH_STUCK) {
            note_stuck(work);
            return false;
        }
    }
    finish(header);
    return true;
}

// --- Issuing

static Allocation *new_workspace(void)
{
    Allocation *workspace = allocation_new(MEMORY_DEVICE, GRID_WORKSPACE_BYTES, NULL);
    if (!workspace)
        channel_refuse(NULL, "there is no room for a cooperative launch; try a smaller input");
    written_mark(&workspace->written, 0, GRID_WORKSPACE_BYTES);
    return workspace;
}

static LaunchLimits limits_for(const LaunchRequest *request)
{
    const Function *function = request->function;
    const DeviceModel *model = model_chosen();
    uint64_t shared = function->traits->static_shared, threads = dim3_volume(request->block);
    return (LaunchLimits){
        .threads = kernel_max_threads(function),
        .cluster_blocks = kernel_max_cluster(function),
        .dynamic_shared = function->dynamic_shared_limit,
        .dynamic_shared_by_opting_in = model->shared_opt_in - MIN(shared, model->shared_opt_in),
        .resident_blocks = (uint64_t)model->multiprocessors *
                           kernel_occupancy(function, threads, request->dynamic_shared),
    };
}

Status kernel_check(LaunchRequest request)
{
    LaunchRecord *record = NULL;
    kernel_prepare(request.function);
    request.stream = stream_legacy();
    Status status = launching_admit(&request, limits_for(&request), &record);
    if (!status)
        fetch_release_record(record);
    return status;
}

Status kernel_launch(const LaunchRequest *request)
{
    static const WorkType type = {
        .run = run, .give_up = give_up, .touches_so_far = touches_so_far, .touches_memory = true};
    const Function *function = kernel_prepare(request->function);
    ON_DEVICE(module_device(function->module));
    LaunchRecord *record = NULL;
    Status status = launching_admit(request, limits_for(request), &record);
    if (status)
        return status;

    if (dim3_volume(request->grid) > MOST_BLOCKS) // else its timeline would run out, minutes later
        channel_refuse(NULL, "a launch has more than 250 million blocks, which is more than can be "
                             "checked; try a smaller input");
    record->launch.is_unchecked = !launching_is_chosen(function);
    if (!record->launch.is_unchecked)
        report_redundant_threads(&record->launch);
    LaunchWork *work = NEW_WITH(LaunchWork, .work.call = call_site(), .record = record);
    work->work.signals = function->traits->signals;
    // A launch that waits is never delayed: its flag's order shows only while it is waiting.
    if (function->traits->waits)
        queue_run_delayed(UINT64_MAX);
    work->work.is_held = !function->traits->waits && delay_begin();
    if (request->cooperative) {
        work->workspace = new_workspace();
        record->launch.grid_workspace = work->workspace->address;
    }
    channel_tally()->launches_queued++;
    queue_submit(request->stream, &work->work, &type);
    return CUDA_SUCCESS;
}
