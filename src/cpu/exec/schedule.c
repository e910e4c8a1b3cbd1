// Orders differ in which block starts next, which warp goes first, whether a warp yields after an
// access, and whether its lanes make an access one at a time.
#include "cpu/exec/schedule.h"

#include "cpu/exec/block.h"
#include "cpu/replay/replay.h"

enum { SIDE_BY_SIDE = 64, VISITS_ALL_HEEDED = 8, HEEDED_PER_DOUBLING = 2 };

static uint64_t draw(Schedule *schedule, uint64_t limit)
{
    return hash_mix(hash_mix(schedule->seed, ++schedule->draws), limit) % limit;
}

// --- Blocks and warps

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

// Warp-synchronous code gets a warning of its own or is a library's, so its lanes are not split.
static bool leans_on_lanes_in_step(const Kernel *kernel)
{
    FOR_EACH (op, kernel->ops)
        if (op->run == run_active_mask ||
            (op_accesses_memory(op) && op->access.strength == STRENGTH_VOLATILE))
            return true;
    return false;
}

Schedule *schedule_new(const CpuRun *run, ThreadOrder order, uint64_t seed)
{
    Schedule *schedule = NEW(Schedule);
    *schedule = (Schedule){order, seed, .block_stride = 1,
                           .may_part_lanes = !leans_on_lanes_in_step(run->kernel)};
    FOR_EACH (op, run->kernel->ops)
        arrput(schedule->handlers, op->run);

    // Every GPU starts blocks in order, and blocks that wait for earlier ones rely on that. In such
    // a kernel, only blocks that are resident together may be reordered.
    uint32_t cluster = run->timeline.cluster_blocks;
    uint64_t count = run->block_count / cluster,
             resident = MAX(run->launch->resident_blocks / cluster, 2);
    schedule->wave = !run->kernel->polls || count <= resident ? count : resident / 2;
    if (order == ORDER_SHUFFLED && count > 1 && !run->kernel->polls) {
        schedule->first_block = draw(schedule, count);
        do
            schedule->block_stride = draw(schedule, count);
        while (common_divisor(count, schedule->block_stride) != 1);
    }
    return schedule;
}

void schedule_free(Schedule *schedule)
{
    if (schedule)
        arrfree(schedule->handlers);
    free(schedule);
}

size_t schedule_width(const Schedule *schedule)
{
    return schedule->order == ORDER_IN_STEP || schedule->order == ORDER_SHUFFLED ? SIDE_BY_SIDE : 1;
}

void schedule_start_block(Block *block, uint64_t position)
{
    const Schedule *schedule = block->run->schedule;
    uint32_t size = block->run->timeline.cluster_blocks, rank = position % size;
    uint64_t count = block->run->block_count / size;
    position /= size;
    if (schedule->order == ORDER_BACKWARDS) {
        rank = size - 1 - rank;
        uint64_t first = position - position % schedule->wave;
        position = MIN(first + schedule->wave, count) - 1 - (position - first);
    }
    __uint128_t id = schedule->first_block + (__uint128_t)position * schedule->block_stride;
    block_start(block, (uint32_t)(schedule->lowest_block + id % count * size + rank));
    for (uint32_t i = 0; i < block->warp_count; i++) {
        memset(block->warps[i]->visits, 0, sizeof block->warps[i]->visits);
        block->line[schedule->order == ORDER_BACKWARDS ? block->warp_count - 1 - i : i] =
            block->warps[i];
    }
}

#define SHUFFLE(schedule, items, count)             \
    for (size_t left = (count); left > 1; left--) { \
        size_t chosen = draw(schedule, left);       \
        typeof(*(items)) item = (items)[chosen];    \
        (items)[chosen] = (items)[left - 1];        \
        (items)[left - 1] = item;                   \
    }

void schedule_arrange(Schedule *schedule, Block **blocks)
{
    if (schedule->order != ORDER_SHUFFLED)
        return;
    SHUFFLE(schedule, blocks, arrlenu(blocks))
    FOR_EACH (block, blocks)
        SHUFFLE(schedule, (*block)->line, (*block)->warp_count)
}

// --- Accesses

bool schedule_delays_copy(Schedule *schedule)
{
    return draw(schedule, 2);
}

// The schedule acts on exponentially fewer of a warp's visits to an access. So a long loop soon
// runs at full speed, and an endless loop is seen to repeat.
static bool samples_visit(Warp *warp, const Op *op)
{
    uint32_t visit = warp->visits[op->number % COUNT_OF(warp->visits)]++;
    return visit < VISITS_ALL_HEEDED ||
           visit % ((1U << (31 - __builtin_clz(visit))) / HEEDED_PER_DOUBLING) == 0;
}

// In the shuffled order, some warps keep in step with others and some run far ahead.
static bool gives_way(Schedule *schedule, const Warp *warp)
{
    static const uint32_t odds[] = {1, 1, 2, 64};
    if (schedule->order != ORDER_SHUFFLED)
        return schedule->order == ORDER_IN_STEP;
    uint64_t temper = hash_mix(hash_mix(schedule->seed, warp->block->id), warp->index + 1);
    return draw(schedule, odds[temper % COUNT_OF(odds)]) == 0;
}

static LaneMask lanes_going_first(Schedule *schedule, LaneMask lanes)
{
    switch (schedule->order) {
    case ORDER_FORWARDS:
        return 1U << first_lane(lanes);
    case ORDER_BACKWARDS:
        return 1U << (WARP_SIZE - 1 - __builtin_clz(lanes));
    case ORDER_SHUFFLED:
        return draw(schedule, 2) ? lanes : (lanes & (LaneMask)draw(schedule, ALL_LANES)) ?: lanes;
    default:
        return lanes;
    }
}

static const Op *run_in_turn(Warp *warp, const Op *op)
{
    CpuRun *run = warp->block->run;
    Schedule *schedule = run->schedule;
    bool is_heeded = (!run->replay || replay_is_racing(run->replay, op)) && samples_visit(warp, op);
    bool may_part = !run->replay || replay_lanes_race(run->replay, op);
    if (!run->replay || run->replay->plan.purpose != REPLAY_PROVES)
        may_part &= is_heeded && schedule->may_part_lanes && !warp->taint.slots;
    else if (op->access.observes) // else a wait that cannot end would never be seen to repeat
        may_part &= is_heeded;
    if (may_part && !op->is_driven)
        warp_hold_back(warp, warp->active & ~lanes_going_first(schedule, warp->active), op);

    Handler *access = schedule->handlers[op - run->kernel->ops];
    const Op *next = run->replay ? replay_access(warp, op, access) : access(warp, op);
    if (is_heeded && gives_way(schedule, warp))
        warp_give_way(warp);
    return next;
}

void schedule_take_over(CpuRun *run)
{
    FOR_EACH (op, run->kernel->ops)
        if (op_accesses_memory(op) && (!run->replay || replay_watches(run->replay, op)))
            op->run = run_in_turn;
        else if (run->replay)
            op->run = replay_stand_in(op->run);
}

void schedule_hand_back(CpuRun *run)
{
    FOR_EACH (op, run->kernel->ops)
        op->run = run->schedule->handlers[op - run->kernel->ops];
}
