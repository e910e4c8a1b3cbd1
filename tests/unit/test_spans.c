// Spans with and without masks against their obvious twin, a table with a time for every byte.
#include "runtime/hazards/spans.h"
#include "unit.h"

enum { PAGES = 4, BYTES = PAGES * MASK_BYTES, ROUNDS = 400 };

static uint64_t times[BYTES];

// One page has a few runs, and another has many.
static Touch *random_touches(Random *random, uint64_t time)
{
    Touch *touches = NULL;
    for (uint64_t start = 0; start < BYTES; start += MASK_BYTES) {
        ByteMask mask = {0};
        uint32_t longest = random_one_in(random, 2) ? 20 : 3000;
        bool is_touched = random_one_in(random, 2);
        for (uint32_t at = 0; at < MASK_BYTES; is_touched = !is_touched)
            for (uint32_t left = 1 + random_below(random, longest); left && at < MASK_BYTES;
                 left--, at++) {
                mask.rows[at / MASK_ROW] |= (uint64_t)is_touched << at % MASK_ROW;
                times[start + at] = is_touched ? time : times[start + at];
            }
        touches_add_page(&touches, (Touch){.range = {start, start + MASK_BYTES}}, &mask);
    }
    return touches;
}

static void compare(const AccessSpan *spans, const AccessSpan *masked)
{
    static uint64_t found[BYTES];
    static bool is_masked[BYTES];
    memset(found, 0, sizeof found);
    memset(is_masked, 0, sizeof is_masked);
    FOR_EACH (span, spans)
        for (uint64_t at = span->range.start; at < span->range.end; at++)
            found[at] = span->time;
    FOR_EACH (span, masked) {
        EXPECT(span == masked || span[-1].range.start <= span->range.start);
        FOR_RUNS (run, span->mask, span->range)
            for (uint64_t at = run.start; at < run.end; at++) {
                EXPECT(!is_masked[at]);
                is_masked[at] = true;
                found[at] = span->time;
            }
    }
    EXPECT(memcmp(found, times, sizeof times) == 0);
}

int main(void)
{
    Random random = {1};
    AccessSpans spans = NULL, masked = NULL;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t time = 1 + round / 2; // so that some spans are of one access
        Touch *touches = random_touches(&random, time);
        AccessSpans fresh = NULL;
        FOR_EACH (touch, touches)
            arrput(fresh, ((AccessSpan){touch->range, time, .mask = touch->mask}));
        if (fresh) {
            spans_overlay(&spans, fresh, arrlenu(fresh));
            spans_overlay_masked(&masked, fresh, arrlenu(fresh));
        }
        arrfree(fresh);
        touches_free(&touches);
        compare(spans, masked);
    }
    EXPECT(arrlen(masked) > 0);
    SPANS_DROP(span, masked, true);
    arrfree(masked);
    arrfree(spans);
    return EXIT_SUCCESS;
}
