// A checked launch, as the files of this folder share it.
#pragma once

#include "gpu/gpu.h"

#define BUILT_MAP_BYTES (BUILT_MAP_SLOTS * sizeof(BuiltMap))

typedef struct {
    Allocation *allocation;
    GpuRegion region; // all of the allocation, or the part that the launch is known to stay in
    uint64_t prefix;  // Written.prefix when the launch began
} Tracked;

// All live allocations, for the kernels that may come upon any. Launches share it while it is true.
typedef struct {
    // stb_ds arrays, by address:
    Allocation **allocations;
    GpuExtent *extents;
    Allocation **mapped;      // those that may need word maps in any launch
    uint64_t cell_bytes;      // of them all
    uint64_t address;         // of the extents on the device
    uint64_t changes, losses; // as allocation_changes() and written_losses() were
    uint32_t users;
} Catalog;

struct GpuRun {
    const GpuDevice *device;
    const Rewritten *kernel;
    const Launch *launch;
    GpuContext context;
    Tracked *tracked;       // stb_ds array, by address: those with a region of their own
    Catalog *catalog;       // or NULL
    uint64_t memory, bytes; // the one device allocation that holds all of the shadow
    ByteRange maps_zone;    // in it: the word maps that the host reads afterwards
    MapEdge *edges;         // stb_ds array: those of that zone, once the kernel has ended
    uint32_t *downloaded;   // or else the whole zone, if it has too many
    ReportBuffer *report_buffer;
    bool may_store_poison; // a value computed from uninitialized data may overwrite good data
    bool lost_writes;
    EncodedMap *maps;          // stb_ds array: those that the kernel may use
    uint64_t unwritten_source; // the first address from which a bulk copy took nothing initialized
    uint64_t lasting_maps;     // the table of built maps, if it outlives the launch
    bool has_unknown_map;
};

// --- plan.c

// Chooses the regions and lays out the shadow. Its addresses are offsets until it is allocated.
void gpu_plan(GpuRun *run, GpuOptions options);
uint64_t gpu_root_address(const GpuRun *run, uint32_t root);
// The allocation that the argument or variable of a root points into, or just past; or NULL.
Allocation *gpu_root_allocation(const GpuRun *run, uint32_t root);
// The allocation that an access surely goes to, or NULL.
Allocation *gpu_allocation_of(const GpuRun *run, const Step *step);

// --- catalog.c

Catalog *catalog_take(const GpuDevice *device);
void catalog_release(const GpuDevice *device, Catalog *catalog);
const GpuExtent *catalog_find(const Catalog *catalog, const Allocation *allocation);
// Sorts an stb_ds array by address, and drops what is null, freed or there twice.
void sort_allocations(Allocation **allocations);

// --- array_use.c

typedef struct {
    bool may_race;   // false if its accesses cannot race, whatever the data
    bool is_safe;    // they are all aligned and in bounds
    ByteRange reach; // holds them all
} ArrayUse;

ArrayUse gpu_use_of_array(const GpuRun *run, const Allocation *allocation);

// --- word_maps.c

static inline uint64_t words_in(uint64_t bytes)
{
    return (bytes + 3) / 4;
}

void gpu_send_states(const GpuRun *run, const Tracked *tracked);
// Sets the run's `edges` or `downloaded`. False if the device cannot be read.
bool gpu_fetch_edges(GpuRun *run);
// Calls `take` for each run of bytes that the word map at `map` has marked, in rising order,
// with offsets in the allocation.
typedef void RangeTaker(void *data, ByteRange range, bool is_computed);
void gpu_read_map(const GpuRun *run, const Tracked *tracked, uint64_t map, RangeTaker *take,
                  void *data);
// True if the launch has initialized any bytes.
bool gpu_take_states(const GpuRun *run, const Tracked *tracked);

// --- The rest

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
bool gpu_tensor_may_reach_any(const GpuRun *run, const Step *step);

// Adds what the launch has touched in one allocation.
void gpu_take_touches(const GpuRun *run, const Tracked *tracked, Touch **touches);
Cause gpu_abort_cause(const GpuRun *run, const GpuReport *report);
