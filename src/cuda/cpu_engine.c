// The Engine of the CPU's library: copies and launches go to a capture, or else to src/runtime.
#include "cpu/cpu.h"
#include "cuda/array.h"
#include "cuda/context.h"
#include "cuda/gate.h"
#include "cuda/graph/capture.h"
#include "cuda/graph/node.h"
#include "cuda/handle.h"
#include "cuda/launch.h"
#include "finding/channel.h"
#include "gpu/gpu.h"
#include "runtime/hazards/guard.h"
#include "runtime/memory.h"
#include "runtime/model_choice.h"

static Status submit(Transfer transfer, CUstream stream)
{
    transfer.stream = handle_stream(stream);
    if (capture_involves(transfer.stream))
        return capture_add(transfer.stream, node_of_transfer(transfer));
    return transfer_submit(&transfer);
}

static Status submit_routine(Routine *routine, CUstream handle, UNUSED bool (*perform)(void))
{
    Stream *stream = handle_stream(handle);
    routine->device = (stream ? stream->device : device_current())->ordinal;
    if (capture_involves(stream))
        return capture_add(stream, (Operation){.type = NODE_TYPE_ROUTINE, .routine = routine});
    return routine_submit(routine, stream, NULL);
}

static Status start(void)
{
    return context_require_driver() ?: context_require_current() ?: device_current()->sticky_error;
}

void launch_refuse_unsupported(const CUlaunchAttribute *attributes, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const CUlaunchAttributeValue *value = &attributes[i].value;
        const char *unsupported = NULL;
        switch (attributes[i].id) {
        case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
            unsupported = "an event among its attributes";
            break;
        case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
            if (value->deviceUpdatableKernelNode.deviceUpdatable)
                unsupported = "a node that kernels update";
            break;
        default: // hints, and what launching_admit() reads
            break;
        }
        if (unsupported)
            channel_refuse(finding_new_refusal(WAY_OUT_UNCHECKED, NULL),
                           "the program calls %s with %s, which warpcheck does not support",
                           call_current.name, unsupported);
    }
}

static Status launch(LaunchRequest request, const void *function, CUstream stream)
{
    launch_refuse_unsupported(request.attributes, request.attribute_count);
    request.stream = handle_stream(stream);
    // The driver runs a kernel that no context owns on the device of the stream.
    ON_DEVICE(request.stream && call_current.api == API_DRIVER ? request.stream->device
                                                               : device_current());
    request.function = handle_function(function);
    if (!request.function)
        return launch_refuse_function();
    request.has_foreign_stream =
        request.stream && request.stream->device != module_device(request.function->module);
    if (request.has_foreign_stream || !capture_involves(request.stream))
        return kernel_launch(&request);
    return capture_add(
        request.stream,
        (Operation){.type = CU_GRAPH_NODE_TYPE_KERNEL, .launch = request, .function = function});
}

Status launch_refuse_function(void)
{
    // Without a kernel, it is unknown which arrays the launch was meant to write.
    memory_excuse_all(EXEMPT_REFUSED_CALL);
    return call_refuse(CUDA_ERROR_INVALID_HANDLE, "the function is not a kernel");
}

static Stream *find_stream(CUstream handle)
{
    Stream *stream = handle_stream(handle);
    return stream && !stream->capture ? stream : NULL;
}

static void read_memory(void *bytes, const Allocation *allocation, uint64_t offset, size_t size)
{
    memcpy(bytes, allocation->data + offset, size);
}

static bool peek(void *bytes, const Allocation *allocation, uint64_t offset, size_t size)
{
    read_memory(bytes, allocation, offset, size);
    return true;
}

static void free_quietly(uint64_t address)
{
    if (!capture_is_under_way()) // else the captured graph may still use the memory
        memory_free_quietly(address);
}

static void profile(const Launch *launch, FetchQuestion question)
{
    if (channel_tally()->settings.engine != ENGINE_CPU || launch->is_unchecked ||
        !launch->arguments)
        return;
    guard_suspend();
    cpu_profile(launch, question);
    guard_resume();
}

// Here the opaque bytes are the TensorMap itself.
static Status store_map(CUtensorMap *map, TensorMap meaning)
{
    memcpy(map, &meaning, sizeof meaning);
    if (channel_tally()->settings.engine == ENGINE_GPU_EMULATION)
        gpu_note_tensor_map(map, meaning);
    return CUDA_SUCCESS;
}

static Status encode_map(CUtensorMap *map, const TensorMapRequest *request)
{
    if (!device_model_has_clusters(model_chosen()))
        return call_refuse(CUDA_ERROR_NOT_SUPPORTED, "tensor maps need sm_90 or later");
    if (model_chosen()->target < 100 && (request->type >= CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B ||
                                         request->swizzle > CU_TENSOR_MAP_SWIZZLE_128B))
        return call_refuse(CUDA_ERROR_INVALID_VALUE, "sm_90 has no such tensorDataType or swizzle");
    Status status = tensor_map_check(request);
    return status ?: store_map(memset(map, 0, sizeof *map), tensor_map_meaning(request));
}

static Status move_map(CUtensorMap *map, uint64_t address)
{
    TensorMap meaning;
    memcpy(&meaning, map, sizeof meaning);
    meaning.address = address;
    return store_map(map, meaning);
}

const Engine cpu_engine = {
    .profile = profile,
    .dispatch = gate_dispatch,
    .launch = launch,
    .transfer = submit,
    .routine = submit_routine,
    .encode_map = encode_map,
    .move_map = move_map,
    .allocation_at = allocation_at,
    .start = start,
    .array_region = array_region,
    .find_function = handle_function,
    .find_stream = find_stream,
    .peek = peek,
    .read = read_memory,
    .free_quietly = free_quietly,
};
