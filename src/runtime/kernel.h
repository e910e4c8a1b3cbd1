// Kernels on the CPU engine.
#pragma once

#include "runtime/launching.h"

// Fills in the function's record on first use, and returns it.
Function *kernel_prepare(Function *function);

uint32_t kernel_max_threads(const Function *function);
uint32_t kernel_max_cluster(const Function *function); // in blocks
// How many blocks one multiprocessor holds at once; 0 if they could not be launched.
uint32_t kernel_occupancy(const Function *function, uint64_t threads, uint64_t dynamic_shared);

// Reports why the launch would be refused, in any stream, and launches nothing.
Status kernel_check(LaunchRequest request);
Status kernel_launch(const LaunchRequest *request);
