// Opens pages, records which bytes a launch accesses in each, and saves their earlier contents.
#include "cpu/memory/page.h"

#include "cpu/check/blame.h"
#include "cpu/memory/access.h"
#include "cpu/replay/replay.h"
#include "model/pool.h"

enum { LARGEST_IN_CACHE = 256 << 10 }; // the largest allocation that fits, with its shadow

// --- Opening

static Allocation *allocation_of_root(const Launch *launch, uint64_t root)
{
    uint64_t address = 0;
    memcpy(&address, launch->arguments + 8 * root, sizeof address);
    return allocation_at(address) ?: allocation_nearest(address);
}

void pages_begin(CpuRun *run)
{
    const Launch *launch = run->launch;
    for (uint64_t root = 0; root < MIN(ROOT_ARGUMENTS, launch->kernel->parameter_bytes / 8); root++)
        if (run->kernel->traits.written >> root & 1)
            arrput(run->writable, allocation_of_root(launch, root));
}

void run_lose_writes(CpuRun *run, Roots roots, Exemption excuse)
{
    if (run->replay)
        return;
    const Launch *launch = run->launch;
    bool is_anywhere = roots & (ROOT_VARIABLE | ROOT_UNKNOWN);
    for (uint64_t root = 0; root < MIN(ROOT_ARGUMENTS, launch->kernel->parameter_bytes / 8);
         root++) {
        Allocation *allocation = roots >> root & 1 ? allocation_of_root(launch, root) : NULL;
        if (allocation && !allocation->written.excuse)
            allocation->written.excuse = excuse;
    }
    if (is_anywhere && !run->lost_writes)
        run->lost_writes = true;
    if (!run->has_dropped_writes)
        run->has_dropped_writes = true;
}

bool run_may_write(const CpuRun *run, const Allocation *allocation)
{
    FOR_EACH (writable, run->writable)
        if (*writable == allocation)
            return true;
    Roots written = run->kernel->traits.written;
    return allocation->kind != MEMORY_CONSTANT &&
           (written & ROOT_UNKNOWN || (written & ROOT_VARIABLE && allocation->name));
}

static _Atomic(Page *) *entry_of(CpuRun *run, Allocation *allocation, uint64_t offset)
{
    if (!__atomic_load_n(&allocation->pages, __ATOMIC_ACQUIRE)) {
        pthread_mutex_lock(&run->lock);
        if (!allocation->pages) {
            uint64_t count = allocation->size / PAGE_SIZE + 1;
            struct PageDirectory *directory =
                must_allocate(sizeof *directory + count * sizeof(Page *));
            directory->count = count;
            __atomic_store_n(&allocation->pages, directory, __ATOMIC_RELEASE);
        }
        pthread_mutex_unlock(&run->lock);
    }
    return &allocation->pages->pages[offset / PAGE_SIZE];
}

Page *page_new(Allocation *allocation, uint64_t start)
{
    Page *page = pool_take(sizeof(Page));
    page->window = (MemoryWindow){
        .data = allocation->data + start,
        .size = (uint32_t)MIN(allocation->size - start, PAGE_SIZE),
        .start = start,
        .written = &allocation->written,
        .region = region_of_allocation(allocation),
    };
    shadow_init(&page->window.shadow, page->window.size, false);
    return page;
}

Page *page_open(Worker *worker, Allocation *allocation, uint64_t offset)
{
    uint64_t start = offset / PAGE_SIZE * PAGE_SIZE;
    if (worker->run->replay)
        return replay_page(worker->run->replay, allocation, start);

    Page *page = page_new(allocation, start), *rival = NULL;
    atomic_init(&page->is_judged, run_may_write(worker->run, allocation));
    if (!atomic_compare_exchange_strong(entry_of(worker->run, allocation, offset), &rival, page)) {
        pool_give_back(page, sizeof(Page));
        return rival;
    }
    arrput(worker->pages, page);
    return page;
}

void pages_set_present(CpuRun *run, bool are_present)
{
    FOR_EACH (page, run->workers->pages) {
        const MemoryWindow *window = &(*page)->window;
        struct PageDirectory *directory = window->region.allocation->pages;
        if (directory)
            atomic_store_explicit(&directory->pages[window->start / PAGE_SIZE],
                                  are_present ? *page : NULL, memory_order_relaxed);
    }
}

