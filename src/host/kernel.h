// Launching kernels: the mistakes that refuse a launch, and what follows from its outcome. This is
// the one place where src/host meets the engine.
#pragma once

#include "host/module.h"
#include "host/queue.h"

typedef struct {
    Function *function;
    Dim3 grid, block;
    uint64_t dynamic_shared;
    Stream *stream; // NULL if the call's handle stands for none
    bool cooperative;
    // The arguments: a pointer to each, or all of them packed.
    void *const *arguments;
    const void *packed;
    size_t packed_bytes;
} LaunchRequest;

// Fills in the function's record on first use, and returns it.
Function *kernel_prepare(Function *function);

uint32_t kernel_max_threads(const Function *function);
// How many blocks one multiprocessor holds at once; 0 if they could not be launched.
uint32_t kernel_occupancy(const Function *function, uint64_t threads, uint64_t dynamic_shared);

// What a script says of the launches that this thread makes from now on; NULL ends that. A suspect
// launch has been reported for the types of its arguments, which explains the gaps that it leaves.
void kernel_describe_launches(const char *notes, bool are_suspect);

Status kernel_launch(const LaunchRequest *request);

void kernel_set_heap_limit(uint64_t bytes);
