#include "model/byte_mask.h"

// The first offset in the range whose bit equals `is_set`, or the range's end.
static uint64_t find(const ByteMask *mask, ByteRange range, bool is_set)
{
    for (uint64_t at = range.start; at < range.end; at = ROUND_UP(at + 1, MASK_ROW)) {
        uint64_t row = mask->rows[at % MASK_BYTES / MASK_ROW];
        uint64_t rest = (is_set ? row : ~row) >> at % MASK_ROW;
        if (rest)
            return MIN(at + (uint64_t)__builtin_ctzll(rest), range.end);
    }
    return range.end;
}

ByteRange byte_mask_first_run(const ByteMask *mask, ByteRange range)
{
    if (mask) {
        range.start = find(mask, range, true);
        range.end = find(mask, range, false);
    }
    return range;
}

uint32_t byte_mask_count_runs(const ByteMask *mask)
{
    uint32_t runs = 0;
    uint64_t carry = 0;
    for (const uint64_t *row = mask->rows; row < mask->rows + MASK_ROWS; row++) {
        runs += (uint32_t)__builtin_popcountll(*row & ~(*row << 1 | carry));
        carry = *row >> (MASK_ROW - 1);
    }
    return runs;
}

void byte_mask_clear(ByteMask *mask, ByteRange range)
{
    for (uint64_t at = range.start, end = 0; at < range.end; at = end) {
        end = MIN(ROUND_UP(at + 1, MASK_ROW), range.end);
        uint64_t bits = UINT64_MAX >> (MASK_ROW - (end - at));
        mask->rows[at % MASK_BYTES / MASK_ROW] &= ~(bits << at % MASK_ROW);
    }
}
