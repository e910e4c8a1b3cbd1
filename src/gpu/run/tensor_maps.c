// The tensor maps that the host has encoded, and which of them a launch may use.
#include "gpu/run/run.h"

enum { MOST_OFFERED = 4096 }; // to a kernel whose maps are not among its arguments

typedef struct {
    uint64_t words[TENSOR_MAP_BYTES / sizeof(uint64_t)];
} Opaque;

static HASH_MAP(Opaque, TensorMap) encoded; // oldest first

void gpu_note_tensor_map(const void *bytes, TensorMap meaning)
{
    Opaque opaque;
    memcpy(&opaque, bytes, sizeof opaque);
    hmput(encoded, opaque, meaning);
}

static int changed_bits(const Opaque *a, const Opaque *b)
{
    int changed = 0;
    for (size_t i = 0; i < COUNT_OF(a->words) && changed <= MOST_CHANGED_BITS; i++)
        changed += __builtin_popcountll(a->words[i] ^ b->words[i]);
    return changed;
}

static ptrdiff_t find(const void *bytes)
{
    Opaque opaque;
    memcpy(&opaque, bytes, sizeof opaque);
    ptrdiff_t found = hmgeti(encoded, opaque);
    for (ptrdiff_t i = hmlen(encoded) - 1; found < 0 && i >= 0; i--)
        found = changed_bits(&encoded[i].key, &opaque) <= MOST_CHANGED_BITS ? i : -1;
    return found;
}

const TensorMap *gpu_tensor_map(const void *bytes)
{
    ptrdiff_t found = find(bytes);
    return found < 0 ? NULL : &encoded[found].value;
}

// The map among the arguments that a site surely uses, or -1.
static ptrdiff_t map_of(const GpuRun *run, const Step *step)
{
    bool is_known = step->map_offset >= 0 && (uint64_t)step->map_offset + TENSOR_MAP_BYTES <=
                                                 run->launch->kernel->parameter_bytes;
    return is_known ? find(run->launch->arguments + step->map_offset) : -1;
}

Allocation *gpu_tensor_allocation(const GpuRun *run, const Step *step)
{
    ptrdiff_t map = map_of(run, step);
    return map < 0 ? NULL : allocation_at(encoded[map].value.address);
}

static void offer(GpuRun *run, ptrdiff_t map)
{
    EncodedMap offered = {.meaning = encoded[map].value};
    memcpy(offered.opaque, &encoded[map].key, sizeof offered.opaque);
    FOR_EACH (known, run->maps)
        if (memcmp(known->opaque, offered.opaque, sizeof offered.opaque) == 0)
            return;
    arrput(run->maps, offered);
}

// A kernel that builds maps and copies through none must be making them for later kernels.
static uint64_t lasting_table(const GpuDevice *device, bool creates)
{
    static HASH_MAP(const GpuDevice *, uint64_t) tables;
    uint64_t table = hmget(tables, device);
    if (!table && creates && (table = device->allocate(device, BUILT_MAP_BYTES, true)))
        hmput(tables, device, table);
    return table;
}

void gpu_choose_maps(GpuRun *run)
{
    bool builds = run->kernel->analysis.builds_maps, has_others = builds, copies = false;
    FOR_EACH (site, run->kernel->sites) {
        ptrdiff_t map = (*site)->is_tensor ? map_of(run, *site) : -1;
        if (map >= 0)
            offer(run, map);
        has_others |= (*site)->is_tensor && map < 0;
        copies |= (*site)->is_tensor;
    }
    if (has_others && !(builds && copies))
        run->lasting_maps = lasting_table(run->device, builds);
    for (ptrdiff_t map = hmlen(encoded) - 1;
         has_others && map >= 0 && arrlen(run->maps) < MOST_OFFERED; map--)
        if (allocation_at(encoded[map].value.address) || hmlen(encoded) <= MOST_OFFERED)
            offer(run, map);
    run->context.encoded_map_count = (uint32_t)arrlen(run->maps);
}

// A map that a kernel has built may be of any allocation.
bool gpu_tensor_may_reach_any(const GpuRun *run, const Step *step)
{
    return map_of(run, step) < 0 && (run->kernel->analysis.builds_maps || run->lasting_maps);
}

bool gpu_tensor_may_reach(const GpuRun *run, const Step *step, const Allocation *allocation)
{
    if (map_of(run, step) >= 0)
        return gpu_tensor_allocation(run, step) == allocation;
    bool may_reach = false;
    FOR_EACH (map, run->maps)
        may_reach |= map->meaning.address - allocation->address < allocation->size;
    return may_reach;
}
