// A launch is checked and its arguments are packed when it is issued. The rest is work in a stream.
#include "runtime/launching.h"

#include "cpu/cpu.h"
#include "finding/channel.h"
#include "finding/name.h"
#include "runtime/capacity.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/predecessor.h"
#include "runtime/memory.h"

#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

// --- Choosing

static bool matches_any(const char *patterns, const char *symbol)
{
    char *name = name_plain(symbol);
    bool matches = false;
    for (const char *pattern = patterns; *pattern; pattern += strlen(pattern) + 1)
        matches |= fnmatch(pattern, name, 0) == 0 || strcmp(pattern, symbol) == 0;
    free(name);
    return matches;
}

bool launching_is_chosen(const Function *function)
{
    Tally *tally = channel_tally();
    const Choice *choice = &tally->settings.choice;
    if ((*choice->names && !matches_any(choice->names, function->name)) ||
        (*choice->excluded && matches_any(choice->excluded, function->name)))
        return false;
    uint64_t before = tally->launches_matched++;
    if (before < choice->skip || (choice->count && before - choice->skip >= choice->count))
        return false;
    if (function->kernel)
        module_list_files(function->kernel->module);
    return true;
}

// --- Refusals

typedef struct {
    Cause cause;
    Status status; // CUDA_SUCCESS if the launch is not refused
    uint64_t given, limit;
    const char *detail;
} Refusal;

static Refusal check_shape(const Launch *launch, LaunchLimits limits)
{
    Status status = CUDA_ERROR_INVALID_VALUE;
    Dim3 grid = launch->grid, block = launch->block;
    if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z)
        return (Refusal){CAUSE_EMPTY_LAUNCH, status, 0, 0, NULL};

    uint64_t threads = MAX(dim3_volume(block), MAX(block.x, block.y));
    if (threads > limits.threads)
        return (Refusal){CAUSE_TOO_MANY_THREADS, status, threads, limits.threads, NULL};

    const Refusal dimensions[] = {
        {CAUSE_DIMENSION_TOO_LARGE, status, block.z, DEVICE_MAX_BLOCK_Z, "blockDim.z"},
        {CAUSE_DIMENSION_TOO_LARGE, status, grid.x, DEVICE_MAX_GRID_X, "gridDim.x"},
        {CAUSE_DIMENSION_TOO_LARGE, status, grid.y, DEVICE_MAX_GRID_YZ, "gridDim.y"},
        {CAUSE_DIMENSION_TOO_LARGE, status, grid.z, DEVICE_MAX_GRID_YZ, "gridDim.z"},
    };
    for (size_t i = 0; i < COUNT_OF(dimensions); i++)
        if (dimensions[i].given > dimensions[i].limit)
            return dimensions[i];
    return (Refusal){0};
}

static Refusal check_cluster(const Launch *launch, LaunchLimits limits)
{
    Status status = CUDA_ERROR_INVALID_CLUSTER_SIZE;
    const uint32_t *declared = launch->kernel->cluster;
    Dim3 grid = launch->grid, cluster = launch_cluster(launch);
    uint64_t blocks = dim3_volume(cluster);
    const char *flaw = NULL;
    if (launch->kernel->needs_cluster && !launch->cluster.x)
        flaw = "the kernel must be launched with a cluster size, and none is given";
    else if (*declared && memcmp(declared, &cluster, sizeof cluster) != 0)
        flaw = "the cluster size differs from the kernel's __cluster_dims__";
    else if (!blocks || grid.x % cluster.x || grid.y % cluster.y || grid.z % cluster.z)
        flaw = "the grid is not a multiple of the cluster size in each dimension";
    else if (blocks > limits.cluster_blocks)
        flaw = limits.cluster_blocks == 1 ? "clusters need sm_90 or later"
               : limits.cluster_blocks == DEVICE_PORTABLE_CLUSTER && blocks <= DEVICE_MAX_CLUSTER
                   ? "a cluster of more than 8 blocks needs "
                     "cudaFuncAttributeNonPortableClusterSizeAllowed"
                   : "the cluster has more blocks than the kernel or the device allows";
    return flaw ? (Refusal){CAUSE_CALL_REFUSED, status, 0, 0, flaw} : (Refusal){0};
}

// ptxas enforces these limits, so a build that has only PTX has not been checked against them.
static Refusal check_code(const Function *function)
{
    Status status = CUDA_ERROR_INVALID_PTX;
    uint64_t shared = function->traits->static_shared,
             constants = module_constant_bytes(function->module);
    bool is_for_one_architecture = *function->kernel->module->target_suffix; // sm_90a allows more
    if (shared > DEVICE_SHARED_DEFAULT && !is_for_one_architecture)
        return (Refusal){CAUSE_STATIC_SHARED_TOO_LARGE, status, shared, DEVICE_SHARED_DEFAULT,
                         NULL};
    if (constants > DEVICE_CONSTANT_BYTES)
        return (Refusal){CAUSE_CONSTANTS_TOO_LARGE, status, constants, DEVICE_CONSTANT_BYTES, NULL};
    return (Refusal){0};
}

