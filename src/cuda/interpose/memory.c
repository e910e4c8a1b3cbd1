// Allocations get a margin, so that a stray pointer does not land in another allocation.
#include "runtime/memory.h"

#include "cuda/interpose/context.h"
#include "cuda/interpose/recycling.h"
#include "model/adopted.h"
#include "runtime/hazards/guard.h"
#include "runtime/host/pageable.h"
#include "runtime/host/writes.h"
#include "runtime/mirror.h"

#define LOWEST_ADDRESS (1ULL << 32) // of the driver's memory; rules out most integer arguments

enum {
    MOST_GUARDED_MANAGED = 64 << 20
}; // beyond which the footprint of each launch costs too much

static Allocation **borrowed;
static bool leaves_managed_open;

// --- Memory that was not seen to be allocated

static bool find_range(uint64_t address, ByteRange *range)
{
    CUdeviceptr start = 0;
    size_t size = 0;
    if (adopted_at(address) || REAL(cuMemGetAddressRange_v2)(&start, &size, address) ||
        adopted_overlapping(start, size))
        return false;
    *range = (ByteRange){MIN(range->start, start), MAX(range->end, start + size)};
    return true;
}

Allocation *interposer_memory_at(uint64_t address)
{
    ByteRange range = {address, address};
    if (address < LOWEST_ADDRESS || !find_range(address, &range))
        return allocation_at(address);
    // Adjacent mappings count as one allocation.
    while (find_range(range.end, &range) || find_range(range.start - 1, &range))
        ;
    CUmemorytype type = CU_MEMORYTYPE_DEVICE;
    REAL(cuPointerGetAttribute)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    Allocation *allocation =
        memory_adopt(type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED : MEMORY_DEVICE, range.start,
                     range.end - range.start);
    allocation->host_visible = allocation->is_unguardable = type == CU_MEMORYTYPE_HOST;
    allocation->written.excuse = EXEMPT_UNSEEN_WRITES;
    allocation->host->is_borrowed = true;
    arrput(borrowed, allocation);
    return allocation;
}

void interposer_forget_borrowed(void)
{
    while (arrlen(borrowed))
        memory_forget(arrpop(borrowed));
}

void interposer_forget_memory(const void *context)
{
    FOR_ALLOCATIONS (allocation)
        if (state_of(allocation)->context == context)
            memory_forget(allocation);
    recycling_forget_all();
}

// --- Allocating

static Allocation *note_allocation(MemoryKind kind, uint64_t address, uint64_t size)
{
    Allocation *allocation = memory_adopt(kind, address, size);
    allocation->made_by = call_site();
    if (kind != MEMORY_DEVICE) {
        allocation->host_visible = true;
        allocation->is_unguardable =
            (kind != MEMORY_REGISTERED && address % PAGE_BYTES) ||
            (kind == MEMORY_MANAGED && (leaves_managed_open || size > MOST_GUARDED_MANAGED));
    }
    return allocation;
}

// Whole pages, so that they can be protected.
static uint64_t with_host_margin(uint64_t size)
{
    return ROUND_UP(size + adopted_device_margin(size), PAGE_BYTES);
}

static void note_host_visible(MemoryKind kind, uint64_t address, uint64_t size, bool is_readable)
{
    Allocation *allocation = note_allocation(kind, address, size);
    allocation->is_unguardable |= allocation_count() > MOST_MIRRORS;
    uint64_t redzone = ROUND_UP(size + ADOPTED_MARGIN, PAGE_BYTES) - size;
    if (!is_readable || !host_writes_begin(allocation, redzone))
        written_mark(&allocation->written, 0, size);
}

void interposer_stop_guarding_managed(void)
{
    if (leaves_managed_open)
        return;
    FOR_ALLOCATIONS (allocation) {
        if (allocation->kind == MEMORY_MANAGED) {
            guard_lift(allocation);
            allocation->is_unguardable = true;
        }
    }
    leaves_managed_open = true;
}

static bool reclaims_memory(Status status)
{
    RealContext *context = (RealContext *)call_current.context;
    return status == CUDA_ERROR_OUT_OF_MEMORY && (recycling_release_all() || context_trim(context));
}

static bool is_plausible(const void *result, size_t size)
{
    return result && size && size < SIZE_MAX / 2 && call_current.context;
}

// A script's memory pools are turned off, so it may allocate in a capture, as a pool would allow.
static bool stands_in_for_pool(void)
{
    return interposer_has_captures() && host_stack_has_script();
}

CUresult observe_cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    if (!is_plausible(address, size))
        return forward();
    bool relaxes = stands_in_for_pool();
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (relaxes)
        mode = interposer_swap_capture_mode(mode);
    Status status = CUDA_SUCCESS;
    do
        status = recycling_allocate(address, size + adopted_device_margin(size));
    while (!relaxes && reclaims_memory(status));
    if (relaxes)
        interposer_swap_capture_mode(mode);
    if (!status)
        note_allocation(MEMORY_DEVICE, *address, size);
    return status;
}

CUresult observe_cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width,
                                    size_t height, unsigned element_bytes)
{
    if (!is_plausible(address, width) || !is_plausible(pitch, height))
        return forward();
    size_t rows = height + ROUND_UP(ADOPTED_MARGIN, width) / width;
    Status status = CUDA_SUCCESS;
    do
        status = UNLOCKED(REAL(cuMemAllocPitch_v2)(address, pitch, width, rows, element_bytes));
    while (reclaims_memory(status));
    if (status)
        return status;
    Allocation *allocation = note_allocation(MEMORY_DEVICE, *address, *pitch * height);
    allocation->pitch = *pitch;
    allocation->width = width;
    return status;
}

