// Allocations, from the call that makes them to the call that frees them.
#include "runtime/memory.h"

#include "finding/channel.h"
#include "model/adopted.h"
#include "runtime/capacity.h"
#include "runtime/hazards/fault.h"
#include "runtime/hazards/fetch.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/guard.h"
#include "runtime/hazards/leftovers.h"
#include "runtime/hazards/unread.h"
#include "runtime/host/io.h"
#include "runtime/host/pageable.h"
#include "runtime/host/watchpoint.h"
#include "runtime/host/writes.h"
#include "runtime/mirror.h"
#include "runtime/peer.h"
#include "runtime/tensors/cache.h"
#include "runtime/tensors/operator.h"

#include <sys/mman.h>

Allocation *memory_at(uint64_t address)
{
    Allocation *allocation = allocation_at(address);
    return allocation && !allocation->freed ? allocation : NULL;
}

// --- Allocating

// Charges the allocation to the device, and starts catching host accesses to it.
static Allocation *enter(Allocation *allocation, const void *context)
{
    peer_place(allocation, NULL);
    capacity_take(allocation);
    state_of(allocation)->context = context;
    if (allocation->kind != MEMORY_DEVICE && allocation->kind != MEMORY_ARRAY)
        io_expect(allocation);
    fault_watch();
    return allocation;
}

static Allocation *enter_from_call(Allocation *allocation, unsigned flags)
{
    if (!allocation)
        return NULL;
    allocation->made_by = call_site();
    state_of(allocation)->flags = flags;
    return enter(allocation, call_current.context);
}

Allocation *memory_allocate(MemoryKind kind, uint64_t size, unsigned flags)
{
    if (!capacity_admits(kind, size))
        return NULL;
    bool is_device_only = kind == MEMORY_DEVICE || kind == MEMORY_ARRAY;
    Allocation *allocation = enter_from_call(
        is_device_only ? allocation_new(kind, size, NULL) : mirror_new(kind, size), flags);
    if (allocation && !is_device_only)
        watchpoint_set_on_end(allocation);
    return allocation;
}

static void enter_pool(Allocation *allocation, MemoryPool *pool, Moment born)
{
    pool->used += allocation->size;
    pool->most_used = MAX(pool->most_used, pool->used);
    peer_place(allocation, pool);
    allocation->host->pool = pool;
    allocation->host->born = born;
}

Allocation *memory_allocate_in_stream(uint64_t size, MemoryPool *pool, Stream *stream)
{
    if (pool->limit && size > pool->limit - pool->used)
        return NULL;
    ON_DEVICE(pool->device);
    Allocation *allocation = memory_allocate(MEMORY_DEVICE, size, 0);
    if (allocation)
        enter_pool(allocation, pool, stream_advance(stream));
    return allocation;
}

Allocation *memory_reserve(uint64_t size, Device *device, DeviceSet peers)
{
    ON_DEVICE(device);
    Allocation *allocation =
        size <= capacity_total(device_current()) || capacity_admits(MEMORY_DEVICE, size)
            ? allocation_new(MEMORY_DEVICE, size, NULL)
            : NULL;
    if (!allocation)
        return NULL;
    allocation->keeps_address = true;
    allocation->device = (uint8_t)device->ordinal;
    allocation->graph_peers = peers;
    allocation->made_by = call_site();
    allocation_free(allocation);
    return allocation;
}

static void revive(Allocation *allocation, const void *context, Moment born)
{
    if (!allocation_revive(allocation))
        channel_refuse(NULL, "there is no room for a graph's allocation; try a smaller input");
    ON_DEVICE(device_at(allocation->device));
    enter_pool(enter(allocation, context), &device_current()->graph_pool, born);
}

