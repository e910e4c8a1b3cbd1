// Declares api_<name> for every call in the table of entry points, with the type that CUDA gives
// it. The gate has taken the lock and seen to what the call needs before one of them runs.
#pragma once

#include "cuda/abi.h"
#include "runtime/call.h"
#include "runtime/device.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define CALL(name, needs) typeof(name) api_##name;
#define SAME(name, other)
#include "cuda/entry_points.def"
#undef CALL
#undef SAME
#pragma GCC diagnostic pop

// Hands a value back through a pointer that the caller may have left null, and gives the status.
#define ANSWER(pointer, value) ((pointer) ? (*(pointer) = (value), 0) : CUDA_ERROR_INVALID_VALUE)

static inline Status api_check_device(int device)
{
    return device_at(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
