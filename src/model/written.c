// The state of each word is a byte, so that a warp's words are one vector. Threads that store to
// different bytes of a word update its state at once, hence the atomics.
#include "model/written.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { MOST_RUNS = 16 };

static _Atomic uint64_t losses;

static uint64_t words_in(uint64_t bytes)
{
    return (bytes + 3) / 4;
}

void written_init(Written *written, uint64_t size)
{
    *written = (Written){.size = size, .states = must_allocate(words_in(size))};
}

// All lists share their states, since clearing a quarter of each new tensor's size would be slow.
void written_init_as_list(Written *written, uint64_t size)
{
    static uint8_t *zeros;
    static uint64_t count;
    if (words_in(size) >= count) {
        count = 2 * words_in(size) + 1;
        zeros = mmap(NULL, count, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    *written = (Written){.size = size, .states = zeros, .is_listed = true};
    if (zeros == MAP_FAILED)
        written_init(written, size);
}

void written_release(Written *written)
{
    arrfree(written->runs);
    free(written->is_listed ? NULL : written->states);
    free(written->origins);
    *written = (Written){0};
}

void written_forget(Written *written)
{
    if (!written->is_listed)
        memset(written->states, 0, words_in(written->size));
    free(written->origins);
    arrfree(written->runs);
    *written = (Written){
        .size = written->size, .states = written->states, .is_listed = written->is_listed};
}

uint64_t written_losses(void)
{
    return losses;
}

// --- The list of runs

static void spell_out(Written *written)
{
    written->states = must_allocate(words_in(written->size));
    FOR_EACH (run, written->runs)
        memset(written->states + run->start / 4, WORD_WRITTEN, words_in(run->end) - run->start / 4);
    arrfree(written->runs);
    written->is_listed = false;
}

static void add_run(ByteRange **runs, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;
    if (arrlen(*runs) && arrlast(*runs).end >= start)
        arrlast(*runs).end = MAX(arrlast(*runs).end, end);
    else
        arrput(*runs, ((ByteRange){start, end}));
}

// False if the states must be changed instead.
static bool set_in_list(Written *written, ByteRange range, bool is_written)
{
    if (!written->is_listed)
        return false;
    ByteRange *runs = NULL;
    FOR_EACH (run, written->runs)
        add_run(&runs, run->start, MIN(run->end, range.start));
    if (is_written)
        add_run(&runs, range.start, range.end);
    FOR_EACH (run, written->runs)
        add_run(&runs, MAX(run->start, range.end), run->end);
    bool fits = arrlen(runs) <= MOST_RUNS;
    FOR_EACH (run, runs)
        fits &= run->start % 4 == 0 && (run->end % 4 == 0 || run->end == written->size);
    if (fits) {
        arrfree(written->runs);
        written->runs = runs;
    } else {
        arrfree(runs);
        spell_out(written);
    }
    return fits;
}

static uint64_t skip_in_list(const Written *written, uint64_t offset, bool expected)
{
    FOR_EACH (run, written->runs)
        if (offset < run->end)
            return !expected ? MAX(offset, run->start) : offset >= run->start ? run->end : offset;
    return expected ? offset : UINT64_MAX;
}

// --- The states

static bool is_written(const Written *written, uint64_t offset)
{
    return written->states[offset / 4] >> offset % 4 & 1;
}

static Origin *origins_of(Written *written)
{
    Origin *origins = __atomic_load_n(&written->origins, __ATOMIC_ACQUIRE);
    if (origins)
        return origins;
    Origin *fresh = NEW_ARRAY(Origin, words_in(written->size));
    if (__atomic_compare_exchange_n(&written->origins, &origins, fresh, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return fresh;
    free(fresh);
    return origins;
}

static void lower_prefix(Written *written, uint64_t offset)
{
    _Atomic uint64_t *prefix = (_Atomic uint64_t *)&written->prefix;
    if (*prefix > offset)
        losses++;
    for (uint64_t old = *prefix;
         old > offset && !atomic_compare_exchange_weak(prefix, &old, offset);)
        ;
}

void written_store(Written *written, uint64_t word, uint8_t bytes, uint8_t unwritten, bool computed,
                   Origin origin)
{
    if (written->is_listed)
        spell_out(written);
    if (unwritten) {
        lower_prefix(written, word * 4);
        if (computed) // a plain `|=` could undo another thread's
            __atomic_store_n(&written->has_computed, true, __ATOMIC_RELAXED);
        if (origin || written->origins)
            origins_of(written)[word] = origin;
    }
    _Atomic uint8_t *state = (_Atomic uint8_t *)&written->states[word];
    uint8_t before = atomic_load_explicit(state, memory_order_relaxed), after = 0;
    do {
        bool others_computed = (before & WORD_COMPUTED) && (~before & ~bytes & WORD_WRITTEN);
        after = (before & WORD_WRITTEN & ~bytes) | (bytes & ~unwritten);
        if (others_computed || (unwritten && computed))
            after |= WORD_COMPUTED;
    } while (after != before && !atomic_compare_exchange_weak(state, &before, after));
}

static void mark_byte(Written *written, uint64_t offset)
{
    written_store(written, offset / 4, 1 << offset % 4, 0, false, 0);
}

void written_mark(Written *written, uint64_t offset, uint64_t size)
{
    uint64_t end = offset + size;
    if (end <= written->prefix)
        return;
    if (offset <= written->prefix)
        written->prefix = end;
    if (set_in_list(written, (ByteRange){offset, end}, true))
        return;
    for (; offset < end && offset % 4; offset++)
        mark_byte(written, offset);
    for (; offset < end && end % 4; end--)
        mark_byte(written, end - 1);
    memset(written->states + offset / 4, WORD_WRITTEN, (end - offset) / 4);
}

void written_erase(Written *written, uint64_t offset, uint64_t size)
{
    uint64_t end = offset + size;
    lower_prefix(written, offset);
    if (set_in_list(written, (ByteRange){offset, end}, false))
        return;
    for (; offset < end && offset % 4; offset++)
        written_store(written, offset / 4, 1 << offset % 4, 1 << offset % 4, false, 0);
    for (; offset < end && end % 4; end--)
        written_store(written, (end - 1) / 4, 1 << (end - 1) % 4, 1 << (end - 1) % 4, false, 0);
    memset(written->states + offset / 4, 0, (end - offset) / 4);
    if (written->origins)
        memset(written->origins + offset / 4, 0, (end - offset) / 4 * sizeof(Origin));
}

// Copies the state of `count` bytes that lie within one word on each side.
static void copy_piece(Written *to, uint64_t to_offset, const Written *from, uint64_t from_offset,
                       uint32_t count)
{
    uint8_t state = from->states[from_offset / 4], piece = (1 << count) - 1;
    uint8_t unwritten = (uint8_t)~state >> from_offset % 4 & piece;
    written_store(to, to_offset / 4, piece << to_offset % 4, unwritten << to_offset % 4,
                  state & WORD_COMPUTED, from->origins ? from->origins[from_offset / 4] : 0);
}

void written_copy(Written *to, uint64_t to_offset, const Written *from, uint64_t from_offset,
                  uint64_t size)
{
    if (from_offset + size <= from->prefix || written_is_excused(from)) {
        written_mark(to, to_offset, size);
        return;
    }
    if (from->is_listed) {
        // The two ranges may overlap.
        ByteRange *runs = NULL;
        FOR_EACH (run, from->runs)
            add_run(&runs, MAX(run->start, from_offset), MIN(run->end, from_offset + size));
        written_erase(to, to_offset, size);
        FOR_EACH (run, runs)
            written_mark(to, to_offset + run->start - from_offset, run->end - run->start);
        arrfree(runs);
        return;
    }
    uint32_t step = (to_offset | from_offset | size) % 4 ? 1 : 4;
    for (uint64_t done = 0; done < size; done += step)
        copy_piece(to, to_offset + done, from, from_offset + done, step);
}

// Compares the states of eight words at a time where it can.
uint64_t written_skip(const Written *written, uint64_t offset, uint64_t end, bool expected)
{
    if (written->is_listed && offset < end)
        return MIN(skip_in_list(written, offset, expected), end);
    const uint64_t all_written = 0x0101010101010101U * WORD_WRITTEN;
    while (offset < end) {
        uint64_t eight = 0;
        if (offset % 4 == 0 && end - offset >= 4 * sizeof eight) {
            memcpy(&eight, written->states + offset / 4, sizeof eight);
            if ((eight & all_written) == (expected ? all_written : 0)) {
                offset += 4 * sizeof eight;
                continue;
            }
        }
        if (is_written(written, offset) != expected)
            break;
        offset++;
    }
    return offset;
}

void written_advance(Written *written)
{
    written->prefix = written_skip(written, written->prefix, written->size, true);
}

uint64_t written_next_gap(const Written *written, uint64_t *start, uint64_t end)
{
    *start = written_skip(written, MIN(MAX(*start, written->prefix), end), end, true);
    return written_skip(written, *start, end, false);
}
