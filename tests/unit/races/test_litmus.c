// Traces that the generator seldom comes upon. In each, only the last step may race, and both the
// model and the shadow must give the verdict that stands here.
#include "races/model.h"
#include "races/replay.h"
#include "unit.h"

// A step is its kind, block, warp and lanes, and then these.
#define DATA .offset = 16, .size = 4
#define PLAIN_FLAG .size = 4
#define BLOCK_FLAG .size = 4, .is_atomic = true, .scope = CLOCKS_OF_BLOCK
#define FLAG .size = 4, .is_atomic = true, .scope = CLOCKS_OF_DEVICE
#define OTHER_FLAG FLAG, .offset = 4
#define USED .uses_value = true
#define ACQUIRE .acquires = true
#define RELEASE .releases = true

#define EXPECT_RACE(races, ...) \
    EXPECT(is_judged(races, (Step[]){__VA_ARGS__}, COUNT_OF(((Step[]){__VA_ARGS__}))))

static bool is_judged(bool races, const Step *steps, uint32_t count)
{
    Trace trace = {.warp_count = TRACE_WARPS};
    for (uint32_t block = 0; block < TRACE_RESIDENT; block++)
        trace.steps[trace.length++] = (Step){STEP_START, .block = block};
    for (uint32_t i = 0; i < count; i++)
        trace.steps[trace.length++] = steps[i];
    uint32_t expected = trace.length - races;
    return model_first_race(&trace) == expected && replay_first_race(&trace) == expected;
}

// clang-format off
static void test_the_furthest_of_three_readers_is_kept(void)
{
    EXPECT_RACE(true,
                {STEP_LOAD, 0, 0, 3, DATA},
                {STEP_LOAD, 0, 1, 1, DATA},
                {STEP_SYNC_WARP, 0, 0, .lanes = ALL_LANES},
                {STEP_STORE, 0, 0, 1, DATA});
}

static void test_a_plain_write_ends_what_a_flag_carries(void)
{
    EXPECT_RACE(true,
                {STEP_STORE, 0, 0, 1, DATA},
                {STEP_STORE, 0, 0, 1, FLAG, RELEASE},
                {STEP_LOAD, 1, 0, 1, FLAG, USED},
                {STEP_STORE, 1, 0, 1, PLAIN_FLAG},
                {STEP_LOAD, 1, 0, 1, FLAG, USED, ACQUIRE},
                {STEP_LOAD, 1, 0, 1, DATA});
}

static void test_an_atomic_stands_for_none_of_another_block(LaneMask readers)
{
    EXPECT_RACE(true,
                {STEP_LOAD, 0, 0, 1, FLAG},
                {STEP_STORE, 0, 0, 1, OTHER_FLAG, RELEASE},
                {STEP_LOAD, 1, 0, readers, FLAG},
                {STEP_LOAD, 1, 1, readers, OTHER_FLAG, ACQUIRE},
                {STEP_LOAD, 1, 1, readers, FLAG},
                {STEP_STORE, 1, 2, 1, BLOCK_FLAG});
}

static void test_a_device_atomic_stands_for_no_block_atomic(void)
{
    EXPECT_RACE(true,
                {STEP_STORE, 0, 0, 1, BLOCK_FLAG},
                {STEP_LOAD, 0, 1, 1, FLAG, USED},
                {STEP_STORE, 0, 1, 1, FLAG},
                {STEP_LOAD, 1, 0, 1, FLAG});
}

static void test_thinning_keeps_the_first_observer(void)
{
    EXPECT_RACE(false,
                {STEP_STORE, 1, 0, 1, FLAG},
                {STEP_LOAD, 0, 0, 1, FLAG, USED},
                {STEP_SYNC_WARP, 0, 0, .lanes = ALL_LANES},
                {STEP_LOAD, 0, 0, 1, FLAG, USED},
                {STEP_LOAD, 0, 1, ALL_LANES, FLAG, USED},
                {STEP_LOAD, 0, 2, ALL_LANES, FLAG, USED},
                {STEP_LOAD, 0, 0, 2, PLAIN_FLAG});
}

static void test_a_fence_reaches_further_than_its_flag(void)
{
    EXPECT_RACE(false,
                {STEP_STORE, 0, 0, 1, DATA},
                {STEP_FENCE, 0, 0, 1, .scope = CLOCKS_OF_DEVICE, RELEASE},
                {STEP_UPDATE, 0, 0, 1, BLOCK_FLAG},
                {STEP_UPDATE, 0, 1, 1, FLAG, USED, RELEASE},
                {STEP_STORE, 0, 1, 1, OTHER_FLAG, RELEASE}, // orders the updates, but not the data
                {STEP_LOAD, 1, 0, 1, OTHER_FLAG, ACQUIRE},
                {STEP_LOAD, 1, 0, 1, FLAG, ACQUIRE},
                {STEP_LOAD, 1, 0, 1, DATA});
}

static void test_a_flag_does_not_order_its_own_read(void)
{
    EXPECT_RACE(true,
                {STEP_STORE, 0, 0, 1, PLAIN_FLAG},
                {STEP_UPDATE, 0, 0, 1, FLAG, RELEASE},
                {STEP_LOAD, 1, 0, 1, FLAG, USED, ACQUIRE});
}
// clang-format on

int main(void)
{
    test_the_furthest_of_three_readers_is_kept();
    test_a_plain_write_ends_what_a_flag_carries();
    test_an_atomic_stands_for_none_of_another_block(1);
    test_an_atomic_stands_for_none_of_another_block(
        ALL_LANES); // in an access set that is thinned out
    test_a_device_atomic_stands_for_no_block_atomic();
    test_thinning_keeps_the_first_observer();
    test_a_fence_reaches_further_than_its_flag();
    test_a_flag_does_not_order_its_own_read();
    return EXIT_SUCCESS;
}
