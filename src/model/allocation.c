// The reserved range is cut into granules, and a table gives the allocation of each. Allocation n
// goes to the granule whose number is n with its bits reversed, which always halves the widest gap.
// Small and large allocations have a zone each, so that many small ones leave room for a large one.
#include "model/allocation.h"

#include "finding/channel.h"
#include "model/adopted.h"
#include "model/pool.h"

#include <pthread.h>
#include <sys/mman.h>

#ifdef __SANITIZE_THREAD__
enum { ZONE_BITS = 14 }; // TSan leaves a program little address space
#else
enum { ZONE_BITS = 20 }; // granules in a zone: 16 TiB
#endif

enum {
    GRANULE_BITS = 24,
    ZONE_GRANULES = 1 << ZONE_BITS,
    GRANULES = 2 * ZONE_GRANULES,
    MARGIN = 1 << (GRANULE_BITS - 2), // before an allocation, within its first granule
    LARGEST_SMALL = 2 * MARGIN,
    DATA_ALIGNMENT = 256,
    HEAP_ALIGNMENT = 16, // of what kernels allocate
};

static struct {
    pthread_mutex_t lock;
    uint64_t start, bytes; // of the reserved range
    Allocation **granules;
    uint64_t placed[2]; // tries so far in each zone
    uint64_t last_id;
    _Atomic uint64_t frees;
    _Atomic uint64_t largest_size;
    HASH_MAP(uint64_t, Allocation *) live; // by id
    Allocation **aliased;
} space = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void reserve(void)
{
    uint64_t bytes = (uint64_t)GRANULES << GRANULE_BITS;
    void *range = mmap(NULL, bytes + (1 << GRANULE_BITS), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED)
        channel_refuse(NULL,
                       "warpcheck needs 32 TiB of address space (not of memory), and this "
                       "process may not reserve it; lift the limit with `ulimit -v unlimited`");
    space.granules = NEW_ARRAY(Allocation *, GRANULES);
    space.start = ROUND_UP((uintptr_t)range, 1 << GRANULE_BITS);
    space.bytes = bytes;
}

static uint32_t reverse_bits(uint64_t number)
{
    uint32_t reversed = 0;
    for (int bit = 0; bit < ZONE_BITS; bit++)
        reversed = reversed << 1 | (number >> bit & 1);
    return reversed;
}

static bool is_vacant(uint64_t first, uint64_t count)
{
    if (first % ZONE_GRANULES == 0 || first % ZONE_GRANULES + count > ZONE_GRANULES)
        return false;
    for (uint64_t i = first; i < first + count; i++)
        if (space.granules[i] && (!space.granules[i]->freed || space.granules[i]->keeps_address))
            return false;
    return true;
}

static bool place(Allocation *allocation)
{
    int zone = allocation->size > LARGEST_SMALL;
    uint64_t count = ((allocation->size + 2 * (uint64_t)MARGIN - 1) >> GRANULE_BITS) + 1;
    for (int tries = 0; tries < ZONE_GRANULES; tries++) {
        uint64_t first = (uint64_t)zone * ZONE_GRANULES + reverse_bits(++space.placed[zone]);
        if (!is_vacant(first, count))
            continue;
        allocation->address = space.start + (first << GRANULE_BITS) + MARGIN;
        for (uint64_t i = first; i < first + count; i++)
            __atomic_store_n(&space.granules[i], allocation, __ATOMIC_RELEASE);
        return true;
    }
    return false;
}

// calloc leaves a large block untouched, which aligned_alloc and memset would not. The byte before
// the data says how far it was moved to align it.
static uint8_t *new_data(MemoryKind kind, uint64_t size)
{
    size_t alignment = kind == MEMORY_HEAP ? HEAP_ALIGNMENT : DATA_ALIGNMENT;
    uint8_t *block = calloc(1, ROUND_UP(size, 4) + alignment);
    if (!block)
        return NULL;
    if (size >= 2 * HUGE_PAGE) {
        uintptr_t start = ROUND_UP((uintptr_t)block, HUGE_PAGE);
        madvise((void *)start, ((uintptr_t)block + size - start) / HUGE_PAGE * HUGE_PAGE,
                MADV_HUGEPAGE);
    }
    size_t shift = alignment - (uintptr_t)block % alignment;
    block[shift - 1] = (uint8_t)(shift - 1);
    return block + shift;
}

