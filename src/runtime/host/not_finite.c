// The host may overwrite a word unseen, so each word's value at the wait is kept for comparison.
#include "runtime/host/not_finite.h"

#include "model/origin.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/guard.h"
#include "runtime/process/tools.h"
#include "runtime/state.h"

enum { WORD = sizeof(uint32_t) };

typedef struct {
    Allocation *allocation;
    ByteRange extent; // holds all such words
    uint32_t *values; // by word of the allocation
    HostCall wait;
    bool is_unwatched;
} Kept;

static Kept *all_kept;

static Kept *kept_for(const Allocation *allocation)
{
    FOR_EACH (kept, all_kept)
        if (kept->allocation == allocation)
            return kept;
    return NULL;
}

// ORIGIN_NONE unless the word is a computed NaN or infinity.
static Origin trail_of(const Written *written, uint64_t word)
{
    bool is_computed = word < written->size / WORD && written->states[word] & WORD_COMPUTED;
    return is_computed && written->origins && written->origins[word] & ORIGIN_NOT_FINITE
               ? written->origins[word]
               : ORIGIN_NONE;
}

static uint32_t value_of(const Allocation *allocation, uint64_t word)
{
    uint32_t value = 0;
    memcpy(&value, allocation->data + word * WORD, WORD);
    return value;
}

static void keep(Allocation *allocation, uint64_t word, const HostCall *wait)
{
    if (!kept_for(allocation))
        arrput(all_kept, ((Kept){allocation,
                                 {allocation->size, 0},
                                 .values = NEW_ARRAY(uint32_t, allocation->size / WORD)}));
    Kept *kept = kept_for(allocation);
    kept->wait = *wait;
    kept->values[word] = value_of(allocation, word);
    kept->extent.start = MIN(kept->extent.start, word * WORD);
    kept->extent.end = MAX(kept->extent.end, (word + 1) * WORD);
}

static void give_up_to(Allocation *allocation, uint64_t start, uint64_t end, const HostCall *wait)
{
    if (start >= end)
        return;
    origin_check_fetch(allocation, (ByteRange){start, end}, wait);
    written_mark(&allocation->written, start, end - start);
}

void not_finite_hand_to_host(Allocation *allocation, ByteRange range, const HostCall *wait)
{
    // Where no read can be seen, the wait stands for it.
    bool can_watch = (uintptr_t)allocation->data != state_host_address(allocation) &&
                     !allocation->is_unguardable && !tools_mind_signals();
    uint64_t start = range.start;
    for (uint64_t word = start / WORD; can_watch && word * WORD < range.end; word++) {
        if (!trail_of(&allocation->written, word))
            continue;
        give_up_to(allocation, start, word * WORD, wait);
        keep(allocation, word, wait);
        start = (word + 1) * WORD;
    }
    give_up_to(allocation, start, range.end, wait);
}

static void forget(Allocation *allocation)
{
    Kept *kept = kept_for(allocation);
    if (!kept)
        return;
    free(kept->values);
    arrdelswap(all_kept, kept - all_kept);
}

// Overwriting a double may leave its lower half as it was.
static void drop_overwritten(const Kept *kept, ByteRange range)
{
    Allocation *allocation = kept->allocation;
    Written *written = &allocation->written;
    for (uint64_t word = MAX(range.start, kept->extent.start) / WORD;
         word * WORD < MIN(range.end, kept->extent.end); word++) {
        Origin trail = trail_of(written, word);
        uint64_t upper = trail && trail_of(written, word | 1) == trail ? word | 1 : word;
        if (trail &&
            (value_of(allocation, word) != kept->values[word] ||
             value_of(allocation, upper) != kept->values[upper]) &&
            !footprint_forbids_any(allocation, (ByteRange){word * WORD, (upper + 1) * WORD},
                                   TOUCH_READ))
            written_mark(written, word * WORD, WORD);
    }
}

void not_finite_notice(Allocation *allocation)
{
    const Kept *kept = kept_for(allocation);
    if (!kept)
        return;
    drop_overwritten(kept, kept->extent);
    if (!not_finite_lies_in(allocation, kept->extent))
        forget(allocation);
}

void not_finite_notice_all(void)
{
    for (ptrdiff_t i = arrlen(all_kept) - 1; i >= 0; i--)
        not_finite_notice(all_kept[i].allocation);
}

void not_finite_note_unwatched(const Allocation *allocation)
{
    Kept *kept = kept_for(allocation);
    if (kept)
        kept->is_unwatched = true;
}

void not_finite_check_at_end(Allocation *allocation)
{
    not_finite_notice(allocation);
    const Kept *kept = kept_for(allocation);
    if (kept && kept->is_unwatched)
        origin_check_fetch(allocation, kept->extent, &kept->wait);
    forget(allocation);
}

bool not_finite_lies_in(const Allocation *allocation, ByteRange range)
{
    const Kept *kept = kept_for(allocation);
    for (uint64_t word = kept ? MAX(range.start, kept->extent.start) / WORD : 0;
         kept && word * WORD < MIN(range.end, kept->extent.end); word++)
        if (trail_of(&allocation->written, word))
            return true;
    return false;
}

// A trail is reported once, so its other words need no more watching.
static void drop_trail(const Kept *kept, Origin trail)
{
    Written *written = &kept->allocation->written;
    for (uint64_t word = kept->extent.start / WORD; word * WORD < kept->extent.end; word++)
        if (trail_of(written, word) == trail)
            written_mark(written, word * WORD, WORD);
    guard_update(kept->allocation, kept->extent);
}

void not_finite_check_read(Allocation *allocation, ByteRange range, const HostStack *stack)
{
    const Kept *kept = kept_for(allocation);
    if (!kept)
        return;
    drop_overwritten(kept, range);
    origin_check_fetch(allocation, range, &(HostCall){stack, NULL});
    for (uint64_t word = range.start / WORD; word * WORD < range.end; word++)
        if (trail_of(&allocation->written, word))
            drop_trail(kept, trail_of(&allocation->written, word));
}
