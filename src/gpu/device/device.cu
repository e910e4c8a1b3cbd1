// The checks that run on the device. They are compiled to PTX, which the rewriter adds to each
// kernel: once for any GPU, and once with Hopper's checks, for the kernels that need those.
#include "gpu/device/private.cuh"
#include "gpu/device/sync.cuh"
#if __CUDA_ARCH__ >= 900
#include "gpu/device/copies.cuh"
#endif

// Stands in for cudaGraphSetConditional(), since graphs are replayed by the host.
ENTRY Cell warpcheck_set_condition(Context context, Cell self, uint64_t handle, uint32_t value)
{
    GpuCondition *conditions = global<GpuCondition>(context->conditions);
#pragma unroll 1
    for (uint32_t i = 0; i < context->condition_count; i++)
        if (conditions[i].handle == handle)
            conditions[i].value = value;
    return self;
}

// --- Subscripts

// The graver of `verdict` and what this index calls for.
ENTRY uint32_t warpcheck_judge_index(uint32_t verdict, int64_t index, uint64_t extent,
                                     uint32_t wraps, uint32_t varies)
{
    bool is_wrapped = wraps && index < 0;
    return (uint64_t)index + (is_wrapped ? extent : 0) >= extent ? REPORT_STRAY_INDEX
           : is_wrapped && varies ? max(verdict, (uint32_t)REPORT_WRAPPED_INDEX)
                                  : verdict;
}

RARE uint64_t report_subscript(Context context, Cell self, uint32_t kind, uint32_t site)
{
    uint32_t *counts = global<uint32_t>(context->counts), *own = counts + site * REPORT_KINDS;
    uint32_t bit = 1 << (kind - REPORT_PLAIN_INDEX);
    bool is_first = !(*(volatile uint32_t *)&own[REPORT_PLAIN_INDEX] & bit) &&
                    !(atomicOr(&own[REPORT_PLAIN_INDEX], bit) & bit);
    if (kind == REPORT_PLAIN_INDEX || !is_first)
        return 0;
    uint32_t place = atomicAdd(counts + context->count_of_counts + COUNT_OF_SUBSCRIPTS, 1);
    if (place >= MOST_SUBSCRIPTS)
        return 0;
    report(context, self, kind, site, 0, place, 0, 0);
    return context->report_buffer + offsetof(ReportBuffer, subscripts) +
           place * sizeof(int64_t[SUBSCRIPT_VALUES]);
}

// Where the thread is to store the subscript's values, or 0.
ENTRY uint64_t warpcheck_subscript(Context context, Cell self, uint32_t kind, uint32_t site)
{
    uint32_t seen = global<uint32_t>(context->counts)[site * REPORT_KINDS + REPORT_PLAIN_INDEX];
    return seen >> (kind - REPORT_PLAIN_INDEX) & 1 ? 0
                                                   : report_subscript(context, self, kind, site);
}
