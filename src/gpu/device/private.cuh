// The checks of an access to shared or local memory.
#pragma once

#include "gpu/device/global.cuh"

// A shared array is only as aligned as it was declared, so its address counts.
INLINE bool fits_shared(uint32_t address, uint32_t offset, uint32_t size, uint32_t access)
{
    uint32_t within = (access & ACCESS_SIZE) - 1;
    return offset < size - min(size, within) && !(address & within);
}

RARE uint32_t refuse_shared(Context context, Cell self, uint32_t array, int32_t offset,
                            uint32_t access)
{
    bool is_tolerated = !(access & ACCESS_HAS_ROOT) && context->tolerates & TOLERATES_SHARED;
    return is_tolerated
               ? CHECKED_GOES_AHEAD
               : report_bad_address(context, self, access, {SHARED_SPACE, array, (uint64_t)offset});
}

// `size` is that of the array, and `first_cell` where its cells begin among the block's.
INLINE uint32_t check_shared(Context context, Cell self, Cell interval, Cell *cells,
                             uint32_t address, uint32_t array, uint32_t offset, uint32_t size,
                             uint32_t first_cell, uint32_t access, uint32_t value)
{
    if (!fits_shared(address, offset, size, access))
        return refuse_shared(context, self, array, offset, access);
    if (access & ACCESS_JUDGED && !(self & SELF_BLOCK_OVERFLOW))
        visit_words(context, self, interval, cells + (first_cell + offset / 4), access, value,
                    {SHARED_SPACE, array, offset});
    return CHECKED_GOES_AHEAD;
}

ENTRY uint32_t warpcheck_shared_with_cells_in_global(Context context, Cell self, Cell interval,
                                                     uint64_t cells, uint32_t address,
                                                     uint32_t array, uint32_t offset, uint32_t size,
                                                     uint32_t first_cell, uint32_t access,
                                                     uint32_t value)
{
    return check_shared(context, self, interval, global<Cell>(cells), address, array, offset, size,
                        first_cell, access, value);
}

ENTRY uint32_t warpcheck_shared_with_cells_in_shared(Context context, Cell self, Cell interval,
                                                     uint64_t cells, uint32_t address,
                                                     uint32_t array, uint32_t offset, uint32_t size,
                                                     uint32_t first_cell, uint32_t access,
                                                     uint32_t value)
{
    return check_shared(context, self, interval, shared<Cell>(cells), address, array, offset, size,
                        first_cell, access, value);
}

RARE void visit_shared(Context context, Cell self, uint64_t cells, uint32_t array, uint32_t offset,
                       uint32_t access, uint32_t value)
{
    visit_words(context, self, context->block_mask | -context->barrier_step, global<Cell>(cells),
                access, value, {SHARED_SPACE, array, offset});
}

// For an access that repeats in every block. Its cells are in global memory.
ENTRY uint32_t warpcheck_shared_in_sample(Context context, Cell self, Cell, uint64_t cells,
                                          uint32_t address, uint32_t array, uint32_t offset,
                                          uint32_t size, uint32_t first_cell, uint32_t access,
                                          uint32_t value)
{
    if (!fits_shared(address, offset, size, access))
        return refuse_shared(context, self, array, offset, access);
    if (access & ACCESS_JUDGED && !(self & (SELF_BLOCK_OVERFLOW | SELF_REPEATS)))
        visit_shared(context, self, cells + (first_cell + offset / 4) * sizeof(Cell), array, offset,
                     access, value);
    return CHECKED_GOES_AHEAD;
}

ENTRY uint32_t warpcheck_shared_bounds(Context context, Cell self, uint32_t address, uint32_t array,
                                       uint32_t offset, uint32_t size, uint32_t access)
{
    return fits_shared(address, offset, size, access)
               ? CHECKED_GOES_AHEAD
               : refuse_shared(context, self, array, offset, access);
}

// Whether any of a batch of shared loads is out of bounds or misaligned; `so_far` accumulates that.
ENTRY uint32_t warpcheck_strays(uint32_t so_far, uint32_t address, uint32_t offset, uint32_t size,
                                uint32_t access)
{
    return so_far | !fits_shared(address, offset, size, access);
}

ENTRY uint32_t warpcheck_local(Context context, Cell self, uint64_t offset, uint64_t size,
                               uint32_t access)
{
    return fits(offset, size, access)
               ? CHECKED_GOES_AHEAD
               : report_bad_address(context, self, access, {LOCAL_SPACE, 0, offset});
}