// --- Saving, for replays

static const uint8_t zeros[PAGE_SIZE];

// A kernel with flags may need a replay to be checked at all, and the host may need to see what a
// flag held before.
static bool is_always_saved(const CpuRun *run, const Op *op, const Allocation *allocation)
{
    return (run->kernel->has_clocks && run->kernel->reads_flags) ||
           (allocation->host_visible && op->access.strength != STRENGTH_PLAIN);
}

static void save(CpuRun *run, Page *page, const Op *op)
{
    const MemoryWindow *window = &page->window;
    page->writer = op;
    page->has_writer = true;
    if (run->launch->is_unchecked)
        return;
    if (run->saved_bytes > PROOF_MAX_SAVED &&
        !is_always_saved(run, op, window->region.allocation)) {
        page->is_unsaved = true;
        run->has_unsaved_pages = true;
    } else if (memcmp(window->data, zeros, window->size) != 0) {
        page->copy = pool_copy(window->data, window->size);
        run->saved_bytes += window->size;
    }
}

const uint8_t *page_as_it_was(const Page *page)
{
    return page->copy ?: zeros;
}

// --- Accesses

const Touched *page_touched(const Page *page, TouchKind kind, Timing timing)
{
    if (LIKELY(kind < (TouchKind)USUAL_TOUCHES && !timing))
        return &page->touched[kind];
    for (const OtherTouched *other = page->other_touched; other; other = other->next)
        if (other->kind == kind && other->timing == timing)
            return &other->touched;
    return NULL;
}

static Touched *add_touched(Page *page, TouchKind kind, Timing timing)
{
    spin_lock(&page->lock);
    if (!page_touched(page, kind, timing)) {
        OtherTouched *other = NEW(OtherTouched);
        *other = (OtherTouched){.kind = kind, .timing = timing, .next = page->other_touched};
        page->other_touched = other;
    }
    spin_unlock(&page->lock);
    return (Touched *)page_touched(page, kind, timing);
}

Touched *page_to_touch(Page *page, TouchKind kind, Timing timing)
{
    return (Touched *)page_touched(page, kind, timing) ?: add_touched(page, kind, timing);
}

// Following a wait in the code is not enough: the thread must have read a flag, or synchronized.
static void note_touch(Warp *warp, const Op *op, Page *page, const LaneOffsets *where)
{
    TouchKind kind = op->access.touch;
    Timing timing = op->access.timing | warp->earliness;
    warp->flag_readers |= op->access.observes ? where->lanes : 0;
    if (LIKELY(!(timing & TIMING_AFTER_WAIT) || !(where->lanes & ~warp->flag_readers))) {
        touched_add(page_to_touch(page, kind, timing), op, where);
        return;
    }
    LaneOffsets part = *where;
    part.is_line = false;
    part.lanes = where->lanes & ~warp->flag_readers;
    touched_add(page_to_touch(page, kind, timing & ~TIMING_AFTER_WAIT), op, &part);
    part.lanes = where->lanes & warp->flag_readers;
    if (part.lanes)
        touched_add(page_to_touch(page, kind, timing), op, &part);
}

static const Site *site_touching(const Touched *touched, uint32_t start, uint32_t end)
{
    for (uint32_t byte = start; touched->site && byte < end; byte++)
        if (touched_has(touched, byte))
            return touched->site;
    return NULL;
}

const Site *page_writer(const Page *page, uint32_t offset, uint32_t size)
{
    uint32_t end = MIN(offset + size, page->window.size);
    const Site *site = site_touching(&page->touched[TOUCH_WRITE], offset, end)
                           ?: site_touching(&page->touched[TOUCH_ATOMIC], offset, end);
    for (const OtherTouched *other = page->other_touched; other && !site; other = other->next)
        site = touch_writes(other->kind) ? site_touching(&other->touched, offset, end) : NULL;
    return site;
}

