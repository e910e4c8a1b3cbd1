// Remembers which call has asked about which work.
#include "runtime/streams/query.h"

#include "runtime/call.h"
#include "runtime/hazards/host_flag.h"

#define SECONDS_TO_END 0.05 // a program that has slept for this long may count on an idle device

enum { MOST_QUESTIONS = 1 << 12 };

static struct {
    uint64_t key;
    bool value;
} * questions;

void query_note_work(Stream *stream)
{
    stream->busy_until = stream_clock_time(stream->clock, stream->slot);
    stream->issued_at = seconds_on(CLOCK_MONOTONIC_COARSE);
}

static QueryAnswer choose_answer(const uint64_t *clock)
{
    double last_work = 0;
    uint64_t question = 0;
    FOR_EACH (stream, stream_list()) {
        uint32_t slot = (*stream)->slot;
        uint64_t asked = MIN(stream_clock_time(clock, slot), (*stream)->busy_until);
        if (asked <= stream_clock_time(stream_host_clock(), slot))
            continue;
        question = hash_mix(hash_mix(question, slot + 1), asked);
        last_work = MAX(last_work, (*stream)->issued_at);
    }
    if (!question)
        return QUERY_LATE;
    question = hash_mix(question, (uintptr_t)call_site().stack);
    if (hmgeti(questions, question) >= 0)
        return QUERY_REPEATED;
    if (seconds_on(CLOCK_MONOTONIC_COARSE) - last_work > SECONDS_TO_END)
        return QUERY_LATE;
    // A loop that feeds the stream between its questions must get an answer in the end.
    if (hmlen(questions) == MOST_QUESTIONS) {
        hmfree(questions);
        return QUERY_REPEATED;
    }
    hmput(questions, question, true);
    return QUERY_TOO_SOON;
}

QueryAnswer query_answer(const uint64_t *clock)
{
    QueryAnswer answer = choose_answer(clock);
    host_flags_note_query(answer);
    return answer;
}
