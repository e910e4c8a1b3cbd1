// The GPUs that the CPU engine can present. A model is a row of device_model.c.
#pragma once

#include "finding/target.h"

// Limits that are the same on every GPU, and so hold for the GPU engine too.
enum {
    DEVICE_PORTABLE_CLUSTER = 8, // blocks
    DEVICE_MAX_CLUSTER = 16,
    DEVICE_MAX_THREADS = 1024, // in a thread block, and along its x and y
    DEVICE_MAX_BLOCK_Z = 64,
    DEVICE_MAX_GRID_X = INT32_MAX,
    DEVICE_MAX_GRID_YZ = 65535,
    DEVICE_SHARED_DEFAULT = 48 << 10, // per block, without opting in
    DEVICE_SHARED_RESERVED = 1 << 10, // per block, where the system reserves any
    DEVICE_CONSTANT_BYTES = 64 << 10, // per module
    DEVICE_PITCH_ALIGNMENT = 512,
    DEVICE_MAX_PITCH = INT32_MAX,
};

typedef struct {
    uint32_t target; // the compute capability: 80 for sm_80
    uint32_t multiprocessors;
    uint32_t threads_per_multiprocessor, blocks_per_multiprocessor;
    uint32_t shared_opt_in, shared_reserved, shared_granule; // bytes, for each block
    int highest_priority;                                    // of a stream
    // These are only reported to the program.
    uint32_t clock_khz, memory_clock_khz, memory_bus_bits, l2_bytes;
    uint32_t copy_engines, single_to_double_ratio;
} DeviceModel;

enum { DEVICE_MODEL_COUNT = COUNT_OF(((uint32_t[]){CAPABILITIES})) };

extern const DeviceModel device_models[DEVICE_MODEL_COUNT]; // oldest first

// The oldest that can run the target's code, or NULL.
const DeviceModel *device_model_for(Target target);

// They came together: thread block clusters, tensor maps and programmatic dependent launches.
static inline bool device_model_has_clusters(const DeviceModel *model)
{
    return model->target >= 90;
}

// How many such blocks one multiprocessor holds at once.
uint32_t device_model_occupancy(const DeviceModel *model, uint64_t threads, uint64_t shared_bytes);
