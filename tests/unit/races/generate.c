// Random steps would race at once, and a race that is plain to see tests nothing. So the model
// turns down the steps that race, but for a rare one that races with a single access, which the
// shadow must not have forgotten. Each trace draws on a few features only: they then meet often,
// and the shadow takes the shortcuts that it has for simpler kernels.
#include "races/generate.h"

#include "races/model.h"
#include "unit.h"

typedef struct {
    uint32_t id;
    uint32_t arrived, waiting; // the warps at its counted barrier
} Block;

typedef struct {
    Random random;
    Trace *trace;
    Model *model;
    uint32_t accesses;
    bool has_raced;
    Block blocks[TRACE_RESIDENT], *block;
    uint32_t warp, lane; // with `block`, the thread that is running

    uint32_t block_count, lane_count;
    uint32_t flag_count, flag_size, smallest_size, data_bytes;
    uint32_t shared_share, block_atomic_share, block_fence_share; // in quarters
    bool may_race, has_whole_warps, has_partial_masks, has_ordered_atomics;
} Generator;

static uint32_t below(Generator *generator, uint32_t limit)
{
    return random_below(&generator->random, limit);
}

static bool one_in(Generator *generator, uint32_t odds)
{
    return random_one_in(&generator->random, odds);
}

static void emit(Generator *generator, Step step)
{
    Trace *trace = generator->trace;
    uint32_t accesses = step_is_access(&step) ? (uint32_t)__builtin_popcount(step.lanes) : 0;
    if (trace->length == TRACE_STEPS || generator->accesses + accesses > TRACE_ACCESSES)
        return;
    uint32_t races = model_count_races(generator->model, &step);
    if (races > 1 || (races && !(generator->may_race && one_in(generator, 6))))
        return;
    generator->has_raced |= model_take(generator->model, &step);
    generator->accesses += accesses;
    trace->steps[trace->length++] = step;
}

// --- Choices

static uint32_t some_lane(Generator *generator)
{
    static const uint32_t lanes[] = {0, 1, 17, 31};
    return lanes[below(generator, generator->lane_count)];
}

static LaneMask some_lanes(Generator *generator)
{
    if (!generator->has_whole_warps || !one_in(generator, 4))
        return 1U << generator->lane;
    return one_in(generator, 4) ? random_bits(&generator->random) | 0xffff : ALL_LANES;
}

static ClockScope some_scope(Generator *generator, uint32_t block_share)
{
    return below(generator, 4) < block_share ? CLOCKS_OF_BLOCK : CLOCKS_OF_DEVICE;
}

static Step step_of(const Generator *generator, StepKind kind, LaneMask lanes)
{
    return (Step){kind, generator->block->id, generator->warp, .lanes = lanes};
}

// --- Moves

static void plain_access(Generator *generator)
{
    StepKind kind = one_in(generator, 2) ? STEP_LOAD : STEP_STORE;
    Step step = step_of(generator, kind, some_lanes(generator));
    step.is_shared = below(generator, 4) < generator->shared_share;
    step.size = generator->smallest_size << below(generator, 3);
    step.size = MIN(step.size, 16);
    if (step.lanes != 1U << generator->lane && (kind == STEP_STORE || one_in(generator, 3)))
        step.stride = step.size;
    else
        step.offset = below(generator, generator->data_bytes) / step.size * step.size;
    emit(generator, step);
}

static void atomic_of_kind(Generator *generator, StepKind kind)
{
    Step step = step_of(generator, kind, some_lanes(generator));
    step.is_atomic = true;
    step.is_shared = below(generator, 4) < generator->shared_share;
    step.scope = some_scope(generator, generator->block_atomic_share);
    step.size = generator->flag_size;
    step.offset = below(generator, generator->flag_count) * step.size;
    step.uses_value = kind != STEP_STORE && !one_in(generator, 3);
    step.acquires = kind != STEP_STORE && generator->has_ordered_atomics && !one_in(generator, 3);
    step.releases = kind != STEP_LOAD && generator->has_ordered_atomics && !one_in(generator, 3);
    emit(generator, step);
}

static void atomic_access(Generator *generator)
{
    atomic_of_kind(generator, below(generator, STEP_UPDATE + 1));
}

static void fence(Generator *generator)
{
    Step step = step_of(generator, STEP_FENCE, some_lanes(generator));
    step.scope = some_scope(generator, generator->block_fence_share);
    step.acquires = !one_in(generator, 6);
    step.releases = !step.acquires || !one_in(generator, 6);
    emit(generator, step);
}

// One half of a hand-over through a flag, with fences unless the atomics can do without.
static void hand_over(Generator *generator)
{
    bool takes = one_in(generator, 2), updates = one_in(generator, 2);
    bool fences = !generator->has_ordered_atomics || one_in(generator, 4);
    if (!takes)
        plain_access(generator);
    if (!takes && fences)
        fence(generator);
    atomic_of_kind(generator, updates ? STEP_UPDATE : takes ? STEP_LOAD : STEP_STORE);
    if (takes && fences)
        fence(generator);
    if (takes)
        plain_access(generator);
}

