// The device's size is fixed when first needed, since programs compare free memory before and
// after. Large allocations are also checked against the memory that the machine has at that time.
#include "runtime/capacity.h"

#include "base/machine.h"
#include "finding/channel.h"
#include "model/blame.h"
#include "runtime/call.h"

// One byte of device memory costs this many bytes of host memory:
enum {
    SHADOW_FACTOR = 6, // while a launch writes it in a scattered order
    PLAIN_FACTOR = 2,  // at most, while a launch accesses it in order
};

// Pinned memory is mostly copied, so only a part of it counts against the device.
enum { HOST_SHARE = 4 };
enum { LARGE = 16 * MIB };
#define LARGEST_GPU ((uint64_t)192 << 30)

static bool is_refused; // since the last launch

static uint64_t machine_room(void)
{
    return machine_room_for_process(channel_tally()->settings.memory_limit);
}

uint64_t capacity_total(Device *device)
{
    if (!device->memory_total)
        device->memory_total =
            channel_tally()->settings.device_memory
                ?: MAX(machine_room() / SHADOW_FACTOR / device_count() / MIB, 1) * MIB;
    return device->memory_total;
}

static uint64_t unused(void)
{
    uint64_t total = capacity_total(device_current());
    return total - MIN(device_current()->memory_used, total);
}

uint64_t capacity_free(void)
{
    uint64_t by_machine = MAX(machine_room() / PLAIN_FACTOR, LARGE - 1);
    return MIN(unused(), by_machine);
}

static uint64_t share_of(MemoryKind kind)
{
    return kind == MEMORY_PINNED || kind == MEMORY_REGISTERED ? HOST_SHARE : 1;
}

// The largest allocation of a kind that would be admitted, or at least `wanted` if that fits.
static uint64_t largest(MemoryKind kind, uint64_t wanted)
{
    uint64_t by_device = unused() * share_of(kind);
    if (wanted < LARGE)
        return by_device;
    // Registered memory is there already, and needs only a state for each word.
    uint64_t room = machine_room();
    uint64_t by_machine = kind == MEMORY_REGISTERED ? room * sizeof(uint32_t) : room / PLAIN_FACTOR;
    return MIN(by_device, MAX(by_machine, LARGE - 1));
}

static void report_refusal(uint64_t size, uint64_t limit)
{
    if (!is_refused)
        channel_tally()->processes_over_capacity++;
    is_refused = true;
    uint64_t used = device_current()->memory_used;
    if (used < LARGEST_GPU && size < LARGEST_GPU - used)
        blame_note_refusal();
    HostCall call = call_site();
    uint64_t key = call_key(CAUSE_OVER_CAPACITY, call);
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_OVER_CAPACITY);
    finding_add_host(finding, ROLE_CALL, call.stack, call.name);
    finding->facts.refused.given = size;
    finding->facts.refused.limit = limit;
    finding->memory.size = capacity_total(device_current());
    channel_send(key, finding);
}

bool capacity_admits(MemoryKind kind, uint64_t size)
{
    uint64_t limit = largest(kind, size);
    if (size > limit)
        report_refusal(size, limit);
    return size <= limit;
}

void capacity_take(const Allocation *allocation)
{
    device_at(allocation->device)->memory_used += allocation->size / share_of(allocation->kind);
}

void capacity_give_back(const Allocation *allocation)
{
    device_at(allocation->device)->memory_used -= allocation->size / share_of(allocation->kind);
}

void capacity_note_launch(void)
{
    if (is_refused)
        channel_tally()->processes_over_capacity--;
    is_refused = false;
}
