// The device that a program sees: compute capability 8.0, with 108 multiprocessors.
#pragma once

#include "runtime/status.h"

enum {
    DEVICE_MAJOR = 8,
    DEVICE_MINOR = 0,
    DEVICE_TARGET = 10 * DEVICE_MAJOR + DEVICE_MINOR,
    DEVICE_MULTIPROCESSORS = 108,
    DEVICE_WARP_SIZE = 32,

    DEVICE_MAX_THREADS = 1024, // in a block, and along its x and y
    DEVICE_MAX_BLOCK_Z = 64,
    DEVICE_MAX_GRID_X = INT32_MAX,
    DEVICE_MAX_GRID_YZ = 65535,
    DEVICE_THREADS_PER_MULTIPROCESSOR = 2048,
    DEVICE_BLOCKS_PER_MULTIPROCESSOR = 32,
    // PTX does not say how many a kernel needs. With this many, they never limit a launch.
    DEVICE_REGISTERS_PER_THREAD = 32,

    DEVICE_SHARED_DEFAULT = 48 << 10, // for a block
    DEVICE_CONSTANT_BYTES = 64 << 10, // for a module
    DEVICE_SHARED_OPT_IN = 163 << 10,
    DEVICE_SHARED_RESERVED = 1 << 10,
    DEVICE_SHARED_PER_MULTIPROCESSOR = DEVICE_SHARED_OPT_IN + DEVICE_SHARED_RESERVED,

    DEVICE_PITCH_ALIGNMENT = 512,
    DEVICE_MAX_PITCH = INT32_MAX,
    DEVICE_HIGHEST_PRIORITY = -5,
};

// How many such blocks one multiprocessor holds at once.
uint32_t device_resident_blocks(uint64_t threads, uint64_t shared_bytes);

// The room that each thread has for recursion, in bytes.
void device_set_stack_limit(uint64_t bytes);
uint64_t device_stack_limit(void);

// A kernel that aborts leaves the device faulted, and no later work runs. The host hears of it at
// its next wait, and from then on the error is sticky: every call returns it until a reset.
void device_set_fault(Status status);
Status device_fault(void);
Status device_surface_fault(void);
Status device_sticky_error(void);
void device_clear_fault(void);
