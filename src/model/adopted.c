// The allocations are kept in an array that is sorted by address.
#include "model/adopted.h"

#include <pthread.h>

enum { MALLOC_HEADER = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Allocation **sorted;

// How many allocations begin at or below the address.
static size_t count_up_to(uint64_t address)
{
    size_t low = 0, high = arrlenu(sorted);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sorted[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void adopted_add(Allocation *allocation)
{
    pthread_mutex_lock(&lock);
    size_t position = count_up_to(allocation->address);
    arrins(sorted, position, allocation);
    pthread_mutex_unlock(&lock);
}

void adopted_remove(const Allocation *allocation)
{
    pthread_mutex_lock(&lock);
    size_t count = count_up_to(allocation->address);
    if (count && sorted[count - 1] == allocation)
        arrdel(sorted, count - 1);
    pthread_mutex_unlock(&lock);
}

typedef struct {
    Allocation *below, *above;
} Neighbours;

static Neighbours neighbours_of(uint64_t address)
{
    pthread_mutex_lock(&lock);
    size_t count = count_up_to(address);
    Neighbours found = {count ? sorted[count - 1] : NULL,
                        count < arrlenu(sorted) ? sorted[count] : NULL};
    pthread_mutex_unlock(&lock);
    return found;
}

Allocation *adopted_overlapping(uint64_t address, uint64_t size)
{
    Allocation *last = neighbours_of(address + size - 1).below;
    return last && last->address + last->size > address ? last : NULL;
}

Allocation *adopted_at(uint64_t address)
{
    return adopted_overlapping(address, 1);
}

uint64_t adopted_distance(const Allocation *allocation, uint64_t address)
{
    uint64_t end = allocation->address + allocation->size;
    return address < allocation->address ? allocation->address - address : MAX(address, end) - end;
}

Allocation *adopted_closest(uint64_t address)
{
    Neighbours near = neighbours_of(address);
    if (!near.below || !near.above)
        return near.below ?: near.above;
    return adopted_distance(near.below, address) <= adopted_distance(near.above, address)
               ? near.below
               : near.above;
}

Allocation *adopted_nearest(uint64_t address)
{
    Neighbours near = neighbours_of(address);
    Allocation *below = near.below, *above = near.above;
    if (above && !above->host_visible && adopted_distance(above, address) <= MALLOC_HEADER)
        return above;
    if (!below || !below->made_by.stack || below->kind == MEMORY_REGISTERED)
        return NULL;
    uint64_t margin = below->kind == MEMORY_DEVICE && !below->pitch
                          ? adopted_device_margin(below->size)
                          : ADOPTED_MARGIN;
    return adopted_distance(below, address) < margin ? below : NULL;
}
