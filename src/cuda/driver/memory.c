// The calls that allocate, free, register and describe memory.
#include "cuda/api.h"

#include "cuda/graph/capture.h"
#include "cuda/handle.h"
#include "finding/channel.h"
#include "runtime/capacity.h"
#include "runtime/memory.h"

// --- Allocating and freeing

// `result` points to a pointer or a CUdeviceptr.
// A script's memory pools are turned off, so it may allocate in a capture, as a pool would allow.
static bool stands_in_for_pool(void)
{
    return capture_is_under_way() && host_stack_has_script();
}

static Status allocate(void *result, MemoryKind kind, uint64_t size, unsigned flags)
{
    // A size of 0 gives a null pointer, except that the driver API refuses it for device memory.
    bool may_be_empty = call_current.api == API_RUNTIME || kind == MEMORY_PINNED;
    if (!result || (size == 0 && !may_be_empty))
        return CUDA_ERROR_INVALID_VALUE;
    Status status = size && !stands_in_for_pool() ? capture_forbid_unsafe() : CUDA_SUCCESS;
    if (status)
        return status;
    const Allocation *allocation = size ? memory_allocate(kind, size, flags) : NULL;
    uint64_t address = allocation ? allocation->address : 0;
    memcpy(result, &address, sizeof address);
    return allocation || size == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult api_cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    return allocate(address, MEMORY_DEVICE, size, 0);
}

CUresult api_cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                                unsigned element_bytes)
{
    if (!pitch || width > DEVICE_MAX_PITCH ||
        (element_bytes != 4 && element_bytes != 8 && element_bytes != 16))
        return CUDA_ERROR_INVALID_VALUE;
    size_t row = ROUND_UP(width, DEVICE_PITCH_ALIGNMENT), size = 0;
    if (__builtin_mul_overflow(row, height, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    Status status = allocate(address, MEMORY_DEVICE, size, 0);
    if (status)
        return status;
    *pitch = row;
    Allocation *allocation = memory_at(*address);
    if (allocation) {
        allocation->pitch = row;
        allocation->width = width;
    }
    return CUDA_SUCCESS;
}

CUresult api_cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return allocate(address, MEMORY_MANAGED, size, flags);
}

CUresult api_cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    if (flags &
        ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED))
        return CUDA_ERROR_INVALID_VALUE;
    return allocate(pointer, MEMORY_PINNED, size, flags);
}

CUresult api_cuMemAllocHost_v2(void **pointer, size_t size)
{
    return allocate(pointer, MEMORY_PINNED, size, 0);
}

CUresult api_cuMemHostRegister_v2(void *pointer, size_t size, unsigned flags)
{
    if (flags & ~(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                  CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY))
        return CUDA_ERROR_INVALID_VALUE;
    return memory_register(pointer, size, flags);
}

CUresult api_cuMemFree_v2(CUdeviceptr address)
{
    if (!address || stands_in_for_pool()) // the graph may still use the memory
        return CUDA_SUCCESS;
    return capture_forbid_unsafe() ?: memory_free(FREE_DEVICE, address);
}

CUresult api_cuMemFreeHost(void *pointer)
{
    return pointer ? capture_forbid_unsafe() ?: memory_free(FREE_PINNED, (uintptr_t)pointer)
                   : CUDA_SUCCESS;
}

CUresult api_cuMemHostUnregister(void *pointer)
{
    return pointer ? memory_free(FREE_REGISTERED, (uintptr_t)pointer) : CUDA_ERROR_INVALID_VALUE;
}

// --- Queries

CUresult api_cuMemGetInfo_v2(size_t *available, size_t *total)
{
    (void)ANSWER(available, capacity_free());
    (void)ANSWER(total, capacity_total(device_current()));
    return CUDA_SUCCESS;
}

CUresult api_cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    const Allocation *allocation = memory_at(address);
    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    (void)ANSWER(base, address - state_offset(allocation, address));
    (void)ANSWER(size, allocation->size);
    return CUDA_SUCCESS;
}

CUresult api_cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags)
{
    const Allocation *allocation = memory_at((uintptr_t)pointer);
    if (flags || !allocation || !allocation->host_visible)
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(address, allocation->address + state_offset(allocation, (uintptr_t)pointer));
}

