// What a CUDA call returns. The driver and the runtime number their errors alike, so one type
// serves both; only the names differ.
#pragma once

#include "base/base.h"

// Has cuda.h declare every version of a call under its own name, instead of renaming them.
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#undef __CUDA_API_VERSION_INTERNAL
#include <driver_types.h>

typedef int Status; // a CUresult or a cudaError_t

typedef enum { API_DRIVER, API_RUNTIME } Api;

// Each is NULL for a number that the API does not have.
const char *status_name(Api api, Status status);
const char *status_description(Api api, Status status);