static void release_data(const Allocation *allocation)
{
    if (allocation->owns_data)
        free(allocation->data - allocation->data[-1] - 1);
}

void allocation_borrow_data(Allocation *allocation, uint8_t *data)
{
    release_data(allocation);
    allocation->data = data;
    allocation->owns_data = false;
}

static void release_bytes(Allocation *allocation)
{
    release_data(allocation);
    allocation->data = NULL;
    written_release(&allocation->written);
    free(allocation->pages);
    allocation->pages = NULL;
}

Allocation *allocation_new(MemoryKind kind, uint64_t size, void *data)
{
    if (size >> (GRANULE_BITS + ZONE_BITS - 2))
        return NULL;
    uint8_t *bytes = data ? data : new_data(kind, size);
    if (!bytes)
        return NULL;
    Allocation *allocation =
        NEW_WITH(Allocation, .kind = kind, .size = size, .data = bytes, .owns_data = !data);
    written_init(&allocation->written, size);

    pthread_mutex_lock(&space.lock);
    if (!space.granules)
        reserve();
    allocation->id = ++space.last_id;
    space.largest_size = MAX(space.largest_size, size);
    bool fits = place(allocation);
    if (fits)
        hmput(space.live, allocation->id, allocation);
    pthread_mutex_unlock(&space.lock);

    if (fits)
        return allocation;
    release_bytes(allocation);
    free(allocation);
    return NULL;
}

uint64_t allocation_largest_size(void)
{
    return space.largest_size;
}

Allocation *allocation_adopt(MemoryKind kind, uint64_t address, uint64_t size, bool is_for_gpu)
{
    Allocation *allocation = NEW_WITH(Allocation, .kind = kind, .address = address, .size = size,
                                      .data = (uint8_t *)address);
    (is_for_gpu ? written_init_as_list : written_init)(&allocation->written, size);
    pthread_mutex_lock(&space.lock);
    allocation->id = ++space.last_id;
    hmput(space.live, allocation->id, allocation);
    pthread_mutex_unlock(&space.lock);
    adopted_add(allocation);
    return allocation;
}

void allocation_alias_host(Allocation *allocation)
{
    pthread_mutex_lock(&space.lock);
    arrput(space.aliased, allocation);
    pthread_mutex_unlock(&space.lock);
}

void allocation_free(Allocation *allocation)
{
    pthread_mutex_lock(&space.lock);
    allocation->freed = true;
    space.frees++;
    (void)hmdel(space.live, allocation->id);
    REMOVE_FROM(space.aliased, allocation);
    pthread_mutex_unlock(&space.lock);
    release_bytes(allocation);
}

bool allocation_revive(Allocation *allocation)
{
    allocation->data = new_data(allocation->kind, allocation->size);
    if (!allocation->data)
        return false;
    allocation->freed_by = (HostCall){0};
    written_init(&allocation->written, allocation->size);
    pthread_mutex_lock(&space.lock);
    allocation->freed = false;
    hmput(space.live, allocation->id, allocation);
    pthread_mutex_unlock(&space.lock);
    return true;
}

bool allocation_range_holds(uint64_t address)
{
    return address - space.start < space.bytes;
}

static Allocation *granule_owner(uint64_t granule)
{
    return granule < GRANULES ? __atomic_load_n(&space.granules[granule], __ATOMIC_ACQUIRE) : NULL;
}

