// Creates thread blocks, and runs their warps round-robin. A worker reuses one Block for many.
#include "cpu/exec/block.h"

#include "cpu/async/mbarrier.h"
#include "cpu/async/operation.h"
#include "cpu/check/deadlock.h"
#include "cpu/check/lifetime.h"
#include "cpu/check/taint.h"
#include "cpu/memory/async_copy.h"
#include "model/pool.h"

enum { EFFORT_OF_LOOP = 8, EFFORT_OF_TURN = 100 };

// --- Inputs

static Word launch_special(const Block *block, Special special)
{
    const Launch *launch = block->run->launch;
    Dim3 cluster = launch_cluster(launch), clusters = launch_clusters(launch);
    const Word values[SPECIAL_COUNT] = {
        [SPECIAL_THREADS_X] = launch->block.x,
        [SPECIAL_THREADS_Y] = launch->block.y,
        [SPECIAL_THREADS_Z] = launch->block.z,
        [SPECIAL_BLOCKS_X] = launch->grid.x,
        [SPECIAL_BLOCKS_Y] = launch->grid.y,
        [SPECIAL_BLOCKS_Z] = launch->grid.z,
        [SPECIAL_CLUSTERS_X] = clusters.x,
        [SPECIAL_CLUSTERS_Y] = clusters.y,
        [SPECIAL_CLUSTERS_Z] = clusters.z,
        [SPECIAL_MEMBERS_X] = cluster.x,
        [SPECIAL_MEMBERS_Y] = cluster.y,
        [SPECIAL_MEMBERS_Z] = cluster.z,
        [SPECIAL_RANKS] = launch_cluster_blocks(launch),
        [SPECIAL_HAS_CLUSTERS] = launch->cluster.x != 0,
        [SPECIAL_WARPS] = launch->model->threads_per_multiprocessor / WARP_SIZE,
        [SPECIAL_PROCESSORS] = launch->model->multiprocessors,
        [SPECIAL_GRID] = (Word)launch->number,
        [SPECIAL_WORKSPACE_HIGH] = (Word)(launch->grid_workspace >> 32),
        [SPECIAL_WORKSPACE_LOW] = (Word)launch->grid_workspace,
        [SPECIAL_DYNAMIC_SHARED] = (Word)launch->dynamic_shared,
        [SPECIAL_TOTAL_SHARED] =
            (Word)(launch->dynamic_shared + block->kernel->traits.static_shared),
    };
    return values[special];
}

static Word thread_special(Dim3 size, Special special, uint32_t thread)
{
    Word bit = 1U << thread % WARP_SIZE;
    switch (special) {
    case SPECIAL_TID_X:
        return thread % size.x;
    case SPECIAL_TID_Y:
        return thread / size.x % size.y;
    case SPECIAL_TID_Z:
        return thread / size.x / size.y;
    case SPECIAL_LANE:
        return thread % WARP_SIZE;
    case SPECIAL_WARP:
        return thread / WARP_SIZE;
    case SPECIAL_LANES_EQ:
        return bit;
    case SPECIAL_LANES_LT:
        return bit - 1;
    case SPECIAL_LANES_LE:
        return bit | (bit - 1);
    case SPECIAL_LANES_GT:
        return ~(bit | (bit - 1));
    default:
        return ~(bit - 1);
    }
}

static Word common_input(const Block *block, Input input)
{
    const Launch *launch = block->run->launch;
    Word value = 0;
    switch (input.kind) {
    case INPUT_ARGUMENT:
        memcpy(&value, launch->arguments + 4ULL * input.value,
               MIN(4, launch->kernel->parameter_bytes - 4ULL * input.value));
        return value;
    case INPUT_SPECIAL:
        return launch_special(block, input.value);
    case INPUT_SHARED:
        return kernel_shared_address(block->kernel, input.value);
    default:
        return input.value;
    }
}

static void set_everywhere(Block *block, Slot slot, Word value)
{
    for (uint32_t i = 0; i < block->warp_count; i++)
        block->warps[i]->slots[slot] = words_of(value);
}

static void fill_launch_inputs(Block *block)
{
    const Kernel *kernel = block->kernel;
    FOR_EACH (input, kernel->inputs) {
        Slot slot = kernel->first_input + (Slot)(input - kernel->inputs);
        if (input->kind != INPUT_SPECIAL || input->value >= SPECIAL_BLOCK_X) {
            set_everywhere(block, slot, common_input(block, *input));
            continue;
        }
        for (uint32_t thread = 0; thread < block->warp_count * WARP_SIZE; thread++)
            block->warps[thread / WARP_SIZE]->slots[slot].lane[thread % WARP_SIZE] =
                thread_special(block->run->launch->block, input->value, thread);
    }
}

static void fill_block_inputs(Block *block)
{
    const Kernel *kernel = block->kernel;
    const Launch *launch = block->run->launch;
    Dim3 index = launch_block_index(launch, block->id), cluster = index, member = {0};
    if (launch->cluster.x) {
        cluster = dim3_index(launch_clusters(launch), block->id / launch_cluster_blocks(launch));
        member = dim3_index(launch->cluster, block->rank);
    }
    const Word values[] = {index.x,
                           index.y,
                           index.z,
                           cluster.x,
                           cluster.y,
                           cluster.z,
                           member.x,
                           member.y,
                           member.z,
                           block->rank,
                           block->id % launch->model->multiprocessors};
    FOR_EACH (input, kernel->inputs) {
        Slot slot = kernel->first_input + (Slot)(input - kernel->inputs);
        if (input->kind == INPUT_SPECIAL && input->value - SPECIAL_BLOCK_X < COUNT_OF(values))
            set_everywhere(block, slot, values[input->value - SPECIAL_BLOCK_X]);
        else if (input->kind == INPUT_SHARED && kernel->traits.reaches_peers)
            set_everywhere(block, slot, block->shared[input->value].address);
    }
}

