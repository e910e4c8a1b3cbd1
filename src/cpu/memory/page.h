// Global memory as a launch sees it. A page is opened when it is first touched, and holds the
// shadow for races within the launch, and the footprint for races with other work.
#pragma once

#include "cpu/memory/packing.h"
#include "cpu/memory/touched.h"

// The bytes of a page that were accessed with a less common kind or timing.
typedef struct OtherTouched {
    Touched touched;
    TouchKind kind;
    Timing timing;
    struct OtherTouched *next;
} OtherTouched;

enum { USUAL_TOUCHES = TOUCH_ATOMIC + 1 };

struct Page {
    MemoryWindow window;
    SpinLock lock;
    atomic_bool is_judged;   // the launch may write to it; other pages need no shadow or lock
    bool has_writer;         // beside the lock, so that a store need not fetch `writer`
    bool is_read_whole;      // and counted in its directory
    const Worker *last_user; // of the lock, in an access to this page alone
    const Worker *holder;    // of the lock, in an access to several pages
    ShadowUse use;
    Touched touched[USUAL_TOUCHES]; // by kind, with no timing
    OtherTouched *_Atomic other_touched;

    // Set at the first store. A launch saves the page's old bytes in `copy`, unless they are all
    // zero or too much is saved already. A replay writes to `copy` instead of the real memory.
    const Op *writer;
    uint8_t *copy;
    bool is_unsaved;
    bool has_mixed_types, has_float_atomics; // among its writes, in a replay
    uint16_t atomics_start, atomics_end;     // likewise, the bytes that hold all atomics
};

// An allocation's table of the pages that the running launch has opened.
struct PageDirectory {
    uint64_t count;
    // The bytes in pages of which the launch has read all, and nothing else. Once those are all
    // that there are, its loads need no page.
    _Atomic uint64_t bytes_read;
    _Atomic(Page *) pages[];
};

Page *page_new(Allocation *allocation, uint64_t start);
Page *page_open(Worker *worker, Allocation *allocation, uint64_t offset);

static inline Page *page_at(Worker *worker, Allocation *allocation, uint64_t offset)
{
    struct PageDirectory *directory = __atomic_load_n(&allocation->pages, __ATOMIC_ACQUIRE);
    Page *page = directory ? directory->pages[offset / PAGE_SIZE] : NULL;
    return LIKELY(page) ? page : page_open(worker, allocation, offset);
}

static inline uint64_t page_address(const Page *page)
{
    return page->window.region.allocation->address + page->window.start;
}

// By the age of their allocations, and then by offset.
int page_compare(const Page *page, const Page *other);
// The contents of a written page before the launch.
const uint8_t *page_as_it_was(const Page *page);

// NULL if nothing has touched the page in that way.
static inline const Touched *page_touched(const Page *page, TouchKind kind, Timing timing)
{
    if (LIKELY(kind < (TouchKind)USUAL_TOUCHES && !timing))
        return &page->touched[kind];
    for (const OtherTouched *other = page->other_touched; other; other = other->next)
        if (other->kind == kind && other->timing == timing)
            return &other->touched;
    return NULL;
}

Touched *page_add_touched(Page *page, TouchKind kind, Timing timing);

// Needs the lock.
static inline Touched *page_to_touch(Page *page, TouchKind kind, Timing timing)
{
    return (Touched *)page_touched(page, kind, timing) ?: page_add_touched(page, kind, timing);
}

// If the launch has written any of these bytes, the site of a store to this page; else NULL.
const Site *page_writer(const Page *page, uint32_t offset, uint32_t size);

// --- page_access.c

void page_access(Warp *warp, const Op *op, Page *page, const LaneOffsets *where);
// All that a plain load with no timing needs, besides its value, of a page that is not judged.
void page_note_read(const Warp *warp, const Op *op, Page *page, uint32_t offset, uint32_t size);

// Whether a load of the allocation needs no check or note, but that of its bounds.
bool pages_know_load(const Warp *warp, const Op *op, const Allocation *allocation);

// Whether pages_access() can make this access.
bool pages_can_access(const Warp *warp, const Op *op);
// For lanes that lie far apart: `window` is many pages of an allocation, and has no shadow. Returns
// the lanes that it has served, which may be none.
LaneMask pages_access(Warp *warp, const Op *op, MemoryWindow *window, LaneOffsets *where);

// --- page.c

// Call it with the lock, before the first store.
void page_save(CpuRun *run, Page *page, const Op *op);

// The rest are called while no helper threads run.
void pages_begin(CpuRun *run);
// A launch's pages are in the directories only while it runs, so that launches can be interleaved.
void pages_set_present(CpuRun *run, bool are_present);
void pages_free(CpuRun *run);
