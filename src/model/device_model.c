// The table of device models, and their occupancy rule.
#include "model/device_model.h"

#include "model/race/stamp.h"

const DeviceModel device_models[] = {
    {
        .target = 80,
        .multiprocessors = 108,
        .threads_per_multiprocessor = 2048,
        .blocks_per_multiprocessor = 32,
        .shared_opt_in = 163 << 10,
        .shared_reserved = DEVICE_SHARED_RESERVED,
        .shared_granule = 128,
        .highest_priority = -5,
        .clock_khz = 1410000,
        .memory_clock_khz = 1215000,
        .memory_bus_bits = 5120,
        .l2_bytes = 40 << 20,
        .copy_engines = 3,
        .single_to_double_ratio = 2,
    },
};

uint32_t device_model_occupancy(const DeviceModel *model, uint64_t threads, uint64_t shared_bytes)
{
    if (threads == 0 || threads > DEVICE_MAX_THREADS || shared_bytes > model->shared_opt_in)
        return 0;
    uint64_t by_threads = model->threads_per_multiprocessor / ROUND_UP(threads, WARP_SIZE);
    uint64_t shared = ROUND_UP(shared_bytes + model->shared_reserved, model->shared_granule);
    uint64_t by_shared = (model->shared_opt_in + model->shared_reserved) / MAX(shared, 1);
    return MIN(MIN(by_threads, by_shared), model->blocks_per_multiprocessor);
}
