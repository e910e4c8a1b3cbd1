// A launch is checked and its arguments are packed when it is issued. The rest is work in a stream.
#include "host/kernel.h"

#include "cpu/cpu.h"
#include "finding/channel.h"
#include "host/device.h"
#include "host/fetch.h"
#include "host/footprint.h"
#include "host/guard.h"
#include "host/memory.h"
#include "host/mirror.h"

enum { GRID_WORKSPACE_BYTES = 8 };

typedef struct {
    Work work;
    LaunchRecord *record;
    bool signals;
    Allocation *workspace;
    CpuRun *run;
} LaunchWork;

// --- Functions

// Whether it, or a function that it calls, has a volatile or system-wide access. `seen` collects
// the functions looked at.
static bool signals(const PtxProgram *program, const PtxFunction *function,
                    const PtxFunction ***seen)
{
    FOR_EACH (other, *seen)
        if (*other == function)
            return false;
    arrput(*seen, function);
    FOR_EACH (instruction, function->instructions) {
        if (strstr(instruction->opcode, ".volatile") || strstr(instruction->opcode, ".sys"))
            return true;
        for (uint32_t i = 0; i < instruction->operand_count; i++) {
            const PtxOperand *operand = &instruction->operands[i];
            if (operand->kind != PTX_SYMBOL || !starts_with(instruction->opcode, "call"))
                continue;
            const PtxFunction *callee =
                ptx_resolve(program, function->module, operand->name).function;
            if (callee && signals(program, callee, seen))
                return true;
        }
    }
    return false;
}

Function *kernel_prepare(Function *function)
{
    if (function->traits)
        return function;
    module_resolve(function);
    function->traits = cpu_kernel_traits(function->program, function->kernel);
    uint64_t shared = function->traits->static_shared;
    function->dynamic_shared_limit = DEVICE_SHARED_DEFAULT - MIN(shared, DEVICE_SHARED_DEFAULT);
    function->shared_carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT;

    const PtxFunction **seen = NULL;
    function->signals = signals(function->program, function->kernel, &seen);
    arrfree(seen);
    return function;
}

uint32_t kernel_max_threads(const Function *function)
{
    uint32_t declared = function->kernel->max_threads;
    return declared ? MIN(declared, DEVICE_MAX_THREADS) : DEVICE_MAX_THREADS;
}

uint32_t kernel_occupancy(const Function *function, uint64_t threads, uint64_t dynamic_shared)
{
    if (threads > kernel_max_threads(function) || dynamic_shared > function->dynamic_shared_limit)
        return 0;
    return device_resident_blocks(threads, function->traits->static_shared + dynamic_shared);
}

void kernel_set_heap_limit(uint64_t bytes)
{
    cpu_set_heap_limit(bytes);
}

// --- Refusals

typedef struct {
    Cause cause;
    Status status; // CUDA_SUCCESS if the launch is not refused
    uint64_t given, limit;
    const char *detail;
} Refusal;

static Refusal check_shape(const Launch *launch, const Function *function)
{
    Status status = CUDA_ERROR_INVALID_VALUE;
    Dim3 grid = launch->grid, block = launch->block;
    if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z)
        return (Refusal){CAUSE_EMPTY_LAUNCH, status, 0, 0, NULL};

    uint64_t threads = MAX(dim3_volume(block), MAX(block.x, block.y));
    if (threads > kernel_max_threads(function))
        return (Refusal){CAUSE_TOO_MANY_THREADS, status, threads, kernel_max_threads(function),
                         NULL};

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