Status memory_renew(Allocation *allocation, Stream *stream)
{
    if (!allocation->freed) {
        arrput(allocation->host->rebirths, stream_advance(stream));
        allocation->host->free_issued = false;
        return CUDA_SUCCESS;
    }
    ON_DEVICE(device_at(allocation->device));
    if (!capacity_admits(allocation->kind, allocation->size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    revive(allocation, call_current.context, stream_advance(stream));
    return CUDA_SUCCESS;
}

Allocation *memory_allocate_variable(const PtxVariable *variable)
{
    MemoryKind kind = variable->space == PTX_SPACE_CONST ? MEMORY_CONSTANT : MEMORY_VARIABLE;
    uint64_t size = MAX(variable->size, 1);
    Allocation *allocation =
        variable->managed ? mirror_new(kind, size) : allocation_new(kind, size, NULL);
    if (!allocation)
        return NULL;
    peer_place(allocation, NULL);
    capacity_take(allocation);
    allocation->name = variable->name;
    written_mark(&allocation->written, 0, size);
    fault_watch();
    if (variable->managed) {
        io_expect(allocation);
        watchpoint_set_on_end(allocation);
    }
    return allocation;
}

static bool overlaps_registered(uint64_t address, uint64_t size)
{
    bool overlaps = false;
    FOR_ALLOCATIONS (allocation) {
        uint64_t start = state_host_address(allocation);
        overlaps |= allocation->kind == MEMORY_REGISTERED && start < address + size &&
                    address < start + allocation->size;
    }
    return overlaps;
}

static bool is_mapped(uint64_t address, uint64_t size)
{
    uint64_t lead = address % PAGE_BYTES;
    return msync((void *)(address - lead), size + lead, MS_ASYNC) == 0;
}

Status memory_register(void *address, uint64_t size, unsigned flags)
{
    uint64_t start = (uintptr_t)address;
    if (size == 0 || allocation_range_holds(start) || !is_mapped(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    size = pageable_check_registration(start, size);
    if (overlaps_registered(start, size))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    if (!capacity_admits(MEMORY_REGISTERED, size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    Allocation *allocation =
        enter_from_call(allocation_new(MEMORY_REGISTERED, size, address), flags);
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation->host_visible = true;
    allocation->is_read_only = allocation->is_unguardable = flags & CU_MEMHOSTREGISTER_READ_ONLY;
    written_mark(&allocation->written, 0, size);
    allocation_alias_host(allocation);
    return CUDA_SUCCESS;
}

// --- Freeing

static void release(Allocation *allocation, HostCall call)
{
    HostState *state = allocation->host;
    capacity_give_back(allocation);
    if (state->pool)
        state->pool->used -= allocation->size;
    footprint_forget(allocation);
    fetch_forget(allocation);
    leftovers_check_at_end(allocation);
    unread_check_at_end(allocation);
    guard_lift(allocation);
    host_writes_end(allocation);
    if (state->opened)
        mirror_close_addresses(allocation);

    allocation->freed_by = call;
    if (state->is_mirrored)
        mirror_free(allocation);
    else
        allocation_free(allocation);
    free(state->protections);
    free(state);
    allocation->host = NULL;
}

void memory_forget(Allocation *allocation)
{
    if (!allocation->freed)
        release(allocation, (HostCall){0});
    adopted_remove(allocation);
}

Allocation *memory_adopt(MemoryKind kind, uint64_t address, uint64_t size)
{
    for (Allocation *stale; (stale = adopted_overlapping(address, size));)
        memory_forget(stale);
    return enter(allocation_adopt(kind, address, size, true), call_current.context);
}

// The call that frees this kind of memory, or NULL if the host cannot.
static const char *right_call(MemoryKind kind, FreeFamily *family)
{
    static const struct {
        const char *names[2]; // by Api
        FreeFamily family;
    } calls[] = {
        [MEMORY_DEVICE] = {{"cuMemFree", "cudaFree"}, FREE_DEVICE},
        [MEMORY_MANAGED] = {{"cuMemFree", "cudaFree"}, FREE_DEVICE},
        [MEMORY_PINNED] = {{"cuMemFreeHost", "cudaFreeHost"}, FREE_PINNED},
        [MEMORY_REGISTERED] = {{"cuMemHostUnregister", "cudaHostUnregister"}, FREE_REGISTERED},
        [MEMORY_ARRAY] = {{"cuArrayDestroy", "cudaFreeArray"}, FREE_ARRAY},
    };
    if (kind >= COUNT_OF(calls))
        return NULL;
    *family = calls[kind].family;
    return calls[kind].names[call_current.api];
}

static Status refuse_free(Cause cause, Status status, Allocation *allocation, uint64_t address,
                          const char *expected)
{
    Finding *finding = call_refusal(cause, status);
    if (!finding)
        return status;
    if (cause == CAUSE_BAD_FREE) {
        finding->facts.refused.given = address;
        finding->facts.refused.expected = finding_text(finding, expected);
    }
    if (allocation)
        allocation_describe(allocation, (int64_t)state_offset(allocation, address), finding);
    call_send_refusal(finding);
    return status;
}

Status memory_check_free(FreeFamily family, uint64_t address)
{
    Allocation *allocation = allocation_at(address);
    Status invalid = CUDA_ERROR_INVALID_VALUE;
    if (!allocation) {
        Status status = family == FREE_REGISTERED ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : invalid;
        return refuse_free(CAUSE_BAD_FREE, status, allocation_nearest(address), address, NULL);
    }
    if (allocation->freed || state_of(allocation)->free_issued)
        return refuse_free(CAUSE_DOUBLE_FREE, invalid, allocation, address, NULL);
    FreeFamily right_family = family;
    const char *expected = right_call(allocation->kind, &right_family);
    if (!expected || right_family != family)
        return refuse_free(CAUSE_BAD_FREE, invalid, allocation, address, expected);
    if (state_offset(allocation, address) != 0)
        return refuse_free(CAUSE_BAD_FREE, invalid, allocation, address, NULL);
    return CUDA_SUCCESS;
}

typedef struct {
    Work work;
    Allocation *allocation;
} Free;

static bool run_free(Work *work)
{
    Allocation *allocation = ((Free *)work)->allocation;
    if (allocation->freed)
        return true;
    footprint_check_free(allocation, work->clock, work->stream, work->call);
    HostState old = *allocation->host;
    release(allocation, work->call);
    if (arrlen(old.rebirths) > 0) {
        revive(allocation, old.context, old.rebirths[0]);
        arrdel(old.rebirths, 0);
        allocation->host->rebirths = old.rebirths;
        allocation->host->free_issued = old.free_issued;
    } else {
        arrfree(old.rebirths);
    }
    return true;
}

Status memory_free_in_stream(uint64_t address, Stream *stream)
{
    static const WorkType type = {.run = run_free};
    Allocation *allocation = allocation_at(address);
    Status status = memory_check_free(FREE_DEVICE, address);
    if (status)
        return status;
    allocation->host->free_issued = true;
    Free *work = NEW_WITH(Free, .work.call = call_site(), .allocation = allocation);
    queue_submit(stream, &work->work, &type);
    return CUDA_SUCCESS;
}

void memory_free_quietly(uint64_t address)
{
    Allocation *allocation = memory_at(address);
    if (allocation && queue_is_idle()) {
        cache_note_free(allocation);
        release(allocation, call_site());
    } else if (allocation) {
        memory_free(FREE_DEVICE, address);
    }
}

bool memory_is_freed_as_tensor(const Allocation *allocation)
{
    return (allocation->host->cached_for || operator_is_running()) && queue_is_idle();
}

Status memory_free(FreeFamily family, uint64_t address)
{
    Allocation *allocation = allocation_at(address);
    Status status = memory_check_free(family, address);
    if (status)
        return status;
    allocation->host->free_issued = true;
    if (allocation->barred) // any device may have been given a copy of it
        queue_run_delayed(UINT64_MAX);

    // Freeing waits for the devices that have the memory, unless the allocation is stream-ordered
    // or a tensor.
    if (allocation->host->pool)
        footprint_check_free(allocation, stream_host_clock(), NULL, call_site());
    else if (family == FREE_DEVICE && memory_is_freed_as_tensor(allocation))
        cache_note_free(allocation);
    else
        status = queue_wait_for_devices(~allocation->barred | device_bit(device_current()));
    if (!allocation->freed)
        release(allocation, call_site());
    return status;
}

void memory_free_context(const void *context)
{
    FOR_ALLOCATIONS (allocation)
        if (allocation->host && allocation->host->context == context)
            release(allocation, call_site());
}

void memory_free_heap(Device *device)
{
    FOR_ALLOCATIONS (allocation)
        if (allocation->kind == MEMORY_HEAP && allocation->device == device->ordinal)
            allocation_free(allocation);
    device->heap.used = 0;
}

// --- Reports

void memory_excuse(uint64_t address)
{
    Allocation *allocation = allocation_at(address) ?: allocation_nearest(address);
    if (allocation)
        allocation->written.excuse = EXEMPT_REFUSED_CALL;
}

void memory_excuse_all(Exemption excuse)
{
    FOR_ALLOCATIONS (allocation) {
        allocation->written.excuse = excuse;
        leftovers_forget(allocation);
        unread_give_up(allocation);
    }
}

void memory_report_leaks(void)
{
    if (!channel_tally()->settings.leaks)
        return;
    // After an abort every free is refused, so what is left is no leak.
    for (int device = 0; device < device_count(); device++)
        if (device_at(device)->fault)
            return;
    FOR_ALLOCATIONS (allocation) {
        uint64_t key = call_key(CAUSE_NEVER_FREED, allocation->made_by);
        if (!allocation->made_by.stack || allocation->kind == MEMORY_REGISTERED ||
            !channel_is_new(key, 1))
            continue;
        Finding *finding = finding_new(CAUSE_NEVER_FREED);
        allocation_describe(allocation, 0, finding);
        channel_send(key, finding);
    }
}
