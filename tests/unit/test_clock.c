// Clocks against their obvious twin, a table with a time for every thread. Clocks share their
// parts, so all are compared after each change to one.
#include "model/race/clock.h"
#include "unit.h"

enum { CLOCKS = 6, ROUNDS = 12000, LATEST = 40 };

// Keys that part at low and at high bits of the tree.
static const uint32_t BLOCKS[] = {0, 1, 2, 3, 64, 65, 1000003, 1U << 31, UINT32_MAX};
static const uint32_t WARPS[] = {0, 1, 16, MAX_WARPS - 1};

typedef struct {
    Clock *clock;
    Time times[COUNT_OF(BLOCKS)][COUNT_OF(WARPS)][WARP_SIZE];
} Twins;

static void learn_block(Twins *twins, size_t block, Time time)
{
    clock_absorb(&twins->clock, clock_of_block(BLOCKS[block], time));
    for (size_t warp = 0; warp < COUNT_OF(WARPS); warp++)
        for (int lane = 0; lane < WARP_SIZE; lane++)
            twins->times[block][warp][lane] = MAX(twins->times[block][warp][lane], time);
}

static void learn_warp(Twins *twins, size_t block, size_t warp, Random *random)
{
    Time times[WARP_SIZE];
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        times[lane] = random_below(random, LATEST);
        twins->times[block][warp][lane] = MAX(twins->times[block][warp][lane], times[lane]);
    }
    clock_absorb(&twins->clock, clock_of_warp(BLOCKS[block], WARPS[warp], times));
}

static void join(Twins *twins, const Twins *other, bool is_later)
{
    (is_later ? clock_join_later : clock_join)(&twins->clock, other->clock);
    for (size_t block = 0; block < COUNT_OF(BLOCKS); block++)
        for (size_t warp = 0; warp < COUNT_OF(WARPS); warp++)
            for (int lane = 0; lane < WARP_SIZE; lane++)
                twins->times[block][warp][lane] =
                    MAX(twins->times[block][warp][lane], other->times[block][warp][lane]);
}

// Each epoch is later than all before it.
static void learn_thread(Twins *twins, size_t block, size_t warp, Random *random)
{
    static Time now = LATEST;
    uint32_t lane = random_below(random, WARP_SIZE);
    Epoch epoch = {BLOCKS[block], WARPS[warp] * WARP_SIZE + lane, ++now, 0, 0};
    Clock *past = clock_of_thread(epoch, NULL, NULL);
    twins->times[block][warp][lane] = now;
    clock_join_later(&twins->clock, past);
    clock_release(past);
}

static void forget(Twins *twins)
{
    clock_clear(&twins->clock);
    EXPECT(!twins->clock);
    memset(twins->times, 0, sizeof twins->times);
}

static bool knows(const Twins *twins, size_t block, uint32_t thread, Time time)
{
    Stamp access = stamp_new(time, 0, STRENGTH_PLAIN, true, thread);
    return clock_knows(twins->clock, BLOCKS[block], access);
}

static void compare(const Twins *twins, uint32_t lane)
{
    for (size_t block = 0; block < COUNT_OF(BLOCKS); block++)
        for (size_t warp = 0; warp < COUNT_OF(WARPS); warp++) {
            Time time = twins->times[block][warp][lane];
            EXPECT(!knows(twins, block, WARPS[warp] * WARP_SIZE + lane, time));
            EXPECT(time == 0 || knows(twins, block, WARPS[warp] * WARP_SIZE + lane, time - 1));
        }
}

int main(void)
{
    static Twins all[CLOCKS];
    Random random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        Twins *twins = &all[random_below(&random, CLOCKS)];
        size_t block = random_below(&random, COUNT_OF(BLOCKS));
        uint32_t choice = random_below(&random, 10);
        if (choice == 0)
            forget(twins);
        else if (choice == 1)
            learn_block(twins, block, random_below(&random, LATEST));
        else if (choice <= 3)
            learn_warp(twins, block, random_below(&random, COUNT_OF(WARPS)), &random);
        else if (choice <= 6)
            learn_thread(twins, block, random_below(&random, COUNT_OF(WARPS)), &random);
        else
            join(twins, &all[random_below(&random, CLOCKS)], random_below(&random, 4));
        // A question makes a pending join into a tree, so some rounds ask none.
        for (int i = 0; i < CLOCKS && round % 64 < 16; i++)
            compare(&all[i], random_below(&random, WARP_SIZE));
    }
    for (int i = 0; i < CLOCKS; i++)
        forget(&all[i]);
    return EXIT_SUCCESS;
}
