// An access to global memory: notes the bytes, moves the values, and checks for races. A page's
// lock keeps the order of its stores the same in its bytes and in its shadow.
#include "cpu/check/blame.h"
#include "cpu/memory/page.h"
#include "cpu/replay/replay.h"

enum { BYTES_AHEAD = 512, LINES_AHEAD = 2 };

// --- Steps

// A launch that runs on one thread takes no locks.
static void lock(const Warp *warp, Page *page)
{
    if (warp->block->run->worker_count > 1)
        spin_lock(&page->lock);
}

static Timing timing_of(const Warp *warp, const Op *op)
{
    return op->access.timing | warp->earliness;
}

// Following a wait in the code is not enough: the thread must have read a flag, or synchronized.
static Timing timing_of_lane(const Warp *warp, const Op *op, uint32_t lane)
{
    return timing_of(warp, op) & ~(warp->flag_readers >> lane & 1 ? 0 : TIMING_AFTER_WAIT);
}

// The lanes whose timing differs from the first one's.
static LaneMask lanes_timed_otherwise(const Warp *warp, const Op *op, LaneMask lanes)
{
    if (LIKELY(!(timing_of(warp, op) & TIMING_AFTER_WAIT)))
        return 0;
    return lanes &
           (warp->flag_readers >> first_lane(lanes) & 1 ? ~warp->flag_readers : warp->flag_readers);
}

__attribute__((noinline)) static void note_each_touch(const Warp *warp, const Op *op, Page *page,
                                                      const LaneOffsets *where)
{
    FOR_LANES_IN (lane, where->lanes)
        touched_add_bytes(page_to_touch(page, op->access.touch, timing_of_lane(warp, op, lane)), op,
                          where->offsets.lane[lane], op->access.size);
}

ALWAYS_INLINE void note_touch(const Warp *warp, const Op *op, Page *page, const LaneOffsets *where)
{
    Timing timing = timing_of_lane(warp, op, first_lane(where->lanes));
    if (lanes_timed_otherwise(warp, op, where->lanes))
        note_each_touch(warp, op, page, where);
    else
        touched_add(page_to_touch(page, op->access.touch, timing), op, where);
}

static bool is_noted(const Warp *warp, const Op *op, const Page *page, const LaneOffsets *where)
{
    const Touched *touched =
        page_touched(page, op->access.touch, timing_of_lane(warp, op, first_lane(where->lanes)));
    return touched && !lanes_timed_otherwise(warp, op, where->lanes) &&
           touched_covers(touched, op, where);
}

static bool needs_judging(const Op *op, const Page *page)
{
    return op->kind != OP_LOAD || op->access.observes ||
           atomic_load_explicit(&page->is_judged, memory_order_relaxed);
}

// For a page that is not judged. Needs the lock.
static void count_if_read_whole(Page *page)
{
    if (page->is_read_whole || page->is_judged ||
        !touched_has_all(&page->touched[TOUCH_READ], page->window.size))
        return;
    page->is_read_whole = true;
    page->window.region.allocation->pages->bytes_read += page->window.size;
}

bool pages_know_load(const Warp *warp, const Op *op, const Allocation *allocation)
{
    const struct PageDirectory *directory = __atomic_load_n(&allocation->pages, __ATOMIC_ACQUIRE);
    return directory && directory->bytes_read == allocation->size && op->kind == OP_LOAD &&
           op->access.touch == TOUCH_READ && op->access.strength == STRENGTH_PLAIN &&
           !op->access.observes && !op->access.is_async && !timing_of(warp, op) &&
           !warp->block->run->replay;
}

// Needs the lock.
ALWAYS_INLINE void prepare_to_judge(Warp *warp, const Op *op, Page *page)
{
    if (UNLIKELY(page->is_read_whole)) // so the sum can no longer be the allocation's size
        page->window.region.allocation->pages->bytes_read |= 1ULL << 63;
    atomic_store_explicit(&page->is_judged, true, memory_order_relaxed);
    if (UNLIKELY(op->kind != OP_LOAD && !page->has_writer))
        page_save(warp->block->run, page, op);
    if (UNLIKELY(page->window.shadow.packed))
        shadow_unpack(&page->window.shadow);
}