CUresult api_cuMemHostGetFlags(unsigned *flags, void *pointer)
{
    const Allocation *allocation = memory_at((uintptr_t)pointer);
    if (!allocation || !memory_is_host(allocation))
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(flags, allocation->host->flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

typedef struct {
    size_t size; // 0 for an attribute that is not supported
    uint64_t value;
} PointerFact;

static PointerFact pointer_fact(Allocation *allocation, uint64_t address,
                                CUpointer_attribute attribute)
{
    const HostState *state = state_of(allocation);
    uint64_t offset = state_offset(allocation, address);
    uint64_t host = allocation->host_visible ? state_host_address(allocation) + offset : 0;
    bool is_barred = allocation_is_barred(allocation, device_current()->ordinal);
    const PointerFact facts[] = {
        [CU_POINTER_ATTRIBUTE_CONTEXT] = {8, (uintptr_t)state->context},
        [CU_POINTER_ATTRIBUTE_MEMORY_TYPE] = {4, memory_is_host(allocation) ? CU_MEMORYTYPE_HOST
                                                                            : CU_MEMORYTYPE_DEVICE},
        [CU_POINTER_ATTRIBUTE_DEVICE_POINTER] = {8, allocation->address + offset},
        [CU_POINTER_ATTRIBUTE_HOST_POINTER] = {8, host},
        [CU_POINTER_ATTRIBUTE_SYNC_MEMOPS] = {4, false},
        [CU_POINTER_ATTRIBUTE_BUFFER_ID] = {8, allocation->id},
        [CU_POINTER_ATTRIBUTE_IS_MANAGED] = {4, memory_is_managed(allocation)},
        [CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL] = {4, allocation->device},
        [CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE] = {4, false},
        [CU_POINTER_ATTRIBUTE_RANGE_START_ADDR] = {8, address - offset},
        [CU_POINTER_ATTRIBUTE_RANGE_SIZE] = {8, allocation->size},
        [CU_POINTER_ATTRIBUTE_MAPPED] = {4, true},
        [CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE] = {4, false},
        [CU_POINTER_ATTRIBUTE_ACCESS_FLAGS] = {4, is_barred
                                                      ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE
                                                      : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE},
        [CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE] = {8, allocation->keeps_address
                                                        ? 0
                                                        : (uintptr_t)state->pool},
    };
    if (attribute >= COUNT_OF(facts) || facts[attribute].size == 0)
        channel_refuse(
            finding_new_refusal(WAY_OUT_GPU, NULL),
            "the program asks %s for attribute %d, which warpcheck does not support on the CPU",
            call_current.name, attribute);
    return facts[attribute];
}

CUresult api_cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address)
{
    Allocation *allocation = memory_at(address);
    if (!data || !allocation ||
        (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !allocation->host_visible))
        return CUDA_ERROR_INVALID_VALUE;
    return api_cuPointerGetAttributes(1, &attribute, &data, address);
}

// Unlike the call above, this gives zeros for memory that CUDA does not know.
// NOLINTNEXTLINE(readability-non-const-parameter): the type is CUDA's.
CUresult api_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                    CUdeviceptr address)
{
    static Allocation unknown;
    Allocation *allocation = memory_at(address);
    if (!attributes || !data)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++) {
        PointerFact fact = pointer_fact(allocation ?: &unknown, address, attributes[i]);
        if (!allocation)
            fact.value =
                attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? CU_DEVICE_INVALID : 0;
        memcpy(data[i], &fact.value, fact.size);
    }
    return CUDA_SUCCESS;
}

// --- Hints on managed memory. The memory never migrates, so the hints are only validated.

static Status check_managed(CUdeviceptr address, size_t size)
{
    const Allocation *allocation = memory_at(address);
    bool fits = allocation && memory_is_managed(allocation) &&
                size <= allocation->size - (address - allocation->address);
    return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static Status check_location(CUmemLocation location)
{
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        return api_check_device(location.id);
    return location.type == CU_MEM_LOCATION_TYPE_INVALID ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static CUmemLocation location_of(CUdevice device)
{
    return (CUmemLocation){
        device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

// A hint is still work in the stream, and so synchronizes with the legacy stream.
static Status advance_stream(CUstream handle)
{
    Stream *stream = handle_stream(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    stream_advance(stream);
    return CUDA_SUCCESS;
}

CUresult api_cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice,
                            CUmemLocation location)
{
    if (advice < CU_MEM_ADVISE_SET_READ_MOSTLY || advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY)
        return CUDA_ERROR_INVALID_VALUE;
    bool has_location =
        advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY;
    return check_managed(address, size) ?: has_location ? check_location(location) : CUDA_SUCCESS;
}

CUresult api_cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device)
{
    return api_cuMemAdvise_v2(address, size, advice, location_of(device));
}

CUresult api_cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location,
                                   unsigned flags, CUstream stream)
{
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    return check_managed(address, size) ?: check_location(location) ?: advance_stream(stream);
}

CUresult api_cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream)
{
    return api_cuMemPrefetchAsync_v2(address, size, location_of(device), 0, stream);
}

CUresult api_cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size,
                                    unsigned flags)
{
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST &&
        flags != CU_MEM_ATTACH_SINGLE)
        return CUDA_ERROR_INVALID_VALUE;
    return check_managed(address, size) ?: advance_stream(stream);
}
