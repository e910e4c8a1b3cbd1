// A checked launch, as run.c and findings.c share it.
#pragma once

#include "gpu/device/protocol.h"
#include "gpu/gpu.h"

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
};

// The allocation that the argument or variable of a root points into, or just past; or NULL.
Allocation *gpu_root_allocation(const GpuRun *run, uint32_t root);
// `count` is how often it happened.
void gpu_report(GpuRun *run, const GpuReport *report, uint64_t count);

uint64_t gpu_touched_bytes(const GpuRegion *region);
// Adds what the launch has touched in one allocation.
void gpu_take_touches(const GpuRun *run, const Tracked *tracked, Touch **touches);
Cause gpu_abort_cause(const GpuRun *run, const GpuReport *report);