// The read-only cache is not coherent with the writes of its own launch, however they are ordered.
static void judge_staleness(Warp *warp, const Op *op, const Page *page, const Words *offsets,
                            LaneMask lanes)
{
    FOR_LANES_IN (lane, lanes) {
        const Site *writer = page_writer(page, offsets->lane[lane], op->access.size);
        if (writer)
            blame_stale(warp, op, lane, CAUSE_STALE_LOAD, page->window.region.allocation,
                        page->window.start + offsets->lane[lane], writer);
    }
}

ALWAYS_INLINE void finish_judging(Warp *warp, const Op *op, Page *page, const Words *offsets,
                                  LaneMask lanes)
{
    if (UNLIKELY(op->access.is_noncoherent && page->has_writer))
        judge_staleness(warp, op, page, offsets, lanes);
    if (!page->window.shadow.is_in_rows)
        packing_note_use(warp->block->worker, page, &page->use,
                         (uint32_t)__builtin_popcount(lanes));
}

static void note_start(Warp *warp, const Op *op)
{
    warp->block->awaits |= op->access.strength == STRENGTH_PLAIN ? AWAITS_PLAINLY : AWAITS_STRONGLY;
}

static void note_effect(const Warp *warp, const Op *op, Effect effect)
{
    if (!effect.altered)
        return;
    count_one(&warp->block->worker->changes);
    warp->block->worker->has_signalled |= touch_signals(op->access.touch);
}

// --- In one page

// The next warps will probably go on from here, each too slowly for the processor to see that.
static void prefetch_beyond(const Page *page, int64_t offset)
{
    for (int line = 0; line < LINES_AHEAD; line++)
        __builtin_prefetch(page->window.data + offset + BYTES_AHEAD + line * 64L);
}

void page_note_read(const Warp *warp, const Op *op, Page *page, uint32_t offset, uint32_t size)
{
    prefetch_beyond(page, offset);
    lock(warp, page);
    touched_add_range(&page->touched[TOUCH_READ], op, offset, size);
    count_if_read_whole(page);
    spin_unlock(&page->lock);
}

void page_access(Warp *warp, const Op *op, Page *page, const LaneOffsets *where)
{
    note_start(warp, op);
    if (UNLIKELY(warp->block->run->replay)) {
        replay_transfer(warp, op, page, where);
        return;
    }
    if (where->is_line)
        prefetch_beyond(page, where->line);
    if (!needs_judging(op, page)) {
        if (!is_noted(warp, op, page, where)) {
            lock(warp, page);
            note_touch(warp, op, page, where);
            count_if_read_whole(page);
            spin_unlock(&page->lock);
        }
        window_load(warp, op, &page->window, where);
        return;
    }
    warp->flag_readers |= op->access.observes ? where->lanes : 0;
    Worker *worker = warp->block->worker;
    uint64_t contested_since = worker->has_met_others ? __rdtsc() : 0;
    lock(warp, page);
    worker->has_met_others = page->last_user && page->last_user != worker;
    page->last_user = worker;
    note_touch(warp, op, page, where);
    prepare_to_judge(warp, op, page);
    Effect effect = window_transfer(warp, op, &page->window, where);
    window_judge(warp, op, &page->window, where, effect);
    finish_judging(warp, op, page, &where->offsets, where->lanes);
    spin_unlock(&page->lock);
    if (UNLIKELY(contested_since))
        worker->contested_cycles += __rdtsc() - contested_since;
    note_effect(warp, op, effect);
}

// --- In a page for each lane. Each step goes through all the lanes, so that cache misses overlap.

bool pages_can_access(const Warp *warp, const Op *op)
{
    const CpuRun *run = warp->block->run;
    return !run->replay && !op->access.is_async &&
           (op->access.strength == STRENGTH_PLAIN || !run->timeline.has_clocks) &&
           !lanes_timed_otherwise(warp, op, warp->active);
}

// The lanes that need more than their value: their page is judged, or lacks a note of their bytes.
static LaneMask lanes_to_note(const Op *op, Timing timing, const Allocation *allocation,
                              uint64_t start, const LaneOffsets *where)
{
    const struct PageDirectory *directory = allocation->pages;
    if (op->kind != OP_LOAD || op->access.observes)
        return where->lanes;
    LaneMask fresh = 0;
    TouchKind kind = op->access.touch;
    FOR_LANES_IN (lane, where->lanes) {
        Word offset = where->offsets.lane[lane];
        const Page *page = directory->pages[(start + offset) / PAGE_SIZE];
        const Touched *touched = page && !page->is_judged ? page_touched(page, kind, timing) : NULL;
        if (!touched || !touched_has(touched, offset % PAGE_SIZE, op->access.size))
            fresh |= 1U << lane;
    }
    return fresh;
}

