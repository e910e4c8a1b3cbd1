// Freed device memory is quarantined for a while, so that a stale pointer does not land in another
// allocation. Then it is kept for later allocations, since the driver's are slow and its frees wait
// for the device. That also stands in for the pools of PyTorch and CuPy, which are turned off.
#pragma once

#include "cuda/interpose/interposer.h"

// As cuMemAlloc().
Status recycling_allocate(CUdeviceptr *address, uint64_t bytes);
// For an allocation that the program has freed. Work that is under way may still use it.
void recycling_take_back(Allocation *allocation);
// Gives the driver all that the program has freed. False if there was nothing.
bool recycling_release_all(void);
// For when a context has ended. What other contexts have freed is leaked.
void recycling_forget_all(void);
