// Keeps the cells of a shadow, each of the four stamps in a plane of its own, so that a warp's
// cells are a few vectors and a plane that nobody needs takes no memory.
#include "check/shadow.h"

#include "check/crowd.h"
#include "check/pool.h"
#include "check/race.h"

enum { COARSEST_GRAIN = 4 };

static uint32_t cell_count(const Shadow *shadow, uint8_t grain)
{
    return (shadow->size + (1U << grain) - 1) >> grain;
}

static size_t plane_bytes(const Shadow *shadow)
{
    return cell_count(shadow, shadow->grain) * sizeof(Stamp);
}

void shadow_init(Shadow *shadow, uint32_t size, bool is_shared)
{
    *shadow = (Shadow){.size = size, .grain = COARSEST_GRAIN, .is_shared = is_shared};
}

void shadow_release(Shadow *shadow)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        Stamp *second = shadow->crowds ? shadow->second[side] : NULL;
        for (uint32_t cell = 0; second && cell < cell_count(shadow, shadow->grain); cell++)
            if (stamp_crowd(second[cell]))
                crowd_free(stamp_crowd(second[cell]));
        pool_give_back(shadow->first[side], plane_bytes(shadow));
        pool_give_back(shadow->second[side], plane_bytes(shadow));
    }
    for (uint32_t word = 0; shadow->signals && word < cell_count(shadow, 2); word++)
        signal_clear(&shadow->signals[word]);
    free(shadow->signals);
}

static void split_plane(Shadow *shadow, Stamp **plane, uint8_t grain)
{
    if (!*plane)
        return;
    uint32_t count = cell_count(shadow, grain), shift = shadow->grain - grain;
    Stamp *finer = pool_take(count * sizeof(Stamp));
    for (uint32_t cell = 0; cell < count; cell++) {
        finer[cell] = (*plane)[cell >> shift];
        if (stamp_crowd(finer[cell]) && cell % (1U << shift)) {
            finer[cell] = crowd_stamp(crowd_copy(stamp_crowd(finer[cell])));
            shadow->crowds++;
        }
    }
    pool_give_back(*plane, plane_bytes(shadow));
    *plane = finer;
}

static void fit_grain(Shadow *shadow, uint32_t size)
{
    uint8_t grain = (uint8_t)__builtin_ctz(size);
    if (LIKELY(grain >= shadow->grain))
        return;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        split_plane(shadow, &shadow->first[side], grain);
        split_plane(shadow, &shadow->second[side], grain);
    }
    shadow->grain = grain;
}

static Stamp stamp_in(const Stamp *plane, uint32_t cell)
{
    return plane ? plane[cell] : 0;
}

static void set_stamp(Shadow *shadow, Stamp **plane, uint32_t cell, Stamp stamp)
{
    if (!*plane && stamp)
        *plane = pool_take(plane_bytes(shadow));
    if (*plane)
        (*plane)[cell] = stamp;
}

Race shadow_access(Shadow *shadow, const BlockOrder *order, const Access *access)
{
    fit_grain(shadow, access->size);
    Race worst = {0};
    uint32_t end = (access->offset + access->size) >> shadow->grain;
    for (uint32_t cell = access->offset >> shadow->grain; cell < end; cell++) {
        Witnesses sides[SIDE_COUNT];
        for (Side side = 0; side < SIDE_COUNT; side++)
            sides[side] = (Witnesses){stamp_in(shadow->first[side], cell),
                                      stamp_in(shadow->second[side], cell)};

        Race race = race_judge(sides, order, shadow->is_shared ? order->barrier : 0, access);
        worst = race.conflict > worst.conflict ? race : worst;

        for (Side side = 0; side < SIDE_COUNT; side++) {
            shadow->crowds += stamp_crowd(sides[side].second) != NULL;
            shadow->crowds -= stamp_crowd(stamp_in(shadow->second[side], cell)) != NULL;
            set_stamp(shadow, &shadow->first[side], cell, sides[side].first);
            set_stamp(shadow, &shadow->second[side], cell, sides[side].second);
        }
    }
    return worst;
}

