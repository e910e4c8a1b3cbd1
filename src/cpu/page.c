// Opens pages, keeps their footprints, and sums those up when the launch ends.
#include "cpu/page.h"

#include "check/pool.h"
#include "cpu/access.h"
#include "cpu/replay.h"

enum { LARGEST_IN_CACHE = 256 << 10 }; // of an allocation, with its shadow

// --- Opening

void pages_begin(CpuRun *run)
{
    const Launch *launch = run->launch;
    for (uint64_t root = 0; root < MIN(ROOT_ARGUMENTS, launch->kernel->parameter_bytes / 8);
         root++) {
        if (!(run->kernel->written >> root & 1))
            continue;
        uint64_t address = 0;
        memcpy(&address, launch->arguments + 8 * root, sizeof address);
        arrput(run->writable, allocation_at(address) ?: allocation_nearest(address));
    }
}

static bool may_be_written(const CpuRun *run, const Allocation *allocation)
{
    FOR_EACH (writable, run->writable)
        if (*writable == allocation)
            return true;
    Roots written = run->kernel->written;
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
    page->stretch = (Stretch){
        .data = allocation->data + start,
        .size = (uint32_t)MIN(allocation->size - start, PAGE_SIZE),
        .start = start,
        .written = &allocation->written,
        .region = region_of_allocation(allocation),
    };
    shadow_init(&page->stretch.shadow, page->stretch.size, false);
    return page;
}

Page *page_open(Worker *worker, Allocation *allocation, uint64_t offset)
{
    uint64_t start = offset / PAGE_SIZE * PAGE_SIZE;
    if (worker->run->replay)
        return replay_page(worker->run->replay, allocation, start);

    Page *page = page_new(allocation, start), *rival = NULL;
    atomic_init(&page->is_judged, may_be_written(worker->run, allocation));
    if (!atomic_compare_exchange_strong(entry_of(worker->run, allocation, offset), &rival, page)) {
        pool_give_back(page, sizeof(Page));
        return rival;
    }
    arrput(worker->pages, page);
    return page;
}

static void set_entries(CpuRun *run, bool are_present)
{
    FOR_EACH (page, run->workers->pages) {
        const Stretch *stretch = &(*page)->stretch;
        struct PageDirectory *directory = stretch->region.allocation->pages;
        if (directory)
            atomic_store_explicit(&directory->pages[stretch->start / PAGE_SIZE],
                                  are_present ? *page : NULL, memory_order_relaxed);
    }
}

void pages_attach(CpuRun *run)
{
    set_entries(run, true);
}

void pages_detach(CpuRun *run)
{
    set_entries(run, false);
}

// --- Saving, for replays

static const uint8_t zeros[PAGE_SIZE];

static void save(CpuRun *run, Page *page, const Op *op)
{
    const Stretch *stretch = &page->stretch;
    page->writer = op;
    page->has_writer = true;
    if (!run->launch->is_unchecked && run->saved_bytes <= PROOF_MAX_SAVED &&
        memcmp(stretch->data, zeros, stretch->size) != 0) {
        page->copy = pool_copy(stretch->data, stretch->size);
        run->saved_bytes += stretch->size;
    }
}

const uint8_t *page_as_it_was(const Page *page)
{
    return page->copy ?: zeros;
}

// --- Accesses

const Site *page_writer(const Page *page, uint32_t offset, uint32_t size)
{
    const Touched *writes = &page->touched[TOUCH_WRITE];
    for (uint32_t byte = offset; writes->site && byte < MIN(offset + size, page->stretch.size);
         byte++)
        if (touched_has(writes, byte))
            return writes->site;
    return NULL;
}

static TouchKind kind_of(const Op *op)
{
    return op->access.strength != STRENGTH_PLAIN ? TOUCH_ATOMIC
           : op->kind == OP_LOAD                 ? TOUCH_READ
                                                 : TOUCH_WRITE;
}

