// Remembers which call has asked about which work.
#include "runtime/streams/query.h"

#include "runtime/call.h"
#include "runtime/hazards/host_flag.h"

#define SECONDS_TO_END 0.05 // a program that has slept for this long may count on an idle device

enum { MOST_QUERIES = 1 << 12 };

static HASH_MAP(uint64_t, bool) queries;

void query_note_work(Stream *stream)
{
    stream->busy_until = stream_clock_time(stream->clock, stream->slot);
    stream->issued_at = seconds_on(CLOCK_MONOTONIC_COARSE);
}

static QueryAnswer choose_answer(const uint64_t *clock)
{
    double last_work = 0;
    uint64_t query = 0;
    FOR_EACH (stream, stream_list()) {
        uint32_t slot = (*stream)->slot;
        uint64_t asked = MIN(stream_clock_time(clock, slot), (*stream)->busy_until);
        if (asked <= stream_clock_time(stream_host_clock(), slot))
            continue;
        query = hash_mix(hash_mix(query, slot + 1), asked);
        last_work = MAX(last_work, (*stream)->issued_at);
    }
    if (!query)
        return QUERY_LATE;
    query = hash_mix(query, (uintptr_t)call_site().stack);
    if (hmgeti(queries, query) >= 0)
        return QUERY_REPEATED;
    if (seconds_on(CLOCK_MONOTONIC_COARSE) - last_work > SECONDS_TO_END)
        return QUERY_LATE;
    // A loop that issues work between its queries must eventually be told that the work is done.
    if (hmlen(queries) == MOST_QUERIES) {
        hmfree(queries);
        return QUERY_REPEATED;
    }
    hmput(queries, query, true);
    return QUERY_TOO_SOON;
}

QueryAnswer query_answer(const uint64_t *clock)
{
    QueryAnswer answer = choose_answer(clock);
    host_flags_note_query(answer);
    return answer;
}
