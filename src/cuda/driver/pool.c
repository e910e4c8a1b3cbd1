// The calls on stream-ordered allocations and their pools. A pool only counts bytes. It keeps no
// memory for reuse, since that would hide a use after free.
#include "cuda/api.h"

#include "cuda/graph/capture.h"
#include "cuda/graph/node.h"
#include "cuda/handle.h"
#include "runtime/memory.h"
#include "runtime/peer.h"

static MemoryPool *pool_of(CUmemoryPool handle)
{
    for (int device = 0; device < device_count(); device++)
        if (handle == &device_at(device)->default_pool)
            return handle;
    return handle_get(HANDLE_POOL, handle);
}

CUresult api_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                     CUstream handle)
{
    Stream *stream = handle_stream(handle);
    if (!address || !pool_of(pool))
        return CUDA_ERROR_INVALID_VALUE;
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (size && capture_involves(stream)) {
        Operation operation = node_of_allocation(size, pool_of(pool)->device, pool_of(pool)->peers);
        Status status = capture_add(stream, operation);
        *address = status ? 0 : operation.allocation->address;
        return status;
    }
    const Allocation *allocation = size ? memory_allocate_in_stream(size, pool, stream) : NULL;
    *address = allocation ? allocation->address : 0;
    return allocation || size == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult api_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream handle)
{
    const Stream *stream = handle_stream(handle);
    const Device *device = stream ? stream->device : device_current();
    return api_cuMemAllocFromPoolAsync(address, size, device->current_pool, handle);
}

CUresult api_cuMemFreeAsync(CUdeviceptr address, CUstream handle)
{
    Stream *stream = handle_stream(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (address && capture_involves(stream))
        return capture_add(stream, node_of_free(address));
    return address ? memory_free_in_stream(address, stream) : CUDA_SUCCESS;
}

CUresult api_cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    return api_check_device(device) ?: ANSWER(pool, &device_at(device)->default_pool);
}

CUresult api_cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    return api_check_device(device) ?: ANSWER(pool, device_at(device)->current_pool);
}

CUresult api_cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    if (api_check_device(device) || !pool_of(pool) || pool->device != device_at(device))
        return CUDA_ERROR_INVALID_VALUE;
    device_at(device)->current_pool = pool;
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    if (!pool || !properties || properties->allocType == CU_MEM_ALLOCATION_TYPE_INVALID ||
        properties->location.type == CU_MEM_LOCATION_TYPE_INVALID)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED || properties->handleTypes ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        call_unsupported("for a pool of host, managed or shareable memory");
    if (api_check_device(properties->location.id))
        return CUDA_ERROR_INVALID_VALUE;
    *pool = handle_add(
        HANDLE_POOL,
        NEW_WITH(MemoryPool, device_at(properties->location.id), .limit = properties->maxSize),
        NULL);
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolDestroy(CUmemoryPool pool)
{
    if (handle_release(HANDLE_POOL, pool))
        return CUDA_ERROR_INVALID_VALUE;
    Device *device = pool->device;
    if (device->current_pool == pool)
        device->current_pool = &device->default_pool;
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolTrimTo(CUmemoryPool pool, UNUSED size_t bytes_to_keep)
{
    return pool_of(pool) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    if (!pool_of(pool) || attribute == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if ((unsigned)attribute < POOL_REUSE_POLICIES)
        return ANSWER((int *)value, !pool->reuse_forbidden[attribute]);
    switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
        return ANSWER((uint64_t *)value, pool->release_threshold);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
        return ANSWER((uint64_t *)value, pool->used);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
        return ANSWER((uint64_t *)value, pool->most_used);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult api_cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    bool is_high_mark = attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH ||
                        attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    if (!pool_of(pool) || attribute == 0 || !value)
        return CUDA_ERROR_INVALID_VALUE;
    if ((unsigned)attribute < POOL_REUSE_POLICIES)
        pool->reuse_forbidden[attribute] = !*(int *)value;
    else if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->release_threshold = *(uint64_t *)value;
    else if (is_high_mark && *(uint64_t *)value == 0)
        pool->most_used = pool->used;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

// --- Access from other devices

static Device *device_in(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? device_at(location.id) : NULL;
}

CUresult api_cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *list, size_t count)
{
    if (!pool_of(pool) || (count && !list))
        return CUDA_ERROR_INVALID_VALUE;
    for (const CUmemAccessDesc *access = list; access < list + count; access++) {
        const Device *device = device_in(access->location);
        bool has_access = access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        if (access->flags == CU_MEM_ACCESS_FLAGS_PROT_READ)
            call_unsupported("for read-only access");
        if (!device || (!has_access && device == pool->device))
            return CUDA_ERROR_INVALID_DEVICE;
        peer_set_pool_access(device, pool, has_access);
    }
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is CUDA's.
CUresult api_cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool pool,
                                CUmemLocation *location)
{
    const Device *device = location ? device_in(*location) : NULL;
    if (!pool_of(pool) || !device)
        return CUDA_ERROR_INVALID_VALUE;
    bool has_access = device == pool->device || pool->peers & device_bit(device);
    return ANSWER(flags,
                  has_access ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE);
}
