// A checked launch, as the files of this folder share it.
#pragma once

#include "gpu/gpu.h"

#define BUILT_MAP_BYTES (BUILT_MAP_SLOTS * sizeof(BuiltMap))

typedef struct {
    Allocation *allocation;
    GpuRegion region;
    uint64_t prefix; // Written.prefix when the launch began
} Tracked;

struct GpuRun {
    const GpuDevice *device;
    const Rewritten *kernel;
    const Launch *launch;
    GpuContext context;
    Tracked *tracked;       // stb_ds array, by address
    uint64_t memory, bytes; // the one device allocation that holds all of the shadow
    uint64_t cleared;       // how many of its first bytes are zeroed
    uint64_t context_address;
    ReportBuffer *report_buffer;
    bool may_store_poison; // a value computed from uninitialized data may overwrite good data
    bool lost_writes;
    EncodedMap *maps;          // stb_ds array: those that the kernel may use
    uint64_t unwritten_source; // the first address from which a bulk copy took nothing initialized
    uint64_t lasting_maps;     // the table of built maps, if it outlives the launch
    bool has_unknown_map;
};

// The allocation that the argument or variable of a root points into, or just past; or NULL.
Allocation *gpu_root_allocation(const GpuRun *run, uint32_t root);
// The allocation that an access surely goes to, or NULL.
Allocation *gpu_allocation_of(const GpuRun *run, const Step *step);
// `count` is how often it happened.
void gpu_report(GpuRun *run, const GpuReport *report, uint64_t count);

Place *gpu_add_thread(Finding *finding, const GpuRun *run, const Step *step, uint32_t block,
                      uint32_t thread);
// `allocation` is for an access to global memory, and may be NULL.
void gpu_describe_memory(const GpuRun *run, const GpuReport *report, const Allocation *allocation,
                         Finding *finding);
void gpu_describe_clocked(const GpuRun *run, const GpuReport *report, Finding *finding);

// Returns how many bytes the clocks take.
uint64_t gpu_plan_clocks(GpuRun *run);
void gpu_choose_maps(GpuRun *run);
// For a tensor copy's operand in global memory. The first is NULL if its map is not an argument.
Allocation *gpu_tensor_allocation(const GpuRun *run, const Step *step);
bool gpu_tensor_may_reach(const GpuRun *run, const Step *step, const Allocation *allocation);

uint64_t gpu_touched_bytes(const GpuRun *run, const GpuRegion *region);
// Adds what the launch has touched in one allocation.
void gpu_take_touches(const GpuRun *run, const Tracked *tracked, Touch **touches);
Cause gpu_abort_cause(const GpuRun *run, const GpuReport *report);
