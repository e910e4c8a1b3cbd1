// The table of all allocations. It stays on the device, so a launch costs the same however many
// there are.
#include "gpu/run/run.h"

static HASH_MAP(const GpuDevice *, Catalog *) catalogs;

static int compare_addresses(const void *a, const void *b)
{
    uint64_t left = (*(Allocation *const *)a)->address, right = (*(Allocation *const *)b)->address;
    return (left > right) - (left < right);
}

void sort_allocations(Allocation **allocations)
{
    size_t live = 0, distinct = 0;
    FOR_EACH (allocation, allocations)
        if (*allocation && !(*allocation)->freed)
            allocations[live++] = *allocation;
    if (!allocations)
        return;
    qsort(allocations, live, sizeof *allocations, compare_addresses);
    for (size_t i = 0; i < live; i++)
        if (!distinct || allocations[i] != allocations[distinct - 1])
            allocations[distinct++] = allocations[i];
    stbds_header(allocations)->length = distinct;
}

static Catalog *make(const GpuDevice *device)
{
    Catalog *catalog = NEW_WITH(Catalog, .changes = allocation_changes(), .users = 1);
    catalog->allocations = allocation_list();
    sort_allocations(catalog->allocations);
    FOR_EACH (each, catalog->allocations) {
        const Allocation *allocation = *each;
        bool is_constant = allocation->kind == MEMORY_CONSTANT;
        arrput(catalog->extents, ((GpuExtent){allocation->address, allocation->size,
                                              is_constant ? NO_CELLS : catalog->cell_bytes}));
        catalog->cell_bytes += is_constant ? 0 : words_in(allocation->size) * sizeof(uint64_t);
    }
    uint64_t bytes = arrlenu(catalog->extents) * sizeof(GpuExtent);
    catalog->address = device->allocate(device, bytes + 1, true);
    if (catalog->address && bytes)
        device->upload(device, catalog->address, catalog->extents, bytes);
    return catalog;
}

static bool needs_maps(const Allocation *allocation)
{
    return allocation->host_visible || allocation->written.prefix < allocation->size;
}

// Only an allocation that is listed can have lost its need.
static void update_mapped(Catalog *catalog, bool is_new)
{
    bool has_lost = is_new || catalog->losses != written_losses();
    Allocation **mapped = NULL;
    FOR_EACH (allocation, has_lost ? catalog->allocations : catalog->mapped)
        if (needs_maps(*allocation))
            arrput(mapped, *allocation);
    arrfree(catalog->mapped);
    catalog->mapped = mapped;
    catalog->losses = written_losses();
}

Catalog *catalog_take(const GpuDevice *device)
{
    Catalog *catalog = hmget(catalogs, device);
    bool is_new = !catalog || catalog->changes != allocation_changes();
    if (is_new) {
        catalog_release(device, catalog);
        catalog = make(device);
        hmput(catalogs, device, catalog);
    }
    update_mapped(catalog, is_new);
    catalog->users++;
    return catalog;
}

void catalog_release(const GpuDevice *device, Catalog *catalog)
{
    if (!catalog || --catalog->users)
        return;
    device->release(device, catalog->address);
    arrfree(catalog->allocations);
    arrfree(catalog->extents);
    arrfree(catalog->mapped);
    free(catalog);
}

const GpuExtent *catalog_find(const Catalog *catalog, const Allocation *allocation)
{
    Allocation **found = bsearch(&allocation, catalog->allocations, arrlenu(catalog->allocations),
                                 sizeof allocation, compare_addresses);
    return catalog->extents + (found - catalog->allocations);
}
