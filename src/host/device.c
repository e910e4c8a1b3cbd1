// The device's memory size, its occupancy rule and its fault.
#include "host/device.h"

#include <stdio.h>
#include <unistd.h>

enum {
    SHADOW_FACTOR = 6, // bytes of this machine's memory for each of the device's
    SHARED_GRANULE = 128,
};

static Status fault, sticky_error;

// The number in a control group's file, which may be missing or say "max".
static uint64_t group_limit(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    uint64_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : UINT64_MAX;
}

uint64_t device_memory_bytes(void)
{
    static uint64_t bytes;
    if (!bytes) {
        uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
        uint64_t group = group_limit("/sys/fs/cgroup/memory.max");
        uint64_t old_group = group_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes");
        bytes = MIN(machine, MIN(group, old_group)) / SHADOW_FACTOR >> 20 << 20;
    }
    return bytes;
}

uint32_t device_resident_blocks(uint64_t threads, uint64_t shared_bytes)
{
    if (threads == 0 || threads > DEVICE_MAX_THREADS || shared_bytes > DEVICE_SHARED_OPT_IN)
        return 0;
    uint64_t by_threads = DEVICE_THREADS_PER_MULTIPROCESSOR / ROUND_UP(threads, DEVICE_WARP_SIZE);
    uint64_t by_shared = DEVICE_SHARED_PER_MULTIPROCESSOR /
                         ROUND_UP(shared_bytes + DEVICE_SHARED_RESERVED, SHARED_GRANULE);
    return MIN(MIN(by_threads, by_shared), DEVICE_BLOCKS_PER_MULTIPROCESSOR);
}

void device_set_fault(Status status)
{
    if (!fault)
        fault = status;
}

Status device_fault(void)
{
    return fault;
}

Status device_surface_fault(void)
{
    return sticky_error = fault;
}

Status device_sticky_error(void)
{
    return sticky_error;
}

void device_clear_fault(void)
{
    fault = sticky_error = CUDA_SUCCESS;
}
