// Warps run in order, so each may claim the memory beyond that of all earlier ones.
#include "model/race/sweep.h"

#include "model/pool.h"

enum { FIRST_BYTES = 512, MOST_BYTES = 8192 };

static size_t bytes_for(uint32_t capacity)
{
    return sizeof(Sweeps) + capacity * sizeof(Sweep);
}

void sweeps_free(Sweeps *sweeps)
{
    if (sweeps)
        pool_give_back(sweeps, bytes_for(sweeps->capacity));
}

static bool grow(Sweeps **sweeps)
{
    Sweeps *old = *sweeps;
    size_t bytes = old ? 2 * ROUND_UP(bytes_for(old->capacity), FIRST_BYTES) : FIRST_BYTES;
    if (bytes > MOST_BYTES)
        return false;
    *sweeps = pool_take_dirty(bytes);
    memcpy(*sweeps, old ?: &(Sweeps){0}, bytes_for(old ? old->count : 0));
    (*sweeps)->capacity = (uint32_t)((bytes - sizeof(Sweeps)) / sizeof(Sweep));
    sweeps_free(old);
    return true;
}

// Whether it is by the latest warp, and that warp's slices can be widened to hold it.
static bool fits_slices(const Sweeps *sweeps, const BlockOrder *order, Sweep sweep)
{
    const Sweep *last = &sweeps->at[sweeps->count - 1];
    return last->stride == sweep.stride && stamp_thread(last->stamp) == stamp_thread(sweep.stamp) &&
           MAX(sweeps->high, sweep.start + sweep.size) - MIN(sweeps->low, sweep.start) <=
               sweep.stride &&
           order_block_of(order, last->stamp) == order->block;
}

bool sweeps_add(Sweeps **sweeps, const BlockOrder *order, Sweep sweep)
{
    Sweeps *list = *sweeps;
    int32_t first = sweep.start + __builtin_ctz(sweep.lanes) * sweep.stride;
    int32_t last = sweep.start + (WARP_SIZE - 1 - __builtin_clz(sweep.lanes)) * sweep.stride;
    bool fits = list && fits_slices(list, order, sweep);
    if (list && first < (fits ? list->others_end : list->end))
        return false;
    if ((!list || list->count == list->capacity) && !grow(sweeps))
        return false;
    list = *sweeps;
    list->others_end = fits ? list->others_end : list->end;
    list->low = fits ? MIN(list->low, sweep.start) : sweep.start;
    list->high = fits ? MAX(list->high, sweep.start + sweep.size) : sweep.start + sweep.size;
    list->end = MAX(list->end, last + sweep.size);
    list->at[list->count++] = sweep;
    return true;
}
