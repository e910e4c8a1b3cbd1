// The checks are bound by memory latency, so occupancy is worth more than extra registers.
#include "cuda/interpose/variant.h"

#include "model/race/stamp.h"

enum {
    REGISTERS_FOR_CHECKS = 16,
    REGISTERS_FOR_CLOCKS = 64,
    FEWEST_REGISTERS = 32,
    MOST_REGISTERS = 248,
    REGISTER_GRANULE = 8,
    THREAD_GRANULE = 128, // a warp for each quarter of a multiprocessor
    FULL_OPTIMISATION = 4,
    LOG_BYTES = 256,
};

typedef struct {
    const RealContext *context;
    const Rewritten *kernel;
    uint32_t registers, is_lean;
} Key;

typedef struct {
    Key key;
    CUfunction function;
    const char *obstacle;
} Loaded;

static Loaded *loaded;

uint64_t variant_attribute(CUfunction function, CUfunction_attribute attribute)
{
    int value = 0;
    REAL(cuFuncGetAttribute)(&value, attribute, function);
    return (uint64_t)value;
}

uint64_t variant_resident_blocks(const RealContext *context, CUfunction function, Dim3 block,
                                 uint64_t dynamic_shared)
{
    int blocks = 0;
    REAL(cuOccupancyMaxActiveBlocksPerMultiprocessor)
    (&blocks, function, (int)dim3_volume(block), dynamic_shared);
    return (uint64_t)blocks * context_attribute(context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

// Blocks that wait for each other must be co-resident, as those of the original kernel are.
static uint64_t blocks_at_once(Variant variant)
{
    const Launch *launch = variant.launch;
    int fitting = 1;
    if (launch->cooperative || variant.kernel->analysis.polls_in_loop)
        REAL(cuOccupancyMaxActiveBlocksPerMultiprocessor)
    (&fitting, variant.original, (int)dim3_volume(launch->block), launch->dynamic_shared);
    uint64_t processors =
        (uint64_t)context_attribute(variant.context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    uint64_t needed = ROUND_UP(dim3_volume(launch->grid), processors) / processors;
    return needed <= (uint64_t)fitting ? needed : 1;
}

static Key key_of(Variant variant)
{
    uint64_t threads = ROUND_UP(dim3_volume(variant.launch->block), WARP_SIZE),
             all = context_attribute(variant.context,
                                     CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
             own = ROUND_UP(variant_attribute(variant.original, CU_FUNC_ATTRIBUTE_NUM_REGS),
                            REGISTER_GRANULE),
             blocks = blocks_at_once(variant), wanted = own + REGISTERS_FOR_CLOCKS;
    if (!variant.kernel->analysis.is_clocked) { // more than half of its blocks stay resident
        uint64_t kept = all / (MAX(own, FEWEST_REGISTERS) * threads) / 2 + 1;
        wanted = MIN(own + REGISTERS_FOR_CHECKS, MAX(all / (kept * threads), own));
    }
    uint64_t available = all / ROUND_UP(threads * blocks, THREAD_GRANULE),
             registers = MIN(MIN(available, MOST_REGISTERS), MAX(wanted, FEWEST_REGISTERS));
    return (Key){variant.context, variant.kernel,
                 (uint32_t)registers / REGISTER_GRANULE * REGISTER_GRANULE, variant.is_lean};
}

bool variant_is_loaded(Variant variant)
{
    Key key = key_of(variant);
    return hmgeti(loaded, key) >= 0;
}

static Loaded load(Key key, const char *ptx, uintptr_t optimisation)
{
    char log[LOG_BYTES] = "";
    CUjit_option options[] = {CU_JIT_MAX_REGISTERS, CU_JIT_ERROR_LOG_BUFFER,
                              CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_OPTIMIZATION_LEVEL};
    void *values[] = {(void *)(uintptr_t)key.registers, log, (void *)(sizeof log - 1),
                      (void *)optimisation};
    CUmodule module = NULL;
    Loaded result = {key, NULL, NULL};
    Status status = REAL(cuModuleLoadDataEx)(&module, ptx, COUNT_OF(options), options, values)
                        ?: REAL(cuModuleGetFunction)(&result.function, module, CHECKED_KERNEL_NAME);
    if (status)
        result.obstacle =
            must_format("the driver could not compile it with the checks (%s)",
                        *log ? strtok(log, "\n") : status_description(API_DRIVER, status));
    return result;
}

static void load_summary(RealContext *context)
{
    CUmodule module = NULL;
    if (!context->summary && !REAL(cuModuleLoadData)(&module, gpu_summary_ptx()))
        REAL(cuModuleGetFunction)(&context->summary, module, "summary");
}

CUfunction variant_load(Variant variant, const char **obstacle)
{
    Key key = key_of(variant);
    if (hmgeti(loaded, key) < 0) {
        char *ptx = rewritten_ptx(variant.kernel, variant.is_lean);
        Loaded fresh = load(key, ptx, FULL_OPTIMISATION);
        if (!fresh.function) // the optimiser can run out of predicate registers in a large kernel
            fresh = load(key, ptx, 0);
        free(ptx);
        hmputs(loaded, fresh);
        load_summary(variant.context);
    }
    Loaded found = hmgets(loaded, key);
    *obstacle = found.obstacle;
    uint64_t shared = variant.launch->dynamic_shared;
    if (found.function && shared &&
        shared > variant_attribute(found.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))
        REAL(cuFuncSetAttribute)
    (found.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)shared);
    if (found.function && launch_cluster_blocks(variant.launch) > DEVICE_PORTABLE_CLUSTER)
        REAL(cuFuncSetAttribute)
    (found.function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    return found.function;
}