static Refusal refuse_foreign_stream(const LaunchRequest *request)
{
    Status status = CUDA_ERROR_INVALID_HANDLE;
    int of_kernel = module_device(request->function->module)->ordinal,
        of_stream = request->stream->device->ordinal;
    const Context *context = call_current.context;
    return context->device->ordinal == of_kernel
               ? (Refusal){CAUSE_OTHER_DEVICES_STREAM, status, of_stream, of_kernel, NULL}
               : (Refusal){CAUSE_OTHER_DEVICES_KERNEL, status, of_kernel, of_stream, NULL};
}

static Refusal check(const LaunchRequest *request, const Launch *launch, LaunchLimits limits)
{
    Status invalid = CUDA_ERROR_INVALID_VALUE;
    Refusal code = check_code(request->function), shape = check_shape(launch, limits);
    if (code.status)
        return code;
    shape = shape.status ? shape : check_cluster(launch, limits);
    if (shape.status)
        return shape;

    uint64_t shared = launch->dynamic_shared;
    uint64_t most = limits.dynamic_shared_by_opting_in;
    if (shared > most)
        return (Refusal){CAUSE_SHARED_TOO_LARGE, invalid, shared, most, NULL};
    if (shared > limits.dynamic_shared)
        return (Refusal){CAUSE_SHARED_NEEDS_OPT_IN, invalid, shared, limits.dynamic_shared, NULL};
    if (request->cooperative && dim3_volume(launch->grid) > launch->resident_blocks)
        return (Refusal){CAUSE_COOPERATIVE_TOO_LARGE, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                         dim3_volume(launch->grid), launch->resident_blocks, NULL};

    uint64_t needed = launch->kernel->parameter_bytes;
    if (!launch->arguments)
        return (Refusal){CAUSE_CALL_REFUSED, invalid, 0, needed, "an argument is missing"};
    if (request->packed && request->packed_bytes > ROUND_UP(needed, 16))
        return (Refusal){CAUSE_CALL_REFUSED, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                         request->packed_bytes, needed,
                         "the packed arguments are longer than the kernel's parameters"};
    if (!request->stream)
        return (Refusal){CAUSE_CALL_REFUSED, CUDA_ERROR_INVALID_HANDLE, 0, 0,
                         "the stream was destroyed, or never created"};
    return request->has_foreign_stream ? refuse_foreign_stream(request) : (Refusal){0};
}

static void report(Refusal refusal, const Launch *launch)
{
    Finding *finding = call_refusal(refusal.cause, refusal.status);
    if (!finding)
        return;
    finding->facts.refused.given = refusal.given;
    finding->facts.refused.limit = refusal.limit;
    finding->detail = finding_text(finding, refusal.detail);
    launch_describe(launch, finding);
    call_send_refusal(finding);
}

// --- Issuing

static _Thread_local const char *script_notes;
static _Thread_local bool is_suspect;
static _Thread_local TensorArguments script_tensors;

void launching_describe(const char *notes, bool are_suspect)
{
    script_notes = notes;
    is_suspect = are_suspect;
}

void launching_describe_tensors(const View *views, size_t bytes, const uint64_t *numbers,
                                size_t count)
{
    script_tensors = (TensorArguments){{views, bytes}, numbers, count};
}

void launching_add_notes(Finding *finding)
{
    if (!finding->launch.notes)
        finding->launch.notes = finding_text(finding, script_notes);
}

static TensorArguments copy_of_tensors(void)
{
    TensorArguments copy = script_tensors;
    if (copy.views.first)
        copy.views.first = must_copy(copy.views.first, copy.views.bytes);
    if (copy.numbers)
        copy.numbers = must_copy(copy.numbers, copy.number_count * sizeof *copy.numbers);
    return copy;
}

// False if some arguments are missing.
static bool pack_arguments(const LaunchRequest *request, uint8_t *packed)
{
    const PtxFunction *kernel = request->function->kernel;
    if (request->packed) {
        memcpy(packed, request->packed, MIN(request->packed_bytes, kernel->parameter_bytes));
        return request->packed_bytes >= kernel->parameter_bytes;
    }
    for (ptrdiff_t i = 0; i < arrlen(kernel->parameters); i++) {
        if (!request->arguments || !request->arguments[i])
            return false;
        memcpy(packed + kernel->parameters[i]->offset, request->arguments[i],
               kernel->parameters[i]->size);
    }
    return true;
}

static const CUlaunchAttributeValue *find_attribute(const LaunchRequest *request,
                                                    CUlaunchAttributeID id)
{
    for (unsigned i = request->attribute_count; i-- > 0;)
        if (request->attributes[i].id == id)
            return &request->attributes[i].value;
    return NULL;
}

