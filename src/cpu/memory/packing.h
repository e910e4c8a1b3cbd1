// Bounds the memory of a launch's shadows. One with a stamp for each word or byte is several times
// the size of its page, but mostly regular, so it is compressed once the launch has moved on.
#pragma once

#include "cpu/exec/run.h"

// Of a page's shadow. It needs the page's lock.
typedef struct {
    uint32_t accesses; // since it was last packed
    bool is_queued, was_packed;
} ShadowUse;

void packing_enqueue(Worker *worker, Page *page);

static inline void packing_note_use(Worker *worker, Page *page, ShadowUse *use, uint32_t accesses)
{
    use->accesses += accesses;
    if (UNLIKELY(!use->is_queued))
        packing_enqueue(worker, page);
}

// Packs some of the worker's idle shadows, if it has too many. The caller holds no page's lock.
void packing_trim(Worker *worker);
void packing_forget(Worker *worker);
