// The process's devices. There is one, so it is always current.
#include "runtime/device.h"

static Device devices[] = {
    {.model = device_models, .primary.device = devices, .current_pool = &devices->default_pool},
};

int device_count(void)
{
    return COUNT_OF(devices);
}

Device *device_at(int ordinal)
{
    return ordinal >= 0 && ordinal < device_count() ? &devices[ordinal] : NULL;
}

Device *device_current(void)
{
    return devices;
}
