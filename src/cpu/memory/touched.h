// Which bytes of a page a launch has accessed in one way. Workers update it without a lock, and
// test before they write, so that its cache lines stay shared between readers of the same page.
#pragma once

#include "cpu/memory/window.h"

enum { PAGE_SIZE = 4096, TOUCHED_ROW = 64 };

typedef struct {
    const Site *site;                   // of the first access; NULL if there was none
    uint8_t *words;                     // for each word, a bit for each byte; NULL until needed
    bool rows[PAGE_SIZE / TOUCHED_ROW]; // the rows that a single access covered whole
} Touched;

void touched_add_words(Touched *touched, const Op *op, const LaneOffsets *where);

static inline void touched_add(Touched *touched, const Op *op, const LaneOffsets *where)
{
    if (UNLIKELY(!touched->site))
        touched->site = op->site;
    uint32_t start = where->offsets.lane[first_lane(where->lanes)],
             size = 4 * whole_words_covered(where, op);
    bool covers_rows = (start | size) % TOUCHED_ROW == 0, is_new = !size;
    for (uint32_t row = start / TOUCHED_ROW; row * TOUCHED_ROW < start + size; row++) {
        if (!touched->rows[row] && covers_rows)
            touched->rows[row] = true;
        is_new |= !touched->rows[row];
    }
    if (is_new)
        touched_add_words(touched, op, where);
}

// As if one lane of `op` had accessed these bytes. `offset` is a multiple of `size`.
void touched_add_bytes(Touched *touched, const Op *op, uint32_t offset, uint32_t size);
bool touched_has(const Touched *touched, uint32_t offset);
// The first run of touched bytes from *start on, as [*start, result). Empty if there is none.
uint32_t touched_next_run(const Touched *touched, uint32_t *start);
void touched_release(Touched *touched);
