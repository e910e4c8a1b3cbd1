// The table of device models, and their occupancy rule. The limits are those of the CUDA
// Programming Guide for each compute capability. The size and the clocks are those of one product.
#include "model/device_model.h"

#include "model/race/stamp.h"

#define KIB 1024

// clang-format off
const DeviceModel device_models[DEVICE_MODEL_COUNT] = {
    //         multiprocessor  shared memory for a block             clocks in kHz      memory           copy     float to
    //   count threads blocks  opt-in     reserved granule  priority core     memory    bus   L2 cache   engines  double
    {75,  40,  1024,   16,     64 * KIB,  0,       256,     -5,      1590000, 5001000,  256,  4 * MIB,   3,       32}, // T4
    {80,  108, 2048,   32,     163 * KIB, KIB,     128,     -5,      1410000, 1215000,  5120, 40 * MIB,  3,       2},  // A100
    {86,  82,  1536,   16,     99 * KIB,  KIB,     128,     -5,      1695000, 9751000,  384,  6 * MIB,   2,       64}, // RTX 3090
    {87,  16,  1536,   16,     163 * KIB, KIB,     128,     -5,      1300000, 1300000,  256,  4 * MIB,   2,       64}, // Orin
    {88,  12,  1536,   16,     99 * KIB,  KIB,     128,     -5,      1000000, 1600000,  128,  1 * MIB,   2,       64},
    {89,  128, 1536,   24,     99 * KIB,  KIB,     128,     -5,      2520000, 10501000, 384,  72 * MIB,  2,       64}, // RTX 4090
    {90,  132, 2048,   32,     227 * KIB, KIB,     128,     -5,      1980000, 2619000,  5120, 50 * MIB,  3,       2},  // H100
    {100, 148, 2048,   32,     227 * KIB, KIB,     128,     -5,      1965000, 3996000,  7680, 126 * MIB, 4,       2},  // B200
    {103, 148, 2048,   32,     227 * KIB, KIB,     128,     -5,      2032000, 3996000,  7680, 126 * MIB, 4,       64}, // B300
    {110, 20,  1536,   24,     227 * KIB, KIB,     128,     -5,      1575000, 4266000,  256,  32 * MIB,  1,       64}, // Thor
    {120, 170, 1536,   24,     99 * KIB,  KIB,     128,     -5,      2407000, 14001000, 512,  96 * MIB,  2,       64}, // RTX 5090
    {121, 48,  1536,   24,     99 * KIB,  KIB,     128,     -5,      2418000, 4266000,  256,  24 * MIB,  1,       64}, // GB10
};
// clang-format on

const DeviceModel *device_model_for(Target target)
{
    for (const DeviceModel *model = device_models; model < device_models + DEVICE_MODEL_COUNT;
         model++)
        if (target_runs_on(target, model->target))
            return model;
    return NULL;
}

uint32_t device_model_occupancy(const DeviceModel *model, uint64_t threads, uint64_t shared_bytes)
{
    if (threads == 0 || threads > DEVICE_MAX_THREADS || shared_bytes > model->shared_opt_in)
        return 0;
    uint64_t by_threads = model->threads_per_multiprocessor / ROUND_UP(threads, WARP_SIZE);
    uint64_t shared = ROUND_UP(shared_bytes + model->shared_reserved, model->shared_granule);
    uint64_t by_shared = (model->shared_opt_in + model->shared_reserved) / MAX(shared, 1);
    return MIN(MIN(by_threads, by_shared), model->blocks_per_multiprocessor);
}
