// The table of trails. Each entry is one step, and names the one before it.
#include "model/trail.h"

#include "finding/channel.h"

#include <pthread.h>

enum { MOST_STEPS = 5 }; // after the start; past that, only the last step changes

typedef struct {
    Finding *start; // cut off after its text
    uint32_t before, steps;
    Role role;
    const Site *site;
} Step;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static HASH_MAP(uint64_t, Step) steps;

static uint32_t index_of(Origin trail)
{
    return trail % ORIGIN_WRAPPED;
}

static Origin flag_of(const Step *step)
{
    const Finding *start = step->start;
    return start->cause != CAUSE_NOT_FINITE                           ? ORIGIN_WRAPPED
           : start->facts.floats.result != start->facts.floats.result ? ORIGIN_NAN
                                                                      : ORIGIN_INFINITY;
}

Origin trail_find(uint64_t key)
{
    pthread_mutex_lock(&lock);
    ptrdiff_t index = hmgeti(steps, key);
    Origin trail = index < 0 ? ORIGIN_NONE : flag_of(&steps[index].value) | (Origin)index;
    pthread_mutex_unlock(&lock);
    return trail;
}

Origin trail_begin(uint64_t key, Finding *start)
{
    start = must_resize(start, finding_used_bytes(start));
    pthread_mutex_lock(&lock);
    if (hmgeti(steps, key) < 0)
        hmput(steps, key, (Step){.start = start});
    else
        free(start);
    pthread_mutex_unlock(&lock);
    return trail_find(key);
}

static bool has_been_at(const Step *step, Role role, const Site *site)
{
    for (; step->steps; step = &steps[step->before].value)
        if (step->role == role && site_key(step->site) == site_key(site))
            return true;
    return false;
}

Origin trail_extend(Origin trail, Role role, const Site *site)
{
    uint32_t index = index_of(trail);
    pthread_mutex_lock(&lock);
    if (!has_been_at(&steps[index].value, role, site)) {
        index = steps[index].value.steps == MOST_STEPS ? steps[index].value.before : index;
        uint64_t key = hash_mix(hash_mix(site_key(site), index), role);
        Step next = {steps[index].value.start, index, steps[index].value.steps + 1, role, site};
        hmput(steps, key, next);
        index = (uint32_t)hmgeti(steps, key);
    }
    pthread_mutex_unlock(&lock);
    return (role == ROLE_COMPUTE ? ORIGIN_NAN : trail & ORIGIN_ARITHMETIC) | index;
}

static uint64_t key_of(Origin trail)
{
    pthread_mutex_lock(&lock);
    uint64_t key = hash_mix(CAUSE_NOT_FINITE, (uintptr_t)steps[index_of(trail)].value.start);
    pthread_mutex_unlock(&lock);
    return key;
}

static Finding *finding_up_to(const Step *step)
{
    if (!step->steps)
        return memcpy(NEW(Finding), step->start, finding_used_bytes(step->start));
    Finding *finding = finding_up_to(&steps[step->before].value);
    finding_add_site(finding, step->role, step->site);
    return finding;
}

Finding *trail_end(Origin trail, uint64_t count)
{
    if (!channel_is_new(key_of(trail), count))
        return NULL;
    pthread_mutex_lock(&lock);
    Finding *finding = finding_up_to(&steps[index_of(trail)].value);
    pthread_mutex_unlock(&lock);
    return finding;
}

void trail_send(Origin trail, Finding *finding)
{
    channel_send(key_of(trail), finding);
}
