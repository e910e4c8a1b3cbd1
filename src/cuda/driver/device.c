// The calls that query the driver and its devices.
#include "cuda/api.h"

#include "cuda/attributes.h"
#include "runtime/capacity.h"

#include <stdio.h>

static const char device_name[] = "warpcheck CPU device";
static const char bus_id[] = "0000:00:00.0";
static const CUuuid device_uuid = {"warpcheck-cpu-0"};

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
    return api_check_device(device) ?: ANSWER(uuid, device_uuid);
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
    return api_check_device(device) ?: answer_text(id, length, bus_id);
}

// The domain and the function may be left out, and every part of this device's id is 0.
CUresult api_cuDeviceGetByPCIBusId(CUdevice *device, const char *id)
{
    if (!id || !strchr(id, ':'))
        return CUDA_ERROR_INVALID_VALUE;
    return id[strspn(id, "0:.")] ? CUDA_ERROR_INVALID_DEVICE : ANSWER(device, 0);
}

CUresult api_cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    return api_check_device(device) ?: api_check_device(peer) ?: ANSWER(can, 0);
}