Signal **shadow_signal(Shadow *shadow, uint32_t offset)
{
    if (!shadow->signals)
        shadow->signals = NEW_ARRAY(Signal *, cell_count(shadow, 2));
    Signal **signal = &shadow->signals[offset / 4];
    Stamp last_write = stamp_in(shadow->first[SIDE_WRITES], offset >> shadow->grain);
    if (last_write && stamp_strength(last_write) == STRENGTH_PLAIN && shadow->grain >= 2)
        signal_clear(signal);
    return signal;
}

// --- A warp at a time

// The times that are known to be this block's without asking the timeline.
typedef struct {
    Time start, settled, span; // `settled` of them lie before its last barrier
} Window;

static Window window_of(const Shadow *shadow, const BlockOrder *order)
{
    Time start = shadow->is_shared ? 0 : order->run_start;
    return (Window){start, MAX(order->barrier, start) - start, order->latest - start};
}

// A quick test that implies order_of(...) >= ORDER_FOR_THREAD. Free of branches, for vectors.
static inline bool is_settled(Stamp earlier, Stamp stamp, Window window)
{
    Time age = stamp_time(earlier) - window.start;
    return (stamp_time(earlier) == 0) | (age < window.settled) |
           ((age <= window.span) & (stamp_thread(earlier ^ stamp) == 0));
}

static inline bool are_settled(const Stamp *plane, uint32_t cell, uint32_t count, Stamp stamp,
                               uint32_t step, Window window)
{
    if (!plane)
        return true;
    uint32_t unsettled = 0;
    for (uint32_t i = 0; i < count; i++)
        unsettled |= !is_settled(plane[(size_t)cell + i], stamp + i * step, window);
    return !unsettled;
}

// Stamps `count` cells in a row, whose threads lie `step` apart, if all that they hold is past.
__attribute__((always_inline)) static inline bool
stamp_row(Shadow *shadow, uint32_t cell, uint32_t count, Stamp stamp, uint32_t step, Window window)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (!are_settled(shadow->first[side], cell, count, stamp, step, window) ||
            !are_settled(shadow->second[side], cell, count, stamp, step, window))
            return false;

    Side side = stamp_writes(stamp) ? SIDE_WRITES : SIDE_READS;
    Stamp *first = shadow->first[side] + cell, *second = shadow->second[side];
    for (uint32_t i = 0; i < count; i++)
        first[i] = stamp + (Stamp)i * step;
    if (second)
        memset(second + cell, 0, count * sizeof(Stamp));
    return true;
}

static inline bool is_row(const uint32_t *offsets, uint32_t count, uint32_t size)
{
    uint32_t strays = 0;
    for (uint32_t i = 0; i < count; i++)
        strays |= offsets[i] ^ (offsets[0] + i * size);
    return !strays;
}

LaneMask shadow_access_warp(Shadow *shadow, const BlockOrder *order, Stamp stamp, uint32_t size,
                            const uint32_t offsets[WARP_SIZE], LaneMask lanes)
{
    enum { HALF = WARP_SIZE / 2, HALF_LANES = (1 << HALF) - 1 };
    fit_grain(shadow, size);
    Stamp **plane = &shadow->first[stamp_writes(stamp) ? SIDE_WRITES : SIDE_READS];
    if (!*plane)
        *plane = pool_take(plane_bytes(shadow));
    Window window = window_of(shadow, order);
    uint32_t grain = shadow->grain, cells = size >> grain;

    // By halves, which also suits the rows of a block that is 16 threads wide.
    for (uint32_t lane = 0; cells == 1 && lane < WARP_SIZE; lane += HALF)
        if ((lanes >> lane & HALF_LANES) == HALF_LANES && is_row(offsets + lane, HALF, size) &&
            stamp_row(shadow, offsets[lane] >> grain, HALF, stamp + lane, 1, window))
            lanes &= ~((LaneMask)HALF_LANES << lane);

    FOR_LANES_IN (lane, lanes) {
        uint32_t cell = offsets[lane] >> grain;
        if (cells == 1 ? stamp_row(shadow, cell, 1, stamp + lane, 0, window)
                       : stamp_row(shadow, cell, cells, stamp + lane, 0, window))
            lanes &= ~(1U << lane);
    }
    return lanes;
}