// Elsewhere, as under WSL, the host may not touch managed memory while any kernel runs.
static bool is_managed_always_mapped(void)
{
    return context_attribute(call_current.context, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
}

CUresult observe_cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    if (!is_plausible(address, size))
        return forward();
    Status status = UNLOCKED(REAL(cuMemAllocManaged)(address, with_host_margin(size), flags));
    if (!status)
        note_host_visible(MEMORY_MANAGED, *address, size, is_managed_always_mapped());
    return status;
}

// Write-combined memory is too slow to read.
CUresult observe_cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    if (!is_plausible(pointer, size))
        return forward();
    Status status = UNLOCKED(REAL(cuMemHostAlloc)(pointer, with_host_margin(size), flags));
    if (!status)
        note_host_visible(MEMORY_PINNED, (uintptr_t)*pointer, size,
                          !(flags & CU_MEMHOSTALLOC_WRITECOMBINED));
    return status;
}

CUresult observe_cuMemAllocHost_v2(void **pointer, size_t size)
{
    return observe_cuMemHostAlloc(pointer, size, 0);
}

CUresult observe_cuMemHostRegister_v2(void *pointer, size_t size, unsigned flags)
{
    Status status = forward();
    if (status)
        return status;
    size = pageable_check_registration((uintptr_t)pointer, size);
    Allocation *allocation = note_allocation(MEMORY_REGISTERED, (uintptr_t)pointer, size);
    written_mark(&allocation->written, 0, size);
    allocation->is_read_only = flags & CU_MEMHOSTREGISTER_READ_ONLY;
    allocation->is_unguardable = allocation->is_read_only || flags & CU_MEMHOSTREGISTER_IOMEMORY;
    return status;
}

void interposer_note_pooled(Allocation *allocation, Stream *stream)
{
    static MemoryPool any_pool;
    allocation->host->pool = &any_pool;
    allocation->host->born = stream_advance(stream);
}

CUresult observe_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                         CUstream stream)
{
    if (is_plausible(address, size) && interposer_is_capturing(stream))
        return interposer_capture_allocation(address, size, stream);
    if (!is_plausible(address, size) || !interposer_stream(stream))
        return forward();
    size_t padded = size + adopted_device_margin(size);
    CUstream real = interposer_real_stream(stream);
    Status status = CUDA_SUCCESS;
    do
        status = UNLOCKED(pool ? REAL(cuMemAllocFromPoolAsync)(address, padded, pool, real)
                               : REAL(cuMemAllocAsync)(address, padded, real));
    while (reclaims_memory(status));
    if (status)
        return status;
    interposer_note_pooled(note_allocation(MEMORY_DEVICE, *address, size),
                           interposer_stream(stream));
    return status;
}

CUresult observe_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
    return observe_cuMemAllocFromPoolAsync(address, size, NULL, stream);
}

// --- Freeing

static bool is_borrowed(uint64_t address)
{
    const Allocation *allocation = interposer_memory_at(address);
    if (!allocation || allocation->freed || !allocation->host->is_borrowed)
        return false;
    interposer_forget_borrowed();
    return true;
}

static Status free_now(FreeFamily family, uint64_t address)
{
    if (!address || !call_current.context || is_borrowed(address)) {
        if (address && memory_at(address))
            memory_forget(memory_at(address));
        return forward();
    }
    Status status = memory_check_free(family, address);
    if (status || stands_in_for_pool()) // the graph may still use the memory
        return status;
    Allocation *allocation = allocation_at(address);
    bool is_pooled = allocation->host->pool;
    if (!is_pooled && !(family == FREE_DEVICE && memory_is_freed_as_tensor(allocation)))
        status = UNLOCKED(REAL(cuCtxSynchronize)());
    if (status)
        return status;
    memory_free(family, address);
    if (interposer_is_graph_memory(address))
        return CUDA_SUCCESS;
    if (family == FREE_DEVICE && !is_pooled) {
        recycling_take_back(allocation);
        return CUDA_SUCCESS;
    }
    memory_forget(allocation);
    return forward();
}

CUresult observe_cuMemFree_v2(CUdeviceptr address)
{
    return free_now(FREE_DEVICE, address);
}

CUresult observe_cuMemFreeHost(void *pointer)
{
    return free_now(FREE_PINNED, (uintptr_t)pointer);
}

CUresult observe_cuMemHostUnregister(void *pointer)
{
    return free_now(FREE_REGISTERED, (uintptr_t)pointer);
}

// A pool keeps its addresses, so the record can stay until the address is allocated again.
CUresult observe_cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    if (interposer_is_capturing(stream))
        return interposer_capture_free(address, stream);
    if (!address || !interposer_stream(stream) || is_borrowed(address))
        return forward();
    Status status = memory_free_in_stream(address, interposer_stream(stream));
    return status || interposer_is_graph_memory(address) ? status : forward();
}

void interposer_free_quietly(uint64_t address)
{
    Allocation *allocation = memory_at(address);
    if (!allocation || stands_in_for_pool())
        return;
    if (!queue_is_idle())
        UNLOCKED(REAL(cuCtxSynchronize)());
    memory_free_quietly(address);
    recycling_take_back(allocation);
}

bool interposer_peek(void *bytes, const Allocation *allocation, uint64_t offset, size_t size)
{
    const RealContext *context = context_current();
    return context &&
           context->device.download(&context->device, bytes, allocation->address + offset, size);
}

void interposer_read(void *bytes, const Allocation *allocation, uint64_t offset, size_t size)
{
    UNLOCKED(REAL(cuMemcpyDtoH_v2)(bytes, allocation->address + offset, size));
}
