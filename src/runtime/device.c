// The device's occupancy rule, its stack limit and its fault.
#include "runtime/device.h"

enum { SHARED_GRANULE = 128 };

static Status fault, sticky_error;
static uint64_t stack_limit = UINT64_MAX;

uint32_t device_resident_blocks(uint64_t threads, uint64_t shared_bytes)
{
    if (threads == 0 || threads > DEVICE_MAX_THREADS || shared_bytes > DEVICE_SHARED_OPT_IN)
        return 0;
    uint64_t by_threads = DEVICE_THREADS_PER_MULTIPROCESSOR / ROUND_UP(threads, DEVICE_WARP_SIZE);
    uint64_t by_shared = DEVICE_SHARED_PER_MULTIPROCESSOR /
                         ROUND_UP(shared_bytes + DEVICE_SHARED_RESERVED, SHARED_GRANULE);
    return MIN(MIN(by_threads, by_shared), DEVICE_BLOCKS_PER_MULTIPROCESSOR);
}

void device_set_stack_limit(uint64_t bytes)
{
    stack_limit = bytes;
}

uint64_t device_stack_limit(void)
{
    return stack_limit;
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