// The read-only cache is not coherent with the writes of its own launch, however they are ordered.
static void judge_staleness(Warp *warp, const Op *op, const Page *page, const LaneOffsets *where)
{
    FOR_LANES_IN (lane, where->lanes) {
        const Site *writer = page_writer(page, where->offsets.lane[lane], op->access.size);
        if (writer)
            blame_stale(warp, op, lane, CAUSE_STALE_LOAD, page->window.region.allocation,
                        page->window.start + where->offsets.lane[lane], writer);
    }
}

void pages_prefetch(const Warp *warp, const Op *op, LaneMask lanes)
{
    const Allocation *allocation = allocation_at(access_address(warp, op, first_lane(lanes)));
    const struct PageDirectory *directory =
        allocation ? __atomic_load_n(&allocation->pages, __ATOMIC_ACQUIRE) : NULL;
    if (!directory || allocation->size < LARGEST_IN_CACHE)
        return;
    const Page *pages[WARP_SIZE] = {0};
    uint32_t offsets[WARP_SIZE], kind = MIN(op->access.touch, TOUCH_ATOMIC);
    FOR_LANES_IN (lane, lanes) {
        uint64_t offset = access_address(warp, op, lane) - allocation->address;
        pages[lane] = offset < allocation->size ? directory->pages[offset / PAGE_SIZE] : NULL;
        if (!pages[lane])
            continue;
        offsets[lane] = offset % PAGE_SIZE;
        __builtin_prefetch(allocation->data + offset);
        if (offset >= allocation->written.prefix)
            __builtin_prefetch(allocation->written.states + offset / 4);
        __builtin_prefetch(pages[lane]);
        __builtin_prefetch(&pages[lane]->lock);
        __builtin_prefetch(&pages[lane]->touched[kind].rows[offsets[lane] / TOUCHED_ROW]);
    }
    FOR_LANES_IN (lane, lanes) {
        if (!pages[lane])
            continue;
        __builtin_prefetch(pages[lane]->touched[kind].words + offsets[lane] / 4);
        shadow_prefetch(&pages[lane]->window.shadow, offsets[lane]);
    }
}

void page_access(Warp *warp, const Op *op, Page *page, const LaneOffsets *where)
{
    warp->block->awaits |= op->access.strength == STRENGTH_PLAIN ? AWAITS_PLAINLY : AWAITS_STRONGLY;
    if (UNLIKELY(warp->block->run->replay)) {
        replay_transfer(warp, op, page, where);
        return;
    }
    note_touch(warp, op, page, where);
    if (op->kind == OP_LOAD && !op->access.observes &&
        !atomic_load_explicit(&page->is_judged, memory_order_relaxed)) {
        window_load(warp, op, &page->window, where);
        return;
    }
    spin_lock(&page->lock);
    atomic_store_explicit(&page->is_judged, true, memory_order_relaxed);
    if (UNLIKELY(op->kind != OP_LOAD && !page->has_writer))
        save(warp->block->run, page, op);
    Effect effect = window_transfer(warp, op, &page->window, where);
    window_judge(warp, op, &page->window, where, effect);
    if (UNLIKELY(op->access.is_noncoherent && page->has_writer))
        judge_staleness(warp, op, page, where);
    spin_unlock(&page->lock);
    if (effect.altered)
        count_one(&warp->block->worker->changes);
    warp->block->worker->has_signalled |= effect.altered && touch_signals(op->access.touch);
}

// --- The end

int page_compare(const Page *page, const Page *other)
{
    const MemoryWindow *left = &page->window, *right = &other->window;
    uint64_t first = left->region.allocation->id, second = right->region.allocation->id;
    return (first > second) - (first < second)
               ?: (left->start > right->start) - (left->start < right->start);
}

static void page_free(Page *page)
{
    for (int kind = 0; kind < USUAL_TOUCHES; kind++)
        touched_release(&page->touched[kind]);
    for (OtherTouched *other = page->other_touched, *next = NULL; other; other = next) {
        next = other->next;
        touched_release(&other->touched);
        free(other);
    }
    shadow_release(&page->window.shadow);
    pool_give_back(page->copy, page->window.size);
    pool_give_back(page, sizeof(Page));
}

void pages_free(CpuRun *run)
{
    FOR_EACH (page, run->workers->pages)
        page_free(*page);
    arrfree(run->workers->pages);
    arrfree(run->writable);
}
