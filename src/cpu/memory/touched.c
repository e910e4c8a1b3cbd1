// The exact bytes of accesses that do not cover whole rows.
#include "cpu/memory/touched.h"

#include "model/pool.h"

// Lanes that repeat the first one's address need no look of their own.
static LaneMask distinct_lanes(const LaneOffsets *where)
{
    uint32_t first = first_lane(where->lanes);
    LaneMask others = ~lanes_holding(&where->offsets, where->offsets.lane[first]);
    return (where->lanes & others) | 1U << first;
}

bool touched_has_lanes(const Touched *touched, uint32_t size, const LaneOffsets *where)
{
    Word low = (Word)touched->rows, high = (Word)(touched->rows >> 32);
    LaneMask in_whole_rows =
        LANES_WHERE(lane, (where->offsets.lane[lane] < PAGE_SIZE / 2 ? low : high) >>
                                  where->offsets.lane[lane] / MASK_ROW % 32 &
                              1);
    FOR_LANES_IN (lane, distinct_lanes(where) & ~in_whole_rows)
        if (!touched_has(touched, where->offsets.lane[lane], size))
            return false;
    return true;
}

uint64_t *touched_make_mask(Touched *touched)
{
    __atomic_store_n(&touched->bytes, pool_take(touched->row_count * sizeof(uint64_t)),
                     __ATOMIC_RELEASE);
    return touched->bytes;
}

// Elements that are evenly spaced make the same pattern in each row, but for a shift.
static void add_pattern(Touched *touched, uint64_t *rows, uint32_t size, const LaneOffsets *where)
{
    uint32_t stride = where->stride, start = where->offsets.lane[first_lane(where->lanes)];
    uint32_t last = start + ((uint32_t)__builtin_popcount(where->lanes) - 1) * stride;
    uint64_t pattern = bits_from(0, size), whole = 0;
    for (uint32_t width = stride; width < MASK_ROW; width *= 2)
        pattern |= pattern << width;
    uint32_t shift = start % MASK_ROW, phase = shift % stride, back = MASK_ROW % stride;
    for (uint32_t row = start / MASK_ROW; row <= last / MASK_ROW; row++) {
        uint64_t wanted = row < last / MASK_ROW ? UINT64_MAX : bits_from(0, last % MASK_ROW + size);
        whole |= (uint64_t)((rows[row] |= pattern << shift & wanted) == UINT64_MAX) << row;
        shift = phase = phase - back + (phase < back ? stride : 0);
    }
    touched->rows |= whole;
}

void touched_add_pieces(Touched *touched, const Op *op, const LaneOffsets *where)
{
    if (UNLIKELY(!touched->site))
        touched->site = op->site;
    uint64_t *rows = touched->bytes ?: touched_make_mask(touched);
    if (where->stride && where->stride < MASK_ROW && lanes_are_adjacent(where->lanes)) {
        add_pattern(touched, rows, op->access.size, where);
        return;
    }
    uint64_t bits = bits_from(0, op->access.size);
    FOR_LANES_IN (lane, distinct_lanes(where)) {
        Word offset = where->offsets.lane[lane];
        if (UNLIKELY((rows[offset / MASK_ROW] |= bits << offset % MASK_ROW) == UINT64_MAX))
            touched->rows |= 1ULL << offset / MASK_ROW;
    }
}

ByteMask touched_mask(const Touched *touched)
{
    ByteMask mask = {0};
    if (touched->bytes)
        memcpy(mask.rows, touched->bytes, touched->row_count * sizeof(uint64_t));
    for (uint64_t row = 0; row < MASK_ROWS; row++)
        mask.rows[row] |= -(touched->rows >> row & 1);
    return mask;
}

void touched_release(Touched *touched)
{
    pool_give_back(touched->bytes, touched->row_count * sizeof(uint64_t));
}
