// Opens pages, saves their earlier contents, and frees them.
#include "cpu/memory/page.h"

#include "cpu/replay/replay.h"
#include "model/pool.h"

// --- Opening

static Allocation *allocation_of_root(const Launch *launch, uint64_t root)
{
    uint64_t address = 0;
    memcpy(&address, launch->arguments + 8 * root, sizeof address);
    return allocation_at(address) ?: allocation_nearest(address);
}

static RootSet resolve_roots(const Launch *launch, Roots roots)
{
    RootSet set = {roots, NULL};
    for (uint64_t root = 0; root < MIN(ROOT_ARGUMENTS, launch->kernel->parameter_bytes / 8); root++)
        if (roots >> root & 1)
            arrput(set.arguments, allocation_of_root(launch, root));
    return set;
}

static bool reaches(const RootSet *set, const Allocation *allocation)
{
    FOR_EACH (argument, set->arguments)
        if (*argument == allocation)
            return true;
    return allocation->kind != MEMORY_CONSTANT &&
           (set->roots & ROOT_UNKNOWN || (set->roots & ROOT_VARIABLE && allocation->name));
}

void pages_begin(CpuRun *run)
{
    const Kernel *kernel = run->kernel;
    run->written = resolve_roots(run->launch, kernel->traits.written);
    run->contested = resolve_roots(run->launch, kernel->contested);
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
    return reaches(&run->written, allocation);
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
    for (int kind = 0; kind < USUAL_TOUCHES; kind++)
        page->touched[kind] = touched_nothing(page->window.size);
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
    page->window.has_only_atomics = !reaches(&worker->run->contested, allocation);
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
        if (!directory)
            continue;
        atomic_store_explicit(&directory->pages[window->start / PAGE_SIZE],
                              are_present ? *page : NULL, memory_order_relaxed);
        atomic_store_explicit(&directory->bytes_read, 0, memory_order_relaxed);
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

void page_save(CpuRun *run, Page *page, const Op *op)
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

// --- What has been touched

Touched *page_add_touched(Page *page, TouchKind kind, Timing timing)
{
    OtherTouched *other = NEW_WITH(OtherTouched, touched_nothing(page->window.size), kind, timing,
                                   .next = page->other_touched);
    page->other_touched = other;
    return &other->touched;
}

static const Site *site_touching(const Touched *touched, uint32_t start, uint32_t end)
{
    for (uint32_t byte = start; touched->site && byte < end; byte++)
        if (touched_has(touched, byte, 1))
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
    arrfree(run->written.arguments);
    arrfree(run->contested.arguments);
}