// --- Lifetime

static size_t warp_bytes(const Kernel *kernel)
{
    return sizeof(Warp) + kernel_slot_count(kernel) * sizeof(Words);
}

Block *block_new(Worker *worker)
{
    CpuRun *run = worker->run;
    uint32_t threads = (uint32_t)dim3_volume(run->launch->block);
    Block *block = NEW(Block);
    block->run = run;
    block->worker = worker;
    block->kernel = run->kernel;
    block->warp_count = (threads + WARP_SIZE - 1) / WARP_SIZE;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        Warp *warp = block->warps[i] = block->line[i] = pool_take(warp_bytes(run->kernel));
        warp->block = block;
        warp->index = i;
        warp->present = ALL_LANES >> (WARP_SIZE - MIN(threads - i * WARP_SIZE, WARP_SIZE));
    }
    fill_launch_inputs(block);
    order_init(&block->order, &run->timeline, block->warp_count);
    shared_init(block);
    return block;
}

void block_free(Block *block)
{
    barriers_reset(block);
    shared_release(block);
    mbarriers_forget(block);
    lifetime_forget(block);
    cluster_release(&block->own_cluster);
    order_release(&block->order);
    for (uint32_t i = 0; i < block->warp_count; i++) {
        taint_release(block->warps[i]);
        if (block->warps[i]->async_copies)
            async_copy_forget(block->warps[i]);
        if (block->warps[i]->groups)
            async_groups_forget(block->warps[i]);
        pool_give_back(block->warps[i], warp_bytes(block->kernel));
    }
    free(block);
}

void block_start(Block *block, uint32_t id)
{
    block->id = id;
    block->rank = id % block->run->timeline.cluster_blocks;
    cluster_release(&block->own_cluster);
    cluster_join(&block->own_cluster, block);
    block->at_products = 0;
    if (block->kernel->has_clocks) {
        mbarriers_forget(block);
        lifetime_forget(block);
    }
    block->state = BLOCK_BUSY;
    block->excuse = EXEMPT_NOTHING;
    block->is_in_step = true;
    block->barriers_passed = 0;
    block->timer = (Timer){0};
    block->repetition = (Repetition){0};
    barriers_reset(block);
    order_start_block(&block->order, id);
    shared_reset(block);
    fill_block_inputs(block);
    for (uint32_t i = 0; i < block->warp_count; i++)
        warp_start(block->warps[i], block->kernel->entry);
}

// --- Running

typedef struct {
    bool yielded, computed; // a warp used up its turn; a warp did so other than by polling
} Round;

static Round run_round(Block *block)
{
    Round round = {0};
    for (uint32_t i = 0; i < block->warp_count && run_goes_on(block->run); i++) {
        Warp *warp = block->line[i];
        if (!warp->runnable.count)
            continue;
        int32_t budget = warp->budget;
        warp_run(warp);
        block->worker->effort += EFFORT_OF_TURN + EFFORT_OF_LOOP * MAX(budget - warp->budget, 0);
        round.yielded |= warp->yielded;
        round.computed |= warp->yielded && !warp->polled;
    }
    return round;
}

static bool has_ended(const Block *block)
{
    for (uint32_t i = 0; i < block->warp_count; i++)
        if (block->warps[i]->live)
            return false;
    return true;
}

bool block_is_astray(const Block *block)
{
    for (uint32_t i = 0; i < block->warp_count; i++)
        if (exempt(EXEMPT_MISLED, block->warps[i]->is_misled))
            return true;
    return exempt(EXEMPT_DIVERGENCE, block->excuse == EXEMPT_DIVERGENCE);
}

void block_run(Block *block)
{
    uint32_t changes = block->changes;
    block->has_given_way = false;
    for (uint32_t i = 0; i < block->warp_count; i++)
        block->warps[i]->budget = TURN_BUDGET;

    Round round;
    do
        round = run_round(block);
    while (barriers_settle(block) && !round.yielded && run_goes_on(block->run));

    if (block->kernel->traits.reaches_peers && changes != block->changes)
        count_one(&block->worker->changes);
    if (has_ended(block)) {
        block->state = BLOCK_DONE;
        if (block->visits)
            lifetime_check_exit(block);
    } else if (!run_goes_on(block->run) || block->has_given_way) {
        block->repetition = (Repetition){0};
        block->state = BLOCK_BUSY;
    } else if (!round.yielded) {
        block->awaits = 0;
        block->repetition = (Repetition){.generation = run_generation(block->run)};
        block->state = BLOCK_STUCK;
    } else if (deadlock_repeats(block)) {
        block->state = BLOCK_STUCK;
    } else {
        block->state = round.computed || changes != block->changes ? BLOCK_BUSY : BLOCK_WAITING;
    }
}
