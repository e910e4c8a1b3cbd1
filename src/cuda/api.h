// Declares api_<name> for every call in entry_points.def, with the type that CUDA gives it. Before
// such a function runs, the gate has taken the lock and checked the call's Needs.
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

// Stores a result through a pointer that may be null, and evaluates to the call's status.
#define ANSWER(pointer, value) ((pointer) ? (*(pointer) = (value), 0) : CUDA_ERROR_INVALID_VALUE)

static inline Status api_check_device(int device)
{
    return device_at(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