void pages_prefetch(const Warp *warp, const Op *op, LaneMask lanes)
{
    const Allocation *allocation = allocation_at(access_address(warp, op, first_lane(lanes)));
    const struct PageDirectory *directory =
        allocation ? __atomic_load_n(&allocation->pages, __ATOMIC_ACQUIRE) : NULL;
    if (!directory || allocation->size < LARGEST_IN_CACHE)
        return;
    const Page *pages[WARP_SIZE] = {0};
    uint32_t offsets[WARP_SIZE];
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
        __builtin_prefetch(&pages[lane]->touched[kind_of(op)].rows[offsets[lane] / TOUCHED_ROW]);
    }
    FOR_LANES_IN (lane, lanes) {
        if (!pages[lane])
            continue;
        __builtin_prefetch(pages[lane]->touched[kind_of(op)].words + offsets[lane] / 4);
        shadow_prefetch(&pages[lane]->stretch.shadow, offsets[lane]);
    }
}

void page_access(Warp *warp, const Op *op, Page *page, const Reach *reach)
{
    warp->block->listens |=
        op->access.strength == STRENGTH_PLAIN ? LISTENS_PLAINLY : LISTENS_STRONGLY;
    if (UNLIKELY(warp->block->run->replay)) {
        replay_transfer(warp, op, page, reach);
        return;
    }
    touched_add(&page->touched[kind_of(op)], op, reach);
    if (op->kind == OP_LOAD && !atomic_load_explicit(&page->is_judged, memory_order_relaxed)) {
        stretch_load(warp, op, &page->stretch, reach);
        return;
    }
    spin_lock(&page->lock);
    atomic_store_explicit(&page->is_judged, true, memory_order_relaxed);
    if (UNLIKELY(op->kind != OP_LOAD && !page->has_writer))
        save(warp->block->run, page, op);
    Effect effect = stretch_transfer(warp, op, &page->stretch, reach);
    stretch_judge(warp, op, &page->stretch, reach, effect);
    spin_unlock(&page->lock);
    if (effect.altered)
        count_one(&warp->block->worker->changes);
}

// --- The end

static void add_touch(Touch **touches, Touch touch)
{
    Touch *last = arrlen(*touches) ? &arrlast(*touches) : NULL;
    if (last && last->allocation == touch.allocation && last->kind == touch.kind &&
        last->range.end == touch.range.start)
        last->range.end = touch.range.end;
    else
        arrput(*touches, touch);
}

static void add_touches(Touch **touches, const Page *page, TouchKind kind)
{
    const Stretch *stretch = &page->stretch;
    const Touched *touched = &page->touched[kind];
    for (uint32_t start = 0, end = 0; touched->site && start < PAGE_SIZE; start = end) {
        end = touched_next_run(touched, &start);
        if (end > start)
            add_touch(touches, (Touch){stretch->region.allocation,
                                       kind,
                                       {stretch->start + start, stretch->start + end},
                                       touched->site});
    }
}

int page_compare(const Page *page, const Page *other)
{
    const Stretch *left = &page->stretch, *right = &other->stretch;
    uint64_t first = left->region.allocation->id, second = right->region.allocation->id;
    return (first > second) - (first < second)
               ?: (left->start > right->start) - (left->start < right->start);
}

static int compare_pages(const void *a, const void *b)
{
    return page_compare(*(Page *const *)a, *(Page *const *)b);
}

Touch *pages_footprint(CpuRun *run)
{
    Page **pages = run->workers->pages;
    Touch *touches = NULL;
    if (pages)
        qsort(pages, arrlenu(pages), sizeof(Page *), compare_pages);
    for (ptrdiff_t first = 0, end = 0; first < arrlen(pages); first = end) {
        Allocation *allocation = pages[first]->stretch.region.allocation;
        while (end < arrlen(pages) && pages[end]->stretch.region.allocation == allocation)
            end++;
        if (allocation->freed)
            continue;
        written_advance(&allocation->written);
        for (TouchKind kind = 0; kind < TOUCH_COUNT; kind++)
            for (ptrdiff_t i = first; i < end; i++)
                add_touches(&touches, pages[i], kind);
    }
    return touches;
}

static void page_free(Page *page)
{
    for (TouchKind kind = 0; kind < TOUCH_COUNT; kind++)
        touched_release(&page->touched[kind]);
    shadow_release(&page->stretch.shadow);
    pool_give_back(page->copy, page->stretch.size);
    pool_give_back(page, sizeof(Page));
}

void pages_free(CpuRun *run)
{
    FOR_EACH (page, run->workers->pages)
        page_free(*page);
    arrfree(run->workers->pages);
    arrfree(run->writable);
}