Dim3 launching_cluster(const LaunchRequest *request)
{
    const CUlaunchAttributeValue *value =
        find_attribute(request, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    const Function *function = request->function;
    const uint32_t *own = *function->cluster ? function->cluster : function->kernel->cluster;
    return value && value->clusterDim.x
               ? (Dim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z}
               : (Dim3){own[0], own[1], own[2]};
}

static Dim3 grid_in_blocks(const LaunchRequest *request)
{
    Dim3 grid = request->grid, cluster = launching_cluster(request);
    return request->function->kernel->counts_clusters
               ? (Dim3){grid.x * cluster.x, grid.y * cluster.y, grid.z * cluster.z}
               : grid;
}

static bool may_start_early(const LaunchRequest *request)
{
    const CUlaunchAttributeValue *value =
        find_attribute(request, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
    // Older code cannot wait, and gets no overlap.
    return value && value->programmaticStreamSerializationAllowed &&
           request->function->kernel->module->target >= 90;
}

static LaunchRecord *new_record(const LaunchRequest *request, LaunchLimits limits)
{
    static uint64_t launches;
    Device *device = device_current();
    const Function *function = request->function;
    size_t bytes = function->kernel->parameter_bytes,
           notes = script_notes ? strlen(script_notes) : 0;
    LaunchRecord *record = must_allocate(sizeof *record + bytes + notes + 1);
    record->references = 1;
    record->tensors = copy_of_tensors();
    record->launch = (Launch){
        .number = ++launches,
        .model = model_chosen(),
        .device = device->ordinal,
        .heap = &device->heap,
        .program = function->program,
        .kernel = function->kernel,
        .traits = function->traits,
        .grid = grid_in_blocks(request),
        .block = request->block,
        .cluster = launching_cluster(request),
        .dynamic_shared = request->dynamic_shared,
        .arguments = pack_arguments(request, record->arguments) ? record->arguments : NULL,
        .stack_limit = device->stack_limit,
        .resident_blocks = limits.resident_blocks,
        .cooperative = request->cooperative,
        .may_start_early = may_start_early(request),
        .has_other_streams = stream_are_several(),
        .needs_touches = arguments_have_partial_view(script_tensors),
        .call = call_site(),
        .notes = notes ? memcpy(record->arguments + bytes, script_notes, notes) : NULL,
    };
    return record;
}

Status launching_admit(const LaunchRequest *request, LaunchLimits limits, LaunchRecord **record)
{
    *record = new_record(request, limits);
    Refusal refusal = check(request, &(*record)->launch, limits);
    if (refusal.status || is_suspect)
        fetch_note_arguments(*record, refusal.status ? EXEMPT_REFUSED_CALL : EXEMPT_WRONG_TYPES);
    if (refusal.status) {
        report(refusal, &(*record)->launch);
        fetch_release_record(*record);
    }
    return refusal.status;
}

// --- The outcome

void launching_conclude(Work *work, LaunchRecord *record, LaunchOutcome outcome)
{
    capacity_note_launch();
    Device *device = device_current();
    if (!device->fault && (outcome.state == LAUNCH_ASSERTED || outcome.state == LAUNCH_TRAPPED))
        device->fault =
            outcome.state == LAUNCH_ASSERTED ? CUDA_ERROR_ASSERT : CUDA_ERROR_LAUNCH_FAILED;
    if (outcome.lost_writes)
        memory_excuse_all(EXEMPT_STRAY_STORE);

    bool cut_short = outcome.state != LAUNCH_FINISHED;
    fetch_note_arguments(record, cut_short ? EXEMPT_CUT_SHORT : EXEMPT_NOTHING);
    FOR_EACH (touch, outcome.touches) {
        if (cut_short)
            touch->allocation->written.excuse = EXEMPT_CUT_SHORT;
        if (touch_writes(touch->kind))
            fetch_note_write(record, touch->allocation);
    }
    FOR_EACH (allocation, outcome.filled)
        fetch_note_write(record, *allocation);
    if (record->launch.needs_touches)
        touches_unmask(&outcome.touches);
    if (!record->launch.is_unchecked)
        arguments_check(record->tensors, &record->launch, outcome.touches);
    launching_add_footprint(work, record, outcome);
}

// The lock is kept, and no exit handler runs, so nothing is reported that the cut has caused.
void launching_count_end(void)
{
    enum { SECONDS_TO_BE_ENDED = 10 };
    Tally *tally = channel_tally();
    if (channel_is_muted() || ++tally->launches_ended < tally->settings.stop_after ||
        !tally->settings.stop_after)
        return;
    cpu_flush_output();
    fflush(stdout);
    tally->is_stopped = true;
    // The command ends all processes together, so that no parent goes on to its next step.
    sleep(SECONDS_TO_BE_ENDED);
    _exit(EXIT_SUCCESS);
}

void launching_add_footprint(Work *work, const LaunchRecord *record, LaunchOutcome outcome)
{
    footprint_add(&(Footprint){.work = work,
                               .touches = record->launch.is_unchecked ? NULL : outcome.touches,
                               .launch = &record->launch,
                               .earlier = outcome.earlier,
                               .left_flags = outcome.left_flags});
    if (!record->launch.is_unchecked)
        predecessor_replace(work, &record->launch, &outcome.touches);
    FOR_EACH (page, outcome.earlier)
        free(page->bytes);
    arrfree(outcome.earlier);
    touches_free(&outcome.touches);
    arrfree(outcome.filled);
}
