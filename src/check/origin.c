// The table of origins. Each is a finding that waits for its second half.
#include "check/origin.h"

#include "finding/channel.h"

#include <pthread.h>

enum { FIRST_ORIGIN = ORIGIN_EXCUSED + 1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint64_t key;
    Finding *value; // cut off after its text
} * loads;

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

Origin origin_add(uint64_t key, Finding *load)
{
    load = must_resize(load, used_bytes(load));
    pthread_mutex_lock(&lock);
    if (hmgeti(loads, key) < 0)
        hmput(loads, key, load);
    else
        free(load);
    pthread_mutex_unlock(&lock);
    return origin_find(key);
}

static void report(Origin origin, uint64_t count, UnwrittenUse use, const Site *site,
                   const HostCall *call)
{
    uint64_t key = hash_mix(hash_mix(0, CAUSE_UNWRITTEN_MEMORY), origin);
    if (origin < FIRST_ORIGIN || !channel_is_new(key, count))
        return;

    Finding *finding = NEW(Finding);
    pthread_mutex_lock(&lock);
    const Finding *load = loads[origin - FIRST_ORIGIN].value;
    memcpy(finding, load, used_bytes(load));
    pthread_mutex_unlock(&lock);

    finding->facts.unwritten.use = use;
    if (site)
        finding_add_site(finding, ROLE_USE, site);
    else
        finding_add_host(finding, ROLE_USE, call->stack, call->name);
    channel_send(key, finding);
}

void origin_report(Origin origin, UnwrittenUse use, const Site *site, const HostCall *call)
{
    report(origin, 1, use, site, call);
}

void origin_check_fetch(Allocation *allocation, ByteRange range, const HostCall *call)
{
    const Written *written = &allocation->written;
    if (!written->has_computed || !written->origins)
        return;

    // A run of words from one origin is counted at once.
    Origin origin = ORIGIN_NONE;
    uint64_t run = 0;
    for (uint64_t word = range.start / 4; word * 4 < range.end; word++) {
        if (!(written->states[word] & WORD_COMPUTED))
            continue;
        if (written->origins[word] != origin) {
            report(origin, run, USE_REACHES_HOST, NULL, call);
            origin = written->origins[word];
            run = 0;
        }
        run++;
    }
    report(origin, run, USE_REACHES_HOST, NULL, call);
}