static Allocation *aliased_at(uint64_t address)
{
    Allocation *found = NULL;
    pthread_mutex_lock(&space.lock);
    FOR_EACH (allocation, space.aliased)
        if (address - (uintptr_t)(*allocation)->data < (*allocation)->size)
            found = *allocation;
    pthread_mutex_unlock(&space.lock);
    return found;
}

Allocation *allocation_at(uint64_t address)
{
    if (!allocation_range_holds(address))
        return adopted_at(address) ?: aliased_at(address);
    Allocation *allocation = granule_owner((address - space.start) >> GRANULE_BITS);
    return allocation && address - allocation->address < allocation->size ? allocation : NULL;
}

Allocation *allocation_nearest(uint64_t address)
{
    if (!allocation_range_holds(address))
        return adopted_nearest(address);
    uint64_t granule = (address - space.start) >> GRANULE_BITS;
    for (uint64_t distance = 0; distance < ZONE_GRANULES; distance++) {
        Allocation *below = granule_owner(granule - distance);
        Allocation *above = granule_owner(granule + distance);
        if (below || above)
            return below ? below : above;
    }
    return NULL;
}

uint64_t allocation_newest_id(void)
{
    pthread_mutex_lock(&space.lock);
    uint64_t id = space.last_id;
    pthread_mutex_unlock(&space.lock);
    return id;
}

// The count is that of all which became live, less the frees.
uint64_t allocation_changes(void)
{
    return 2 * space.frees + allocation_count();
}

static int compare_ids(const void *a, const void *b)
{
    uint64_t left = (*(Allocation *const *)a)->id, right = (*(Allocation *const *)b)->id;
    return (left > right) - (left < right);
}

uint64_t allocation_count(void)
{
    pthread_mutex_lock(&space.lock);
    uint64_t count = hmlenu(space.live);
    pthread_mutex_unlock(&space.lock);
    return count;
}

Allocation **allocation_list(void)
{
    Allocation **list = NULL;
    pthread_mutex_lock(&space.lock);
    for (ptrdiff_t i = 0; i < hmlen(space.live); i++)
        arrput(list, space.live[i].value);
    pthread_mutex_unlock(&space.lock);
    if (list)
        qsort(list, arrlen(list), sizeof(Allocation *), compare_ids);
    return list;
}

void allocation_note_upload(Allocation *allocation, ByteRange gaps, HostCall call, HostCall source)
{
    ByteRange before = allocation->upload.range;
    if (allocation->upload.call.stack == call.stack) // a row, or a piece in a loop
        gaps = (ByteRange){MIN(gaps.start, before.start), MAX(gaps.end, before.end)};
    allocation->upload = (typeof(allocation->upload)){gaps, call, source};
}

static void add_call(Finding *finding, Role role, HostCall call, const Site *site)
{
    if (site)
        finding_add_site(finding, role, site);
    else if (call.stack)
        finding_add_host(finding, role, call.stack, call.name);
}

void allocation_describe(const Allocation *allocation, int64_t offset, Finding *finding)
{
    finding->memory = (MemoryFacts){
        .kind = allocation->kind,
        .id = allocation->id,
        .address = allocation->address,
        .size = allocation->size,
        .pitch = allocation->pitch,
        .width = allocation->width,
        .name = finding_text(finding, allocation->name),
        .offset = offset,
        .device = allocation->device,
        .is_from_pool = allocation->is_from_pool,
        .is_from_graph = allocation->keeps_address,
    };
    add_call(finding, ROLE_ALLOCATION, allocation->made_by, allocation->made_at);
    add_call(finding, ROLE_FREE, allocation->freed_by, allocation->freed_at);
    ByteRange uploaded = allocation->upload.range;
    if (finding->cause == CAUSE_UNWRITTEN_MEMORY && (uint64_t)offset < uploaded.end &&
        (uint64_t)offset + sizeof(uint64_t) > uploaded.start) {
        add_call(finding, ROLE_UPLOAD, allocation->upload.call, NULL);
        add_call(finding, ROLE_HOST_ALLOCATION, allocation->upload.source, NULL);
    }
}
