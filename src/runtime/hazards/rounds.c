#include "runtime/hazards/rounds.h"

#include "runtime/hazards/history.h"

enum { MOST_LAUNCHES = 8, MOST_PAUSES = 64, MOST_ACCESSES = 1 << 29 };

// For TOUCH_READ and TOUCH_WRITE, a bit for each byte of a page.
typedef struct {
    uint64_t bytes[2][PAGE_BYTES / 64];
    const Site *sites[2];
} PageBits;

struct Rounds {
    Footprint footprint;
    CpuRun *run;
    HASH_MAP(uint64_t, PageBits *) unreleased; // by the page's number
    uint32_t pauses, accesses;
    bool is_paused;
    uint64_t advance; // the number of its latest
};

static Rounds **all;
static uint64_t advances;
static HASH_MAP(const PtxFunction *, uint32_t) launches;

Rounds *rounds_begin(Work *work, const Launch *launch, CpuRun *run)
{
    const KernelTraits *traits = launch->traits;
    if (device_count() == 1 || launch->is_unchecked || !traits->waits_beyond_grid ||
        !(traits->system_wide & traits->written) ||
        !(traits->has_system_fences || traits->has_system_atomics))
        return NULL;
    uint32_t earlier = hmget(launches, launch->kernel);
    if (earlier >= MOST_LAUNCHES)
        return NULL;
    hmput(launches, launch->kernel, earlier + 1);
    arrput(all, NEW_WITH(Rounds, .footprint = {work, .launch = launch}, .run = run));
    return arrlast(all);
}

static void release(Rounds *rounds)
{
    for (ptrdiff_t i = 0; i < hmlen(rounds->unreleased); i++)
        free(rounds->unreleased[i].value);
    hmfree(rounds->unreleased);
}

// --- Accesses

static uint64_t page_of(const Touch *touch)
{
    return (touch->allocation->address + touch->range.start) / PAGE_BYTES;
}

static size_t word_of(const Touch *touch)
{
    return touch->range.start % PAGE_BYTES / 64;
}

static uint64_t bits_of(const Touch *touch)
{
    return UINT64_MAX >> (64 - (touch->range.end - touch->range.start)) << touch->range.start % 64;
}

static void compare(const Rounds *rounds, const Touch *touch, Rounds *other)
{
    const PageBits *page =
        hmlen(other->unreleased) ? hmget(other->unreleased, page_of(touch)) : NULL;
    for (TouchKind kind = TOUCH_READ; page && kind <= TOUCH_WRITE; kind++) {
        if (!footprint_conflict(kind, touch->kind) ||
            !(page->bytes[kind][word_of(touch)] & bits_of(touch)))
            continue;
        Touch earlier = {touch->allocation, kind, touch->range, .site = page->sites[kind]};
        footprint_report_race(CAUSE_UNORDERED_STREAMS, touch->allocation,
                              history_access(&other->footprint, &earlier),
                              history_access(&rounds->footprint, touch));
    }
}

static void keep(Rounds *rounds, const Touch *touch)
{
    PageBits *page = hmget(rounds->unreleased, page_of(touch));
    if (!page)
        hmput(rounds->unreleased, page_of(touch), page = NEW(PageBits));
    page->bytes[touch->kind][word_of(touch)] |= bits_of(touch);
    page->sites[touch->kind] = touch->site;
}

static bool observe(void *context, const Touch *touch)
{
    Rounds *rounds = context;
    const Launch *launch = rounds->footprint.launch;
    if (++rounds->accesses > MOST_ACCESSES ||
        (touch_signals(touch->kind) && hmlen(rounds->unreleased) &&
         touch->allocation->address != launch->grid_workspace)) {
        rounds->is_paused = true;
        return false;
    }
    bool is_private = touch->allocation->barred == ~(1U << launch->device);
    if (touch->kind > TOUCH_WRITE || is_private)
        return true;
    FOR_EACH (other, all)
        if (*other != rounds)
            compare(rounds, touch, *other);
    keep(rounds, touch);
    return true;
}

// A launch that was paused in vain has no partner, and nor will its kernel's next.
bool rounds_let_advance(Rounds *rounds, bool is_patient)
{
    if (rounds->is_paused && rounds->advance == advances) {
        if (is_patient)
            return false;
        rounds->pauses = MOST_PAUSES;
        hmput(launches, rounds->footprint.launch->kernel, MOST_LAUNCHES);
    }
    if (rounds->is_paused) {
        rounds->pauses++;
        release(rounds);
    }
    rounds->is_paused = false;
    rounds->advance = ++advances;
    bool has_budget = rounds->pauses < MOST_PAUSES && rounds->accesses <= MOST_ACCESSES;
    cpu_observe(rounds->run, has_budget ? observe : NULL, rounds);
    return true;
}

bool rounds_is_paused(const Rounds *rounds)
{
    return rounds->is_paused;
}

static bool is_unreleased(Rounds *rounds, Touch touch)
{
    for (uint64_t end = touch.range.end; touch.range.start < end;
         touch.range.start = touch.range.end) {
        touch.range.end = MIN(end, ROUND_UP(touch.range.start + 1, 64));
        const PageBits *page = hmget(rounds->unreleased, page_of(&touch));
        if (!page || ~page->bytes[touch.kind][word_of(&touch)] & bits_of(&touch))
            return false;
    }
    return true;
}

void rounds_end(Rounds *rounds, Touch *touches)
{
    FOR_EACH (touch, rounds->is_paused ? NULL : touches)
        if (touch->kind == TOUCH_READ && is_unreleased(rounds, *touch))
            touch->timing &= ~TIMING_BEFORE_SIGNAL;
    release(rounds);
    REMOVE_FROM(all, rounds);
    free(rounds);
}
