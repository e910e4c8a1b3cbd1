// The table of origins. Each is a finding that waits for its second half.
#include "model/origin.h"

#include "finding/channel.h"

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

static size_t used_bytes(const Finding *finding)
{
    return offsetof(Finding, text) + finding->text_used;
}

Origin origin_add(uint64_t key, Finding *load, const Site *site)
{
    load = must_resize(load, used_bytes(load));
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
    const Site *site = origin < FIRST_ORIGIN ? NULL : sites[origin - FIRST_ORIGIN];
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
    memcpy(finding, load, used_bytes(load));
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

static Origin report_fetch(Origin origin, uint64_t count, const HostCall *call)
{
    if (origin < FIRST_ORIGIN || !channel_is_new(origin_key(origin), count))
        return ORIGIN_NONE;
    Finding *finding = finding_of(origin, USE_REACHES_HOST);
    finding_add_host(finding, ROLE_USE, call->stack, call->name);
    channel_send(origin_key(origin), finding);
    return origin;
}

Origin origin_check_fetch(Allocation *allocation, ByteRange range, const HostCall *call)
{
    const Written *written = &allocation->written;
    if (!written->has_computed || !written->origins)
        return ORIGIN_NONE;

    // A run of words from one origin is counted at once.
    Origin origin = ORIGIN_NONE, reported = ORIGIN_NONE;
    uint64_t run = 0;
    for (uint64_t word = range.start / 4; word * 4 < range.end; word++) {
        if (!(written->states[word] & WORD_COMPUTED))
            continue;
        if (written->origins[word] != origin) {
            reported = report_fetch(origin, run, call) ?: reported;
            origin = written->origins[word];
            run = 0;
        }
        run++;
    }
    return report_fetch(origin, run, call) ?: reported;
}
