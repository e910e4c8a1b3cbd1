// Access sets grow by appending, and are pruned each time that they double.
#include "model/race/access_set.h"

enum { FIRST_PRUNE = 64 };

static Stamp *copy_stamps(const Stamp *stamps)
{
    Stamp *copy = NULL;
    if (arrlen(stamps))
        memcpy(arraddnptr(copy, arrlen(stamps)), stamps, arrlen(stamps) * sizeof(Stamp));
    return copy;
}

AccessSet *access_set_copy(const AccessSet *access_set)
{
    AccessSet *copy = NEW(AccessSet);
    *copy = *access_set;
    copy->plain = copy_stamps(access_set->plain);
    copy->strong = copy_stamps(access_set->strong);
    return copy;
}

void access_set_free(AccessSet *access_set)
{
    arrfree(access_set->plain);
    arrfree(access_set->strong);
    free(access_set);
}

static uint32_t kind_of(Stamp stamp)
{
    return (uint32_t)stamp % (1 << STAMP_INSTRUCTION_SHIFT) / MAX_THREADS;
}

// Adds a key to an open-addressed set. False if it was already there.
static bool insert(uint64_t *set, size_t capacity, uint64_t key)
{
    size_t at = hash_mix(0, key) % capacity;
    while (set[at] && set[at] != key + 1)
        at = (at + 1) % capacity;
    bool is_new = !set[at];
    set[at] = key + 1;
    return is_new;
}

static uint64_t thread_and_kind(const BlockOrder *order, Stamp stamp)
{
    return (uint64_t)order_block_of(order, stamp) << STAMP_INSTRUCTION_SHIFT |
           stamp % (1 << STAMP_INSTRUCTION_SHIFT);
}

// Drops each access that a later one of the same kind subsumes: whatever races with the earlier
// also races with an access ordered after it. Observers are kept.
static void prune(Stamp *stamps, bool has_writes, const BlockOrder *order, uint32_t thread,
                  Time stale, Stamp newest)
{
    size_t count = arrlenu(stamps), capacity = 2 * count + 1, kept_from = count;
    uint64_t *seen = NEW_ARRAY(uint64_t, capacity);
    for (size_t i = count; i-- > 0;) {
        Stamp stamp = stamps[i];
        if (stamp_time(stamp) < stale)
            continue;
        bool is_observer = has_writes && !stamp_writes(stamp);
        bool is_covered = kind_of(stamp) == kind_of(newest) && scopes_agree(order, stamp) &&
                          order_of(order, thread, stamp) >= ORDER_FOR_THREAD;
        if (is_observer || (!is_covered && insert(seen, capacity, thread_and_kind(order, stamp))))
            stamps[--kept_from] = stamp;
    }
    free(seen);
    if (kept_from)
        arrdeln(stamps, 0, kept_from);
}

// An earlier observer subsumes a later one, since more accesses are ordered after it. So only each
// thread's first observer after each write is kept.
static void prune_observers(Stamp *stamps, const BlockOrder *order)
{
    size_t count = arrlenu(stamps), capacity = 2 * count + 1, kept = 0, writes = 0;
    uint64_t *seen = NEW_ARRAY(uint64_t, capacity);
    for (size_t i = 0; i < count; i++) {
        Stamp stamp = stamps[i];
        writes += stamp_writes(stamp);
        uint64_t key = hash_mix(hash_mix(0, writes), thread_and_kind(order, stamp));
        if (stamp_writes(stamp) || (writes && insert(seen, capacity, key)))
            stamps[kept++] = stamp;
    }
    free(seen);
    if (kept < count)
        arrdeln(stamps, kept, count - kept);
}

void access_set_add(AccessSet *access_set, const BlockOrder *order, uint32_t thread, Time stale,
                    Stamp access)
{
    Stamp **stamps =
        stamp_atomicity(access) == STRENGTH_PLAIN ? &access_set->plain : &access_set->strong;
    if (arrlen(*stamps) && arrlast(*stamps) == access)
        return;
    if (arrlenu(*stamps) >= MAX(access_set->prune_at, FIRST_PRUNE)) {
        prune(*stamps, access_set->has_writes, order, thread, stale, access);
        if (access_set->has_writes && stamps == &access_set->strong)
            prune_observers(*stamps, order);
        access_set->prune_at =
            2 * (uint32_t)MAX(arrlen(access_set->plain), arrlen(access_set->strong));
    }
    arrput(*stamps, access);
    access_set->has_writes |= stamp_writes(access);
    access_set->atomicities |= 1U << stamp_atomicity(access);
    memset(access_set->known_at, 0, sizeof access_set->known_at);
}
