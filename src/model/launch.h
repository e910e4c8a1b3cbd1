// A launch as the host hands it to an engine, and what the engine hands back.
#pragma once

#include "model/allocation.h"
#include "model/byte_mask.h"
#include "model/device_model.h"
#include "model/touch.h"
#include "model/traits.h"
#include "ptx/program.h"

// The heap for malloc in kernels, in bytes.
typedef struct {
    uint64_t limit;
    _Atomic uint64_t used;
    DeviceSet barred; // as in Allocation
} DeviceHeap;

typedef struct {
    uint64_t number;          // from 1
    const DeviceModel *model; // that the CPU engine presents
    int device;               // its ordinal
    DeviceHeap *heap;
    const PtxProgram *program;
    const PtxFunction *kernel;
    const KernelTraits *traits;
    Dim3 grid, block;
    Dim3 cluster; // in blocks; zeros if none was asked for, and each block is then its own
    uint64_t dynamic_shared;
    const uint8_t *arguments; // packed, kernel->parameter_bytes long
    uint64_t stack_limit;     // for each thread, in bytes
    uint64_t resident_blocks; // how many the device holds at once
    bool cooperative, is_unchecked;
    bool may_start_early; // before the launch ahead of it in its stream has ended
    bool has_other_streams;
    bool needs_touches;      // even with one stream
    uint64_t grid_workspace; // of a cooperative launch on the CPU: 8 zeroed device bytes; else 0
    HostCall call;
    const char *notes; // a script's description of the arguments; or NULL
} Launch;

// Bytes of one allocation that a launch touched in one way.
typedef struct {
    Allocation *allocation;
    TouchKind kind;
    ByteRange range;
    const Site *site; // an instruction that touched these bytes, or ones close by
    Timing timing;
    ByteMask *mask; // if the range has gaps, and then it is one page; else NULL. See FOR_RUNS.
} Touch;

// Each appends to an stb_ds array, and joins ranges that meet. `bytes` are those of the page that
// is the touch's range.
void touches_add(Touch **touches, Touch touch);
void touches_add_page(Touch **touches, Touch touch, const ByteMask *bytes);
// Gives each run of bytes a touch of its own, with no mask.
void touches_unmask(Touch **touches);
void touches_free(Touch **touches);

static inline Touch touch_part(const Touch *touch, ByteRange run)
{
    return (Touch){touch->allocation, touch->kind, run, touch->site, touch->timing, NULL};
}

// A page of host-visible memory in which a launch has set flags, as it was before the launch.
typedef struct {
    Allocation *allocation;
    ByteRange range;
    uint8_t *bytes; // to free()
} EarlierPage;

typedef enum {
    LAUNCH_FINISHED,
    LAUNCH_STUCK,     // no thread can go on unless somebody else changes memory
    LAUNCH_ASSERTED,  // cudaErrorAssert
    LAUNCH_TRAPPED,   // cudaErrorLaunchFailure
    LAUNCH_ABANDONED, // after a deadlock, a flood of bad accesses or an interrupt
} LaunchState;

typedef struct {
    LaunchState state;
    bool left_flags;      // its atomic and volatile writes changed nothing, and so ended no wait
    bool lost_writes;     // a write used a bad pointer, so any allocation may have gaps
    Touch *touches;       // for touches_free(); sorted by allocation, kind, timing and offset
    Allocation **filled;  // stb_ds array to free: written allocations that `touches` may lack
    EarlierPage *earlier; // stb_ds array to free
} LaunchOutcome;

// What a finding at a copy to the host wants to know of the launch before it: about the stores to
// the fetched allocation, or else about the source of an uninitialized value.
typedef struct {
    uint64_t key; // of the finding
    const Allocation *fetched;
    Roots roots; // of the arguments that point into it
    const Site *load;
} FetchQuestion;

static inline uint64_t dim3_volume(Dim3 size)
{
    return (uint64_t)size.x * size.y * size.z;
}

static inline Dim3 dim3_index(Dim3 size, uint64_t position)
{
    if (position < size.x)
        return (Dim3){(uint32_t)position, 0, 0};
    return (Dim3){position % size.x, position / size.x % size.y, position / size.x / size.y};
}

static inline Dim3 launch_cluster(const Launch *launch)
{
    return launch->cluster.x ? launch->cluster : (Dim3){1, 1, 1};
}

static inline uint32_t launch_cluster_blocks(const Launch *launch)
{
    return (uint32_t)dim3_volume(launch_cluster(launch));
}

// The grid's size in clusters.
Dim3 launch_clusters(const Launch *launch);
// The engines number blocks cluster by cluster, and within each by rank. This gives blockIdx.
Dim3 launch_block_index(const Launch *launch, uint64_t block);

// The arguments that point into the allocation. It adds their offsets in it to `offsets`.
Roots launch_roots_into(const Launch *launch, const Allocation *allocation, uint64_t *offsets);

// Sets the finding's launch, and adds the place of the host's call.
void launch_describe(const Launch *launch, Finding *finding);
