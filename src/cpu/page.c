// Opens pages, keeps their footprints, and sums those up when the launch ends.
#include "cpu/page.h"

#include "check/pool.h"

static size_t footprint_bytes(const Page *page)
{
    return ROUND_UP((page->stretch.size + 3) / 4, sizeof(uint64_t));
}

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

Page *page_open(Worker *worker, Allocation *allocation, uint64_t offset)
{
    uint64_t start = offset / PAGE_SIZE * PAGE_SIZE;
    Page *page = pool_take(sizeof(Page)), *rival = NULL;
    page->stretch = (Stretch){
        .data = allocation->data + start,
        .size = (uint32_t)MIN(allocation->size - start, PAGE_SIZE),
        .start = start,
        .written = &allocation->written,
        .region = region_of_allocation(allocation),
    };
    shadow_init(&page->stretch.shadow, page->stretch.size, false);
    page->is_judged = may_be_written(worker->run, allocation);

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

// --- Accesses

static uint8_t *footprint_of(Page *page, TouchKind kind, const Site *site)
{
    uint8_t *touched = __atomic_load_n(&page->touched[kind], __ATOMIC_ACQUIRE);
    if (LIKELY(touched))
        return touched;
    uint8_t *fresh = pool_take(footprint_bytes(page));
    page->sites[kind] = site;
    if (__atomic_compare_exchange_n(&page->touched[kind], &touched, fresh, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return fresh;
    pool_give_back(fresh, footprint_bytes(page));
    return touched;
}

// It looks before it writes, so that workers who read the same page share its footprint in cache.
static void leave_footprint(Page *page, const Op *op, const Reach *reach)
{
    TouchKind kind = op->access.strength != STRENGTH_PLAIN ? TOUCH_ATOMIC
                     : op->kind == OP_LOAD                 ? TOUCH_READ
                                                           : TOUCH_WRITE;
    uint8_t *touched = footprint_of(page, kind, op->site);
    uint32_t size = op->access.size;
    if (reach->is_row) {
        uint8_t *row = touched + reach->offsets.lane[0] / 4, all = WORD_WRITTEN;
        FOR_LANES (lane)
            all &= row[lane];
        if (all != WORD_WRITTEN)
            memset(row, WORD_WRITTEN, WARP_SIZE);
        return;
    }
    FOR_LANES_IN (lane, reach->lanes) {
        Word offset = reach->offsets.lane[lane];
        uint8_t *word = touched + offset / 4, bytes = (uint8_t)(((1U << size) - 1) << offset % 4);
        if (size < 4 && ~*word & bytes)
            __atomic_fetch_or(word, bytes, __ATOMIC_RELAXED);
        for (uint32_t i = 0; i < size / 4; i++)
            if (word[i] != WORD_WRITTEN)
                word[i] = WORD_WRITTEN;
    }
}

const Site *page_writer(const Page *page, uint32_t offset, uint32_t size)
{
    const uint8_t *touched = __atomic_load_n(&page->touched[TOUCH_WRITE], __ATOMIC_ACQUIRE);
    for (uint32_t byte = offset; touched && byte < MIN(offset + size, page->stretch.size); byte++)
        if (touched[byte / 4] >> byte % 4 & 1)
            return page->sites[TOUCH_WRITE];
    return NULL;
}

void page_access(Warp *warp, const Op *op, Page *page, const Reach *reach)
{
    leave_footprint(page, op, reach);
    warp->block->listens |=
        op->access.strength == STRENGTH_PLAIN ? LISTENS_PLAINLY : LISTENS_STRONGLY;
    if (!page->is_judged && op->kind == OP_LOAD) {
        stretch_transfer(warp, op, &page->stretch, reach);
        return;
    }
    spin_lock(&page->lock);
    page->is_judged = true;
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
    Written touched = {.size = stretch->size, .states = page->touched[kind]};
    for (uint64_t start = 0; touched.states && start < stretch->size;) {
        uint64_t gap = start, next = written_next_gap(&touched, &gap, stretch->size);
        if (gap > start)
            add_touch(touches, (Touch){stretch->region.allocation,
                                       kind,
                                       {stretch->start + start, stretch->start + gap},
                                       page->sites[kind]});
        start = next;
    }
}

static int compare_pages(const void *a, const void *b)
{
    const Stretch *left = &(*(Page *const *)a)->stretch, *right = &(*(Page *const *)b)->stretch;
    uint64_t first = left->region.allocation->id, second = right->region.allocation->id;
    return (first > second) - (first < second)
               ?: (left->start > right->start) - (left->start < right->start);
}

static void page_free(Page *page)
{
    for (TouchKind kind = 0; kind < TOUCH_COUNT; kind++)
        pool_give_back(page->touched[kind], footprint_bytes(page));
    shadow_release(&page->stretch.shadow);
    pool_give_back(page, sizeof(Page));
}

Touch *pages_end(CpuRun *run)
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
    FOR_EACH (page, pages)
        page_free(*page);
    arrfree(pages);
    arrfree(run->writable);
    return touches;
}
