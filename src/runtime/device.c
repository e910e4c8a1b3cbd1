// The process's devices, which are all alike.
#include "runtime/device.h"

#include "finding/channel.h"

#include <pthread.h>

static Device devices[MOST_DEVICES];
static _Thread_local int current;

static void set_up(void)
{
    for (Device *device = devices; device < devices + MOST_DEVICES; device++)
        *device = (Device){.ordinal = (int)(device - devices),
                           .primary.device = device,
                           .default_pool.device = device,
                           .graph_pool.device = device,
                           .current_pool = &device->default_pool,
                           .heap.barred = ~(1U << (device - devices))};
}

static Device *numbered(int ordinal)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    return &devices[ordinal];
}

int device_count(void)
{
    return (int)(channel_tally()->settings.devices ?: 1);
}

Device *device_at(int ordinal)
{
    return ordinal == 0 || (ordinal > 0 && ordinal < device_count()) ? numbered(ordinal) : NULL;
}

Device *device_current(void)
{
    return numbered(current);
}

Device *device_select(Device *device)
{
    Device *earlier = device_current();
    current = device->ordinal;
    return earlier;
}