static void sync_warp(Generator *generator)
{
    LaneMask lanes = ALL_LANES;
    if (generator->has_partial_masks && !one_in(generator, 4))
        lanes = 1U << generator->lane | 1U << some_lane(generator) |
                (one_in(generator, 4) ? random_bits(&generator->random) : 0);
    emit(generator, step_of(generator, STEP_SYNC_WARP, lanes));
}

static void barrier(Generator *generator)
{
    if (!generator->block->waiting)
        emit(generator, step_of(generator, STEP_BARRIER, ALL_LANES));
}

static void counted_barrier(Generator *generator)
{
    Block *block = generator->block;
    uint32_t warp = 1U << generator->warp, all_warps = (1U << generator->trace->warp_count) - 1;
    if (block->arrived & warp)
        return;
    emit(generator, step_of(generator, STEP_ARRIVE, ALL_LANES));
    block->arrived |= warp;
    block->waiting |= one_in(generator, 3) ? 0 : warp;
    if (block->arrived == all_warps || (block->arrived != warp && one_in(generator, 2))) {
        emit(generator, (Step){STEP_OPEN, block->id, .waiting_warps = block->waiting});
        block->arrived = block->waiting = 0;
    }
}

static void start_block(Generator *generator, uint32_t id)
{
    generator->blocks[id % TRACE_RESIDENT] = (Block){.id = id};
    emit(generator, (Step){STEP_START, .block = id});
}

static void switch_thread(Generator *generator)
{
    generator->block = &generator->blocks[below(generator, generator->block_count)];
    generator->warp = below(generator, generator->trace->warp_count);
    generator->lane = some_lane(generator);
    if (generator->blocks[0].id == 0 && !generator->blocks[0].waiting && one_in(generator, 64))
        start_block(generator, TRACE_RESIDENT);
}

// Once a cell has two readers, the shadow leaves most of the others out.
static void read_in_common(Generator *generator)
{
    for (uint32_t readers = 2 + below(generator, 4); readers; readers--) {
        Step step = step_of(generator, STEP_LOAD, 1U << generator->lane);
        step.is_shared = below(generator, 4) < generator->shared_share;
        step.size = generator->smallest_size;
        if (!(generator->block->waiting >> generator->warp & 1))
            emit(generator, step);
        switch_thread(generator);
    }
}

// --- Traces

static void choose_features(Generator *generator)
{
    generator->block_count = 1 + below(generator, TRACE_RESIDENT);
    generator->lane_count = 1 + below(generator, 4);
    generator->flag_count = 1 + below(generator, 2);
    generator->flag_size = 4 << below(generator, 2);
    generator->smallest_size = 1 << below(generator, 4);
    generator->data_bytes = 8 << below(generator, 4);
    generator->shared_share = one_in(generator, 3) ? 2 << below(generator, 2) : 0;
    generator->block_fence_share = 2 * below(generator, 3);
    generator->block_atomic_share = one_in(generator, 2) ? 1 << below(generator, 3) : 0;
    generator->may_race = one_in(generator, 2);
    generator->has_whole_warps = one_in(generator, 3);
    generator->has_partial_masks = one_in(generator, 2);
    generator->has_ordered_atomics = one_in(generator, 3);
}

void generate_trace(Trace *trace, uint64_t seed)
{
    static void (*const optional_moves[])(Generator *) = {
        atomic_access, hand_over, fence, sync_warp, barrier, counted_barrier, read_in_common};
    Generator generator = {{hash_mix(0, seed)}, .trace = trace};
    *trace = (Trace){.warp_count = 1 + below(&generator, TRACE_WARPS)};
    generator.model = model_new(trace->warp_count);
    choose_features(&generator);
    for (uint32_t id = 0; id < generator.block_count; id++)
        start_block(&generator, id);
    switch_thread(&generator);

    void (*moves[2 + 3 * COUNT_OF(optional_moves)])(Generator *) = {plain_access, plain_access};
    uint32_t move_count = 2;
    for (size_t i = 0; i < COUNT_OF(optional_moves); i++)
        for (uint32_t n = one_in(&generator, 2) ? 1 + below(&generator, i < 2 ? 3 : 1) : 0; n; n--)
            moves[move_count++] = optional_moves[i];

    for (uint32_t left = 16 + below(&generator, TRACE_STEPS); left && !generator.has_raced;
         left--) {
        if (one_in(&generator, 2))
            switch_thread(&generator);
        if (!(generator.block->waiting >> generator.warp & 1))
            moves[below(&generator, move_count)](&generator);
    }
    free(generator.model);
}
