// The exact bytes of accesses that do not cover whole rows.
#include "cpu/memory/touched.h"

#include "model/pool.h"

enum { WORDS = PAGE_SIZE / 4 };

static uint8_t *words_of_page(Touched *touched)
{
    uint8_t *words = __atomic_load_n(&touched->words, __ATOMIC_ACQUIRE);
    if (LIKELY(words))
        return words;
    uint8_t *fresh = pool_take(WORDS);
    if (__atomic_compare_exchange_n(&touched->words, &words, fresh, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return fresh;
    pool_give_back(fresh, WORDS);
    return words;
}

void touched_add_words(Touched *touched, const Op *op, const LaneOffsets *where)
{
    uint8_t *words = words_of_page(touched);
    uint32_t size = op->access.size, whole = whole_words_covered(where, op);
    if (is_line_of_words(where, op)) {
        if (line_lacking(words + where->line / 4, WORD_WRITTEN, where->lanes))
            line_fill(words + where->line / 4, WORD_WRITTEN, where->lanes);
        return;
    }
    if (whole) {
        memset(words + where->offsets.lane[first_lane(where->lanes)] / 4, WORD_WRITTEN, whole);
        return;
    }
    uint32_t first = first_lane(where->lanes);
    LaneMask others = PARTS_WHERE(i, DIFFERS(where->offsets.part[i], where->offsets.lane[first]));
    FOR_LANES_IN (lane, (where->lanes & others) | 1U << first) {
        Word offset = where->offsets.lane[lane];
        uint8_t *word = words + offset / 4, bytes = (uint8_t)(((1U << size) - 1) << offset % 4);
        if (size < 4 && ~*word & bytes)
            __atomic_fetch_or(word, bytes, __ATOMIC_RELAXED);
        for (uint32_t i = 0; i < size / 4; i++)
            if (word[i] != WORD_WRITTEN)
                word[i] = WORD_WRITTEN;
    }
}

void touched_add_bytes(Touched *touched, const Op *op, uint32_t offset, uint32_t size)
{
    Op resized = *op;
    resized.access.size = (uint8_t)size;
    touched_add(touched, &resized, &(LaneOffsets){.offsets.lane = {offset}, .lanes = 1});
}

bool touched_has(const Touched *touched, uint32_t offset)
{
    const uint8_t *words = __atomic_load_n(&touched->words, __ATOMIC_ACQUIRE);
    return touched->rows[offset / TOUCHED_ROW] || (words && words[offset / 4] >> offset % 4 & 1);
}

// The first offset from `at` on whose state differs from `is_touched`.
static uint32_t skip(const Touched *touched, uint32_t at, bool is_touched)
{
    if (!touched->words) {
        const bool *other =
            memchr(touched->rows + at / TOUCHED_ROW, !is_touched, (PAGE_SIZE - at) / TOUCHED_ROW);
        return other ? (uint32_t)(other - touched->rows) * TOUCHED_ROW : PAGE_SIZE;
    }
    Written words = {.size = PAGE_SIZE, .states = touched->words};
    while (at < PAGE_SIZE) {
        uint32_t row = at / TOUCHED_ROW, end = (row + 1) * TOUCHED_ROW;
        if (touched->rows[row])
            at = is_touched ? end : at;
        else
            at = (uint32_t)written_skip(&words, at, end, is_touched);
        if (at < end)
            break;
    }
    return at;
}

uint32_t touched_next_run(const Touched *touched, uint32_t *start)
{
    *start = skip(touched, *start, false);
    return skip(touched, *start, true);
}

void touched_release(Touched *touched)
{
    pool_give_back(touched->words, WORDS);
}
