// The shadow and the model must find the same first race, or none, in random traces, and again
// when one kind of synchronisation is taken out of each.
//
//     test-races [COUNT [FIRST_SEED]]
#include "races/generate.h"
#include "races/model.h"
#include "races/replay.h"
#include "unit.h"

#include <inttypes.h>

enum { DEFAULT_COUNT = 5000 };

// Each takes something away from a step, and says whether there was any.
#define WEAKENINGS(X)                                                                           \
    X(barriers, step->kind == STEP_BARRIER, drop(step))                                         \
    X(counted_barriers, step->kind == STEP_OPEN, step->waiting_warps = 0)                       \
    X(whole_warp_syncs, step->kind == STEP_SYNC_WARP && step->lanes == ALL_LANES, drop(step))   \
    X(partial_warp_syncs, step->kind == STEP_SYNC_WARP && step->lanes != ALL_LANES, drop(step)) \
    X(block_fences, step->kind == STEP_FENCE && step->scope == CLOCKS_OF_BLOCK, drop(step))     \
    X(device_fences, step->kind == STEP_FENCE && step->scope == CLOCKS_OF_DEVICE,               \
      step->scope = CLOCKS_OF_BLOCK)                                                            \
    X(acquires, step->is_atomic && step->acquires, step->acquires = false)                      \
    X(releases, step->is_atomic && step->releases, step->releases = false)                      \
    X(device_atomics, step->is_atomic && step->scope == CLOCKS_OF_DEVICE,                       \
      step->scope = CLOCKS_OF_BLOCK)                                                            \
    X(observations, step->uses_value, step->uses_value = false)

// What is left is a load by no lane.
static void drop(Step *step)
{
    *step = (Step){STEP_LOAD, step->block, .size = 16};
}

#define X(name, applies, change)          \
    static bool weaken_##name(Step *step) \
    {                                     \
        if (!(applies))                   \
            return false;                 \
        change;                           \
        return true;                      \
    }
WEAKENINGS(X)
#undef X

static struct Weakening {
    const char *name;
    bool (*apply)(Step *step);
    uint64_t needed; // by this many traces, which race only without it
} weakenings[] = {
#define X(name, applies, change) {#name, weaken_##name, 0},
    WEAKENINGS(X)
#undef X
};

static bool agree(const Trace *trace)
{
    return model_first_race(trace) == replay_first_race(trace);
}

// Takes out each access or fence, and then each lane, that the disagreement can do without.
static void shrink(Trace *trace)
{
    for (uint32_t i = trace->length; i--;) {
        Trace smaller = *trace;
        StepKind kind = trace->steps[i].kind;
        memmove(&smaller.steps[i], &smaller.steps[i + 1], (--smaller.length - i) * sizeof(Step));
        if (kind <= STEP_BARRIER && !agree(&smaller)) {
            *trace = smaller;
            continue;
        }
        FOR_LANES_IN (lane, kind <= STEP_FENCE ? trace->steps[i].lanes : 0) {
            trace->steps[i].lanes ^= 1U << lane;
            trace->steps[i].lanes |= (LaneMask)agree(trace) << lane;
        }
    }
}

// Whether the trace races. Ends the test if the two disagree.
static bool races(Trace *trace, uint64_t seed)
{
    uint32_t first = model_first_race(trace);
    if (first == replay_first_race(trace))
        return first < trace->length;
    shrink(trace);
    printf("seed %" PRIu64 ": the first race is step %u to the model and %u to the shadow, of %u\n",
           seed, model_first_race(trace), replay_first_race(trace), trace->length);
    trace_print(trace);
    exit(EXIT_FAILURE);
}

static void try_weakening(Trace trace, uint64_t seed, struct Weakening *weakening)
{
    bool is_weaker = false;
    for (uint32_t i = 0; i < trace.length; i++)
        is_weaker |= weakening->apply(&trace.steps[i]);
    weakening->needed += is_weaker && races(&trace, seed);
}

int main(int argc, char **argv)
{
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : DEFAULT_COUNT;
    uint64_t first_seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 0, racy = 0;
    for (uint64_t seed = first_seed; seed < first_seed + count; seed++) {
        Trace trace;
        generate_trace(&trace, seed);
        bool is_racy = races(&trace, seed);
        racy += is_racy;
        for (size_t i = 0; !is_racy && i < COUNT_OF(weakenings); i++)
            try_weakening(trace, seed, &weakenings[i]);
    }

    // Agreement means little unless the verdicts are mixed, and turn on each kind of order.
    bool is_large = count >= DEFAULT_COUNT;
    printf("%" PRIu64 " of %" PRIu64 " traces race\n", racy, count);
    EXPECT(!is_large || (racy > count / 5 && racy < count / 2));
    for (size_t i = 0; i < COUNT_OF(weakenings); i++) {
        printf("%" PRIu64 " more without %s\n", weakenings[i].needed, weakenings[i].name);
        EXPECT(!is_large || weakenings[i].needed > count / 200);
    }
    return EXIT_SUCCESS;
}
