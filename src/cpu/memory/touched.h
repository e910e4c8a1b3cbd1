// Which bytes of a page a launch has accessed in one way. Changing it takes the page's lock, and
// asking takes none, so that its cache lines stay shared between readers of the same page.
#pragma once

#include "cpu/memory/window.h"

enum { PAGE_SIZE = MASK_BYTES };

typedef struct {
    const Site *site;   // of the first access; NULL if there was none
    uint64_t rows;      // a bit for each row of the mask that is known to be touched whole
    uint64_t *bytes;    // the other rows, as in a ByteMask; NULL until needed
    uint32_t row_count; // that the page has
} Touched;

// `count` bits, from 1 to 64, from bit `first` on.
static inline uint64_t bits_from(uint32_t first, uint32_t count)
{
    return UINT64_MAX >> (64 - count) << first;
}

// The rows that hold any of the bytes.
static inline uint64_t rows_of(uint32_t start, uint32_t size)
{
    return bits_from(start / MASK_ROW, (start + size - 1) / MASK_ROW - start / MASK_ROW + 1);
}

// Whether it has all of these bytes, which lie in one row.
static inline bool touched_has(const Touched *touched, uint32_t offset, uint32_t size)
{
    if (touched->rows >> offset / MASK_ROW & 1)
        return true;
    const uint64_t *bytes = __atomic_load_n(&touched->bytes, __ATOMIC_ACQUIRE);
    return bytes && !(~bytes[offset / MASK_ROW] & bits_from(offset % MASK_ROW, size));
}

// Whether it has all of any bytes. It may err by saying no.
static inline bool touched_has_range(const Touched *touched, uint32_t start, uint32_t size)
{
    return !(rows_of(start, size) & ~touched->rows) ||
           (start % MASK_ROW + size <= MASK_ROW && touched_has(touched, start, size));
}

static inline bool touched_has_all(const Touched *touched, uint32_t page_size)
{
    uint32_t rest = page_size % MASK_ROW, whole = page_size - rest;
    return (!whole || !(rows_of(0, whole) & ~touched->rows)) &&
           (!rest || touched_has(touched, whole, rest));
}

bool touched_has_lanes(const Touched *touched, uint32_t size, const LaneOffsets *where);

// Whether adding the access would change nothing. It may err by saying no.
static inline bool touched_covers(const Touched *touched, const Op *op, const LaneOffsets *where)
{
    uint32_t size = bytes_covered(where, op);
    if (size)
        return touched_has_range(touched, where->offsets.lane[first_lane(where->lanes)], size);
    return touched->rows == UINT64_MAX || touched_has_lanes(touched, op->access.size, where);
}

static inline Touched touched_nothing(uint32_t page_size)
{
    return (Touched){.row_count = (page_size + MASK_ROW - 1) / MASK_ROW};
}

uint64_t *touched_make_mask(Touched *touched);

// The bytes lie in one row.
static inline void touched_add_bytes(Touched *touched, const Op *op, uint32_t offset, uint32_t size)
{
    if (UNLIKELY(!touched->site))
        touched->site = op->site;
    uint64_t *row = &(touched->bytes ?: touched_make_mask(touched))[offset / MASK_ROW];
    if ((*row |= bits_from(offset % MASK_ROW, size)) == UINT64_MAX)
        touched->rows |= 1ULL << offset / MASK_ROW;
}

static inline void touched_add_range(Touched *touched, const Op *op, uint32_t start, uint32_t size)
{
    if (UNLIKELY(!touched->site))
        touched->site = op->site;
    if ((start | size) % MASK_ROW == 0) {
        touched->rows |= rows_of(start, size);
        return;
    }
    for (uint32_t end = start + size, next = 0; start < end; start = next) {
        next = MIN(ROUND_UP(start + 1, MASK_ROW), end);
        if (!(touched->rows >> start / MASK_ROW & 1))
            touched_add_bytes(touched, op, start, next - start);
    }
}

void touched_add_pieces(Touched *touched, const Op *op, const LaneOffsets *where);

static inline void touched_add(Touched *touched, const Op *op, const LaneOffsets *where)
{
    uint32_t size = bytes_covered(where, op);
    if (size)
        touched_add_range(touched, op, where->offsets.lane[first_lane(where->lanes)], size);
    else if (touched->rows != UINT64_MAX)
        touched_add_pieces(touched, op, where);
}

ByteMask touched_mask(const Touched *touched);
void touched_release(Touched *touched);
