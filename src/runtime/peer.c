// Each allocation carries the devices that are barred from it, so that a kernel tests one word.
#include "runtime/peer.h"

#include "finding/channel.h"
#include "runtime/state.h"
#include "runtime/streams/queue.h"

static void set_barred(Allocation *allocation, const MemoryPool *pool)
{
    const Device *owner = device_at(allocation->device);
    DeviceSet peers = allocation->keeps_address ? allocation->graph_peers
                      : pool                    ? pool->peers
                                                : owner->peers;
    DeviceSet admitted = device_bit(owner) | peers;
    bool is_open = allocation->host_visible || allocation->kind == MEMORY_REGISTERED;
    allocation->barred = is_open || device_count() == 1 ? 0 : ~admitted;
}

void peer_place(Allocation *allocation, const MemoryPool *pool)
{
    allocation->device = (uint8_t)(pool ? pool->device : device_current())->ordinal;
    allocation->is_from_pool = pool != NULL;
    set_barred(allocation, pool);
}

static void change(DeviceSet *peers, const Device *device, bool has_access)
{
    DeviceSet wanted = has_access ? *peers | device_bit(device) : *peers & ~device_bit(device);
    if (wanted == *peers)
        return;
    queue_run_delayed(UINT64_MAX); // with the access that it had when it was issued
    *peers = wanted;
    FOR_ALLOCATIONS (allocation)
        set_barred(allocation, allocation->host ? allocation->host->pool : NULL);
}

void peer_set_access(const Device *device, Device *owner, bool has_access)
{
    change(&owner->peers, device, has_access);
    owner->heap.barred = ~(device_bit(owner) | owner->peers);
}

void peer_set_pool_access(const Device *device, MemoryPool *pool, bool has_access)
{
    change(&pool->peers, device, has_access);
}

void peer_disconnect(Device *device)
{
    for (int other = 0; other < device_count(); other++) {
        peer_set_access(device, device_at(other), false);
        peer_set_access(device_at(other), device, false);
    }
}

Status peer_refuse(Cause cause, const Device *given, const Device *needed)
{
    Finding *finding = call_refusal(cause, CUDA_ERROR_INVALID_HANDLE);
    if (finding) {
        finding->facts.refused.given = given->ordinal;
        finding->facts.refused.limit = needed->ordinal;
        call_send_refusal(finding);
    }
    return CUDA_ERROR_INVALID_HANDLE;
}

void peer_note_count(HostCall call)
{
    const Settings *settings = &channel_tally()->settings;
    uint64_t key = call_key(CAUSE_DEVICES_COUNTED, call);
    if (settings->devices || settings->engine == ENGINE_GPU || !channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_DEVICES_COUNTED);
    finding_add_host(finding, ROLE_CALL, call.stack, call.name);
    channel_send(key, finding);
}

// --- Constants

void peer_note_write(Allocation *allocation, HostCall call)
{
    if (allocation->kind == MEMORY_CONSTANT)
        state_of(allocation)->set_by = call;
}

static const Allocation *set_twin_of(const Allocation *own)
{
    FOR_ALLOCATIONS (other)
        if (other->kind == MEMORY_CONSTANT && other->device != own->device &&
            other->size == own->size && other->host && other->host->set_by.name &&
            strcmp(other->name, own->name) == 0)
            return other;
    return NULL;
}

void peer_check_constants(const Launch *launch)
{
    if (device_count() == 1)
        return;
    FOR_EACH (variable, launch->traits->constants) {
        Allocation *own = (*variable)->initial || (*variable)->relocations
                              ? NULL
                              : allocation_at((*variable)->address);
        const Allocation *twin = own && !state_of(own)->set_by.name ? set_twin_of(own) : NULL;
        uint64_t key = call_key(CAUSE_CONSTANT_SET_ELSEWHERE, launch->call);
        if (!twin || !channel_is_new(key, 1))
            continue;
        Finding *finding = finding_new(CAUSE_CONSTANT_SET_ELSEWHERE);
        finding_add_host(finding, ROLE_WRITE, twin->host->set_by.stack, twin->host->set_by.name);
        finding->facts.object.device = twin->device;
        launch_describe(launch, finding);
        allocation_describe(own, 0, finding);
        channel_send(key, finding);
    }
}
