// The table of origins. Each is a finding that waits for its second half.
#include "model/origin.h"

#include "finding/channel.h"
#include "model/trail.h"

#include <pthread.h>

enum { FIRST_ORIGIN = ORIGIN_RACING + 1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const Site **sites;                  // in the order of `loads`
static HASH_MAP(uint64_t, Finding *) loads; // each cut off after its text

Origin origin_find(uint64_t key)
{
    pthread_mutex_lock(&lock);
    ptrdiff_t index = hmgeti(loads, key);
    pthread_mutex_unlock(&lock);
    return index < 0 ? ORIGIN_NONE : FIRST_ORIGIN + index;
}

Origin origin_add(uint64_t key, Finding *load, const Site *site)
{
    load = must_resize(load, finding_used_bytes(load));
    pthread_mutex_lock(&lock);
    if (hmgeti(loads, key) < 0) {
        hmput(loads, key, load);
        arrput(sites, site);
    } else {
        free(load);
    }
    pthread_mutex_unlock(&lock);
    return origin_find(key);
}

const Site *origin_site(Origin origin)
{
    pthread_mutex_lock(&lock);
    const Site *site =
        origin < FIRST_ORIGIN || origin & ORIGIN_ARITHMETIC ? NULL : sites[origin - FIRST_ORIGIN];
    pthread_mutex_unlock(&lock);
    return site;
}

uint64_t origin_key(Origin origin)
{
    return hash_mix(hash_mix(0, CAUSE_UNWRITTEN_MEMORY), origin);
}

static Finding *finding_of(Origin origin, UnwrittenUse use)
{
    Finding *finding = NEW(Finding);
    pthread_mutex_lock(&lock);
    const Finding *load = loads[origin - FIRST_ORIGIN].value;
    memcpy(finding, load, finding_used_bytes(load));
    pthread_mutex_unlock(&lock);
    finding->facts.unwritten.use = use;
    return finding;
}

void origin_send(Origin origin, UnwrittenUse use, const Site *site)
{
    Finding *finding = finding_of(origin, use);
    finding_add_site(finding, ROLE_USE, site);
    channel_send(origin_key(origin), finding);
}

Origin origin_reaches_host(Origin origin, uint64_t count, const HostCall *call)
{
    if (!origin_site(origin) || !channel_is_new(origin_key(origin), count))
        return ORIGIN_NONE;
    Finding *finding = finding_of(origin, USE_REACHES_HOST);
    finding_add_host(finding, ROLE_USE, call->stack, call->name);
    channel_send(origin_key(origin), finding);
    return origin;
}

static Origin report_fetch(Origin origin, uint64_t count, const HostCall *call,
                           const Allocation *allocation, uint64_t offset)
{
    Finding *arrival = origin & ORIGIN_NOT_FINITE ? trail_end(origin, count) : NULL;
    if (arrival) {
        finding_add_host(arrival, ROLE_USE, call->stack, call->name);
        allocation_describe(allocation, (int64_t)offset, arrival);
        trail_send(origin, arrival);
    }
    return origin_reaches_host(origin, count, call);
}

Origin origin_check_fetch(Allocation *allocation, ByteRange range, const HostCall *call)
{
    const Written *written = &allocation->written;
    if (!written->has_computed || !written->origins)
        return ORIGIN_NONE;

    // A run of words from one origin is counted at once.
    Origin origin = ORIGIN_NONE, reported = ORIGIN_NONE;
    uint64_t run = 0, start = 0;
    for (uint64_t word = range.start / 4; word * 4 < range.end; word++) {
        if (!(written->states[word] & WORD_COMPUTED))
            continue;
        if (written->origins[word] != origin) {
            reported = report_fetch(origin, run, call, allocation, start) ?: reported;
            origin = written->origins[word];
            start = word * 4;
            run = 0;
        }
        run++;
    }
    return report_fetch(origin, run, call, allocation, start) ?: reported;
}
