// Shared arrays keep their shadow from one block to the next, since older stamps are ignored.
#include "cpu/memory/shared.h"

#include "cpu/async/mbarrier.h"
#include "cpu/memory/async_copy.h"
#include "model/pool.h"

enum { MOST_DEFERRED = 1024 };

#define FOR_ARRAYS(array, block)                                             \
    for (SharedArray *array = (block)->shared,                               \
                     *array##_end = array + arrlen((block)->kernel->shared); \
         array < array##_end; array++)

// Else a barrier does not end all earlier accesses.
static bool is_private(const Kernel *kernel)
{
    return !kernel->traits.reaches_peers && !kernel->traits.has_async_units;
}

void shared_init(Block *block)
{
    const SharedVariable *variable = block->kernel->shared;
    block->shared = NEW_ARRAY(SharedArray, arrlen(variable));
    FOR_ARRAYS (array, block) {
        uint32_t size =
            variable->is_dynamic ? (uint32_t)block->run->launch->dynamic_shared : variable->size;
        written_init(&array->written, size);
        array->block = block;
        array->alignment = variable->alignment;
        array->window = (MemoryWindow){
            .data = pool_take(size),
            .size = size,
            .written = &array->written,
            .region = {variable->is_dynamic ? MEMORY_DYNAMIC_SHARED : MEMORY_SHARED, size,
                       variable->name},
        };
        shadow_init(&array->window.shadow, size, is_private(block->kernel));
        variable++;
    }
}

void shared_release(Block *block)
{
    FOR_ARRAYS (array, block) {
        pool_give_back(array->window.data, array->window.size);
        shadow_release(&array->window.shadow);
        written_release(&array->written);
        free(array->deferred);
        free(array->in_flight);
    }
    free(block->shared);
}

void shared_reset(Block *block)
{
    const SharedVariable *variable = block->kernel->shared;
    block->shared_base = block->kernel->traits.reaches_peers ? block->rank << RANK_SHIFT : 0;
    FOR_ARRAYS (array, block) {
        array->address = block->shared_base +
                         kernel_shared_address(block->kernel, (uint32_t)(array - block->shared));
        if (!array->window.shadow.is_private) {
            shadow_release(&array->window.shadow);
            shadow_init(&array->window.shadow, array->window.size, false);
        }
        memset(array->window.data, 0, array->window.size);
        written_forget(&array->written);
        if (array->words_in_flight)
            memset(array->in_flight, 0, array->window.size / 4 * sizeof(Stamp));
        array->words_in_flight = 0;
        if (variable++->is_reserved)
            written_mark(&array->written, 0, array->window.size);
        array->traffic = TRAFFIC_NONE;
        array->deferred_count = 0;
    }
}

void shared_pass_barrier(Block *block)
{
    FOR_ARRAYS (array, block) {
        if (array->traffic > TRAFFIC_READS)
            written_advance(&array->written);
        array->traffic = TRAFFIC_NONE;
        array->deferred_count = 0;
    }
}

uint64_t shared_hash(const Block *block)
{
    uint64_t hash = 0;
    FOR_ARRAYS (array, block)
        hash = stbds_hash_bytes(array->window.data, array->window.size, hash);
    return hash;
}

uint64_t window_region_address(const MemoryWindow *window)
{
    if (window->region.allocation)
        return window->region.allocation->address;
    return join_words(((const SharedArray *)window)->address, HIGH_SHARED);
}

static Traffic traffic_of(const CpuRun *run, const Op *op)
{
    // No deferring where a thread's clocks may change before the check, or an audit needs it now.
    if (run->kernel->has_partial_order || run->replay)
        return TRAFFIC_MIXED;
    if (op->access.strength >= STRENGTH_ATOMIC)
        return TRAFFIC_ATOMICS;
    return op->kind == OP_LOAD && op->access.strength == STRENGTH_PLAIN ? TRAFFIC_READS
                                                                        : TRAFFIC_MIXED;
}

static void judge_deferred(SharedArray *array)
{
    for (Deferred *access = array->deferred; access < array->deferred + array->deferred_count;
         access++) {
        WarpOrder *order = &access->warp->block->order.warps[access->warp->index];
        Time now = order->now;
        order->now = access->time;
        window_judge(access->warp, access->op, &array->window, &access->where, access->effect);
        order->now = now;
    }
    array->deferred_count = 0;
    array->traffic = TRAFFIC_MIXED;
}

void shared_access(Warp *warp, const Op *op, SharedArray *array, const LaneOffsets *where)
{
    Effect effect = UNLIKELY(array->words_in_flight || op->mode == STORE_IS_ASYNCHRONOUS)
                        ? async_copy_transfer(warp, op, array, where)
                        : window_transfer(warp, op, &array->window, where);
    shared_judge(warp, op, array, where, effect);
    if (UNLIKELY(op->access.is_mbarrier))
        mbarrier_apply(warp, op, array, where);
}

void shared_judge(Warp *warp, const Op *op, SharedArray *array, const LaneOffsets *where,
                  Effect effect)
{
    warp->flag_readers |= op->access.observes ? where->lanes : 0;
    const Kernel *kernel = warp->block->kernel;
    if (kernel->function->module->is_tiled &&
        is_private(kernel)) // its compiler placed the barriers
        return;
    Traffic traffic = traffic_of(warp->block->run, op);
    if (array->traffic == TRAFFIC_NONE)
        array->traffic = traffic;
    if (array->traffic != traffic || array->deferred_count == MOST_DEFERRED)
        judge_deferred(array);
    if (array->traffic == TRAFFIC_MIXED) {
        window_judge(warp, op, &array->window, where, effect);
        return;
    }
    if (!array->deferred)
        array->deferred = aligned_alloc(_Alignof(Deferred), MOST_DEFERRED * sizeof(Deferred));
    array->deferred[array->deferred_count++] =
        (Deferred){*where, effect, warp->block->order.warps[warp->index].now, warp, op};
}
