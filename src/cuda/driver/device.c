// The calls that query the driver and its devices.
#include "cuda/api.h"

#include "cuda/attributes.h"
#include "runtime/capacity.h"
#include "runtime/peer.h"

#include <stdio.h>

static const char device_name[] = "warpcheck CPU device";

static Status answer_text(char *buffer, int length, const char *text)
{
    if (!buffer || length <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(buffer, length, "%s", text);
    return CUDA_SUCCESS;
}

CUresult api_cuDriverGetVersion(int *version)
{
    return ANSWER(version, CUDA_VERSION);
}

CUresult api_cuDeviceGetCount(int *count)
{
    if (!host_stack_has_script()) // a script's hooks know whether the script itself is asking
        peer_note_count(call_site());
    return ANSWER(count, device_count());
}

CUresult api_cuDeviceGet(CUdevice *device, int ordinal)
{
    return api_check_device(ordinal) ?: ANSWER(device, ordinal);
}

CUresult api_cuDeviceGetName(char *name, int length, CUdevice device)
{
    return api_check_device(device) ?: answer_text(name, length, device_name);
}

CUresult api_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    if (api_check_device(device))
        return CUDA_ERROR_INVALID_DEVICE;
    CUuuid own = {0};
    snprintf(own.bytes, sizeof own.bytes, "warpcheck-cpu-%x", device & 0xf);
    return ANSWER(uuid, own);
}

CUresult api_cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    return api_check_device(device) ?: ANSWER(bytes, capacity_total(device_at(device)));
}

CUresult api_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    if (attribute == 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    return api_check_device(device)
               ?: ANSWER(value, attributes_value(device_at(device), attribute));
}

CUresult api_cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
    return api_cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)
               ?: api_cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                           device);
}

CUresult api_cuDeviceGetPCIBusId(char *id, int length, CUdevice device)
{
    char bus_id[sizeof "0000:00:00.0"];
    snprintf(bus_id, sizeof bus_id, "0000:%02x:00.0", device & 0xff);
    return api_check_device(device) ?: answer_text(id, length, bus_id);
}

// The domain and the function may be left out, and the bus is the ordinal. All else is 0.
CUresult api_cuDeviceGetByPCIBusId(CUdevice *device, const char *id)
{
    if (!id || !strchr(id, ':'))
        return CUDA_ERROR_INVALID_VALUE;
    const char *bus = strchr(id, ':') == strrchr(id, ':') ? id : strchr(id, ':') + 1;
    char *rest = NULL;
    unsigned long ordinal = strtoul(bus, &rest, 16);
    if (id + strspn(id, "0:") < bus || rest[strspn(rest, "0:.")] ||
        ordinal >= (unsigned)device_count())
        return CUDA_ERROR_INVALID_DEVICE;
    return ANSWER(device, (int)ordinal);
}