static Refusal check(const LaunchRequest *request, const Launch *launch)
{
    const Function *function = request->function;
    Status invalid = CUDA_ERROR_INVALID_VALUE;
    Refusal shape = check_shape(launch, function);
    if (shape.status)
        return shape;

    uint64_t shared = launch->dynamic_shared;
    uint64_t most =
        DEVICE_SHARED_OPT_IN - MIN(function->traits->static_shared, DEVICE_SHARED_OPT_IN);
    if (shared > most)
        return (Refusal){CAUSE_SHARED_TOO_LARGE, invalid, shared, most, NULL};
    if (shared > function->dynamic_shared_limit)
        return (Refusal){CAUSE_SHARED_NEEDS_OPT_IN, invalid, shared, function->dynamic_shared_limit,
                         NULL};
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
    return (Refusal){0};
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

// --- The work

static void apply_outcome(LaunchWork *work, LaunchOutcome outcome)
{
    if (outcome.state == LAUNCH_ASSERTED || outcome.state == LAUNCH_TRAPPED)
        device_set_fault(outcome.state == LAUNCH_ASSERTED ? CUDA_ERROR_ASSERT
                                                          : CUDA_ERROR_LAUNCH_FAILED);
    if (outcome.lost_writes)
        memory_excuse_all();

    bool cut_short = outcome.state != LAUNCH_FINISHED;
    (cut_short ? fetch_excuse_arguments : fetch_note_arguments)(work->record);
    FOR_EACH (touch, outcome.touches) {
        touch->allocation->written.excused |= cut_short;
        if (touch->kind != TOUCH_READ)
            fetch_note_write(work->record, touch->allocation);
    }
    footprint_add(&(Footprint){.work = &work->work,
                               .touches = outcome.touches,
                               .launch = &work->record->launch,
                               .has_fences = work->record->traits->has_fences,
                               .signals = work->signals || work->work.started});
    arrfree(outcome.touches);
}

static void finish(Work *header)
{
    LaunchWork *work = (LaunchWork *)header;
    if (work->run)
        apply_outcome(work, cpu_end(work->run));
    if (work->workspace) {
        footprint_forget(work->workspace);
        fetch_forget(work->workspace);
        allocation_free(work->workspace);
    }
    fetch_release_record(work->record);
}

static bool run(Work *header)
{
    LaunchWork *work = (LaunchWork *)header;
    if (!header->started) {
        channel_tally()->launches_unchecked--;
        // After an abort the device runs nothing, so there is nothing to check.
        if (!device_fault()) {
            channel_tally()->launches_checked++;
            mirror_note_touched_pages();
            work->run = cpu_begin(&work->record->launch);
        }
    }
    if (work->run) {
        guard_suspend();
        LaunchState state = cpu_advance(work->run);
        guard_resume();
        if (state == LAUNCH_STUCK) {
            mirror_assume_written();
            if (cpu_has_moved(work->run))
                queue_note_progress();
            return false;
        }
    }
    finish(header);
    return true;
}

// --- Issuing

static _Thread_local const char *script_notes;
static _Thread_local bool is_suspect;

void kernel_describe_launches(const char *notes, bool are_suspect)
{
    script_notes = notes;
    is_suspect = are_suspect;
}

// False if some are missing.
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

static LaunchRecord *new_record(const LaunchRequest *request)
{
    static uint64_t launches;
    const Function *function = request->function;
    uint64_t resident =
        kernel_occupancy(function, dim3_volume(request->block), request->dynamic_shared);
    size_t bytes = function->kernel->parameter_bytes,
           notes = script_notes ? strlen(script_notes) : 0;
    LaunchRecord *record = must_allocate(sizeof *record + bytes + notes + 1);
    record->traits = function->traits;
    record->references = 1;
    record->launch = (Launch){
        .number = ++launches,
        .program = function->program,
        .kernel = function->kernel,
        .grid = request->grid,
        .block = request->block,
        .dynamic_shared = request->dynamic_shared,
        .arguments = pack_arguments(request, record->arguments) ? record->arguments : NULL,
        .resident_blocks = resident * DEVICE_MULTIPROCESSORS,
        .call = call_site(),
        .notes = notes ? memcpy(record->arguments + bytes, script_notes, notes) : NULL,
    };
    return record;
}

static Allocation *new_workspace(void)
{
    Allocation *workspace = allocation_new(MEMORY_DEVICE, GRID_WORKSPACE_BYTES, NULL);
    if (!workspace)
        channel_refuse(NULL, "there is no room for a cooperative launch; try a smaller input");
    written_mark(&workspace->written, 0, GRID_WORKSPACE_BYTES);
    return workspace;
}

Status kernel_launch(const LaunchRequest *request)
{
    static const WorkType type = {.run = run, .give_up = finish};
    const Function *function = kernel_prepare(request->function);
    LaunchRecord *record = new_record(request);
    Refusal refusal = check(request, &record->launch);
    if (refusal.status) {
        report(refusal, &record->launch);
        fetch_excuse_arguments(record);
        fetch_release_record(record);
        return refusal.status;
    }

    if (is_suspect)
        fetch_excuse_arguments(record);
    LaunchWork *work = NEW(LaunchWork);
    *work = (LaunchWork){.work.call = call_site(), .record = record, .signals = function->signals};
    if (request->cooperative) {
        work->workspace = new_workspace();
        record->launch.grid_workspace = work->workspace->address;
    }
    channel_tally()->launches_unchecked++; // until it starts
    queue_submit(request->stream, &work->work, &type);
    return CUDA_SUCCESS;
}
