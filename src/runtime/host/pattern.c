// The pattern differs from word to word, so that no constant and no sorted data matches it twice in
// a row. Read as a float or a double it is next to zero, which is what fresh memory mostly holds,
// and none of its bytes is a character or a bool.
#include "runtime/host/pattern.h"

#include "runtime/state.h"

#include <pthread.h>

enum {
    WORD = sizeof(uint32_t),
    PERIOD = PAGE_BYTES / WORD,
    BATCH = PATTERN_RUN / WORD, // words that are compared at once

    // Random data matches a word once in 2^32, and half a word once in 2^15.
    WORDS_PER_CHANCE_MATCH = 1 << 12,
    WORDS_PER_CHANCE_HALF = 1 << 13,
};

typedef uint32_t __attribute__((may_alias)) Word;

static Word words[PERIOD + BATCH]; // a batch may start at the period's last word

// The first fill may come from any thread, or before any constructor.
static void make_words(void)
{
    for (uint32_t i = 0; i < COUNT_OF(words); i++)
        words[i] = 0x81808080 | ((uint32_t)hash_mix(hash_mix(1, i % PERIOD), 0) & 0x7e7e7e) | 0x101;
}

const uint8_t *pattern_at(const uint8_t *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_words);
    return (const uint8_t *)words + (uintptr_t)address % PAGE_BYTES;
}

static uint64_t piece_at(const uint8_t *address, uint64_t size)
{
    return MIN(size, PAGE_BYTES - (uintptr_t)address % PAGE_BYTES);
}

void pattern_fill(uint8_t *bytes, uint64_t size)
{
    for (uint64_t piece; (piece = piece_at(bytes, size)); bytes += piece, size -= piece)
        memcpy(bytes, pattern_at(bytes), piece);
}

bool pattern_holds(const uint8_t *bytes, uint64_t size)
{
    for (uint64_t piece; (piece = piece_at(bytes, size)); bytes += piece, size -= piece)
        if (memcmp(bytes, pattern_at(bytes), piece) != 0)
            return false;
    return true;
}

// --- Gaps

typedef struct {
    ByteRange *runs;  // of whole words that match
    uint64_t singles; // runs of one word
    uint64_t halves;  // words of which only one half matches
} Matches;

static bool matches_half(uint32_t difference)
{
    return (difference >> 16 == 0) | (difference << 16 == 0);
}

static void add_run(Matches *matches, uint64_t offset, uint64_t size)
{
    if (arrlen(matches->runs) > 0 && arrlast(matches->runs).end == offset)
        arrlast(matches->runs).end += size;
    else
        arrput(matches->runs, ((ByteRange){offset, offset + size}));
}

static bool batch_differs(const Word *given, const Word *expected)
{
    uint32_t similar = 0;
    for (int i = 0; i < BATCH; i++)
        similar |= matches_half(given[i] ^ expected[i]);
    return !similar;
}

static Matches find_matches(const uint8_t *base, ByteRange range)
{
    Matches matches = {0};
    for (uint64_t at = range.start, size = 0; at < range.end; at += size) {
        const Word *given = (const Word *)(base + at);
        const Word *expected = (const Word *)pattern_at(base + at);
        size = MIN(range.end - at, sizeof(Word[BATCH]));
        if (size == sizeof(Word[BATCH]) && batch_differs(given, expected))
            continue;
        if (memcmp(given, expected, size) == 0) {
            add_run(&matches, at, size);
            continue;
        }
        for (uint64_t i = 0; i < size / WORD; i++) {
            if (given[i] == expected[i])
                add_run(&matches, at + i * WORD, WORD);
            else
                matches.halves += matches_half(given[i] ^ expected[i]);
        }
    }
    FOR_EACH (run, matches.runs)
        matches.singles += run->end - run->start == WORD;
    return matches;
}

ByteRange *pattern_find_gaps(const uint8_t *base, ByteRange range)
{
    ByteRange whole = {range.start + -(uintptr_t)(base + range.start) % WORD,
                       range.end - MIN((uintptr_t)(base + range.end) % WORD, range.end)};
    if (whole.start >= whole.end)
        return NULL;
    Matches matches = find_matches(base, whole);
    uint64_t count = (whole.end - whole.start) / WORD;
    // Where the host stores single bytes, a store in 256 leaves its word as it was. Only the rest
    // of a gap at the end is then sure.
    bool has_narrow_stores = matches.halves > count / WORDS_PER_CHANCE_HALF;
    bool singles_are_chance = matches.singles <= count / WORDS_PER_CHANCE_MATCH;

    ByteRange *gaps = NULL;
    FOR_EACH (run, matches.runs) {
        ByteRange gap = *run;
        bool is_last = gap.end == whole.end;
        bool is_lone_edge = arrlen(matches.runs) == 1 && (is_last || gap.start == whole.start);
        gap.start += has_narrow_stores ? WORD : 0;
        if (has_narrow_stores ? !is_last || gap.start == gap.end
                              : !is_lone_edge && singles_are_chance && gap.end - gap.start == WORD)
            continue;
        if (is_last && pattern_holds(base + whole.end, range.end - whole.end))
            gap.end = range.end;
        arrput(gaps, gap);
    }
    arrfree(matches.runs);
    return gaps;
}