static void note_reads(const Warp *warp, const Op *op, Page *const *pages, const LaneOffsets *where)
{
    TouchKind kind = op->access.touch;
    Timing timing = timing_of_lane(warp, op, first_lane(where->lanes));
    FOR_LANES_IN (lane, where->lanes) {
        lock(warp, pages[lane]);
        touched_add_bytes(page_to_touch(pages[lane], kind, timing), op, where->offsets.lane[lane],
                          op->access.size);
        count_if_read_whole(pages[lane]);
        spin_unlock(&pages[lane]->lock);
    }
}

// Returns the lanes whose page it could lock. Waiting for one while holding another could deadlock.
static LaneMask lock_each(const Worker *worker, Page *const *pages, LaneMask lanes)
{
    FOR_LANES_IN (lane, worker->run->worker_count > 1 ? lanes : 0)
        if (pages[lane]->holder == worker || spin_try_lock(&pages[lane]->lock))
            pages[lane]->holder = worker;
        else
            lanes &= ~(1U << lane);
    return lanes;
}

static void unlock_each(const Worker *worker, Page *const *pages, LaneMask lanes)
{
    FOR_LANES_IN (lane, worker->run->worker_count > 1 ? lanes : 0)
        if (pages[lane]->holder == worker) {
            pages[lane]->holder = NULL;
            spin_unlock(&pages[lane]->lock);
        }
}

static void judge_each(Warp *warp, const Op *op, MemoryWindow *window, const LaneOffsets *where,
                       Page *const *pages, const LaneOffsets *within)
{
    warp->flag_readers |= op->access.observes ? where->lanes : 0;
    Timing timing = timing_of_lane(warp, op, first_lane(where->lanes));
    MemoryWindow *windows[WARP_SIZE];
    FOR_LANES_IN (lane, where->lanes) {
        Page *page = pages[lane];
        touched_add_bytes(page_to_touch(page, op->access.touch, timing), op,
                          within->offsets.lane[lane], op->access.size);
        prepare_to_judge(warp, op, page);
        windows[lane] = &page->window;
    }
    Effect effect = window_transfer(warp, op, window, where);
    windows_judge(warp, op, windows, within, effect);
    FOR_LANES_IN (lane, where->lanes)
        finish_judging(warp, op, pages[lane], &within->offsets, 1U << lane);
    note_effect(warp, op, effect);
}

LaneMask pages_access(Warp *warp, const Op *op, MemoryWindow *window, LaneOffsets *where)
{
    note_start(warp, op);
    Worker *worker = warp->block->worker;
    Allocation *allocation = window->region.allocation;
    Timing timing = timing_of_lane(warp, op, first_lane(where->lanes));
    LaneMask fresh = lanes_to_note(op, timing, allocation, window->start, where);
    if (!fresh) {
        window_load(warp, op, window, where);
        return where->lanes;
    }
    Page *pages[WARP_SIZE];
    FOR_LANES_IN (lane, where->lanes) {
        __builtin_prefetch(window->data + where->offsets.lane[lane]);
        pages[lane] = page_at(worker, allocation, window->start + where->offsets.lane[lane]);
    }
    LaneOffsets within = {.lanes = fresh};
    FOR_PARTS (i)
        within.offsets.part[i] = where->offsets.part[i] % PAGE_SIZE;

    bool is_judged = false;
    FOR_LANES_IN (lane, fresh)
        is_judged |= needs_judging(op, pages[lane]);
    if (!is_judged) {
        note_reads(warp, op, pages, &within);
        window_load(warp, op, window, where);
        return where->lanes;
    }
    FOR_LANES_IN (lane, where->lanes) {
        const Touched *touched = page_touched(pages[lane], op->access.touch, timing);
        if (touched && touched->bytes)
            __builtin_prefetch(&touched->bytes[within.offsets.lane[lane] / MASK_ROW]);
        shadow_prefetch(&pages[lane]->window.shadow, within.offsets.lane[lane]);
    }
    within.lanes = where->lanes = lock_each(worker, pages, where->lanes);
    if (where->lanes)
        judge_each(warp, op, window, where, pages, &within);
    unlock_each(worker, pages, where->lanes);
    return where->lanes;
}
