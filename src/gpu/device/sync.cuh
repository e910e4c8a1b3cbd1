// What a thread does at its start, and at barriers, fences and flags.
#pragma once

#include "gpu/device/cells.cuh"

// --- The start of a thread

// Progress is reported at the start, since code before an exit would make a thread that leaves
// early wait for others.
ENTRY Cell warpcheck_begin(Context context, Cell block_mask)
{
    uint32_t number = own_block();
    if (number && !(number % PROGRESS_STEP | own_thread()))
        global<ReportBuffer>(context->report_buffer)->latest_block = number;
    Cell block = number * (block_mask & -block_mask);
    return (block & block_mask) | own_thread() << CELL_THREAD_SHIFT |
           (block & ~block_mask ? SELF_BLOCK_OVERFLOW : 0) |
           (number >= FIRST_SAMPLED && number % SAMPLE_STRIDE ? SELF_REPEATS : 0);
}

ENTRY uint32_t warpcheck_is_sampled(Cell self)
{
    return !(self & SELF_REPEATS);
}

// These two return the shadow cells for the block's shared memory: kept in global or shared memory.
ENTRY uint64_t warpcheck_cells_in_global(Context context)
{
    uint64_t slot = own_block() & context->shared_slot_mask;
    return context->shared_cells + slot * context->shared_words * sizeof(Cell);
}

ENTRY uint64_t warpcheck_cells_in_shared(uint64_t cells, uint32_t count)
{
#pragma unroll 1
    for (uint32_t i = own_thread(); i < count; i += blockDim.x * blockDim.y * blockDim.z)
        shared<Cell>(cells)[i] = 0;
    __syncthreads();
    return cells;
}

// --- Synchronization. Each returns the thread's new `self`.

RARE void compare_barriers(Context context, Cell self, uint32_t site)
{
    if (self & SELF_BLOCK_OVERFLOW || thread_of(self) % 32 != __ffs(__activemask()) - 1)
        return;
    Cell mine = (self & ~(Cell)SELF_FLAGS) | (Cell)site << CELL_SITE_SHIFT | CELL_BYTES;
    Cell earlier = atomicExch(
        (Cell *)&record_of(context, self)->barriers[(self & context->barrier_step) != 0], mine);
    Cell rendezvous = context->block_mask | -context->barrier_step;
    if (earlier && !((earlier ^ mine) & rendezvous) && (earlier ^ mine) >> CELL_SITE_SHIFT)
        report(context, self, REPORT_BARRIERS, site, 0, 0, 0, earlier);
}

// `site` is the barrier's site plus one if every thread must reach that same barrier; else 0.
ENTRY Cell warpcheck_barrier(Context context, Cell self, Cell step, uint32_t site, uint32_t repeats)
{
    Cell next = (self & ~(Cell)CELL_LANE_SYNC) + step;
    if (next < step)
        return self;
    if (site && !(repeats && self & SELF_REPEATS))
        compare_barriers(context, self, site - 1);
    return next;
}

// Sets each lane's count to the highest plus one, so earlier accesses count below all later ones.
ENTRY Cell warpcheck_warp_sync(Cell self, uint32_t mask)
{
    uint32_t own = (uint32_t)self & CELL_LANE_SYNC, highest = 0;
    for (uint32_t bit = 8 << CELL_LANE_SYNC_SHIFT; bit & CELL_LANE_SYNC; bit >>= 1)
        highest |= __any_sync(mask, own >= (highest | bit)) ? bit : 0;
    uint32_t partners = (__ffs(mask) - 1) << SELF_FIRST_SHIFT | (31 - __clz(mask))
                                                                    << SELF_LAST_SHIFT;
    return ((self & ~(Cell)SELF_PARTNERS) | partners) - own +
           min(highest + (1 << CELL_LANE_SYNC_SHIFT), (uint32_t)CELL_LANE_SYNC);
}

INLINE void atomic_max(uint64_t &record, Cell value)
{
    if (current(record) < value)
        atomicMax((Cell *)&record, value);
}

// The program's own fence or barrier follows, and makes the record visible as far as it matters.
INLINE void release(Context context, Cell self, bool is_for_device, bool is_for_all)
{
    GpuBlockRecord *record = record_of(context, self);
    Cell time = time_of(context, self) + 1;
    // Both are loaded before either is raised, so that the thread waits for memory once.
    Cell in_block = current(record->released[0]), on_device = current(record->released[1]);
    atomicMax(release_of(context, self), time);
    if (is_for_all || self & CELL_LANE_SYNC)
        atomic_max(record->released_for_all, time);
    if (in_block < time)
        atomicMax((Cell *)&record->released[0], time);
    if (is_for_device && on_device < time)
        atomicMax((Cell *)&record->released[1], time);
    // It may pass on what the cluster's other blocks have released to this one, at any time.
    uint32_t blocks = cluster_blocks(context), own = block_of(context, self);
#pragma unroll 1
    for (uint32_t rank = 0; is_for_device && blocks > 1 && rank < blocks; rank++)
        if (rank != own % blocks)
            atomic_max(global<GpuBlockRecord>(
                           context->blocks)[(own - own % blocks + rank) & context->slot_mask]
                           .released[1],
                       ~0ULL);
}

ENTRY Cell warpcheck_release(Context context, Cell self, uint32_t is_for_device,
                             uint32_t is_for_all)
{
    if (context->needs_order)
        release(context, self, is_for_device, is_for_all);
    return self;
}

// griddepcontrol.wait
ENTRY Cell warpcheck_await_launch(Context context, Cell self)
{
    if (context->may_start_early) {
        atomic_max(record_of(context, self)->waited, ~time_of(context, self));
        global<volatile uint32_t>(
            context->counts)[context->count_of_counts + HAS_WAITED_FOR_LAUNCH] = true;
        __threadfence();
    }
    return self | SELF_WAITED;
}

// The block's other threads look at the record only after a barrier, which makes it visible.
ENTRY Cell warpcheck_acquire(Context context, Cell self)
{
    if (!(self & SELF_ACQUIRED) && context->needs_order)
        atomic_max(record_of(context, self)->acquired, ~time_of(context, self));
    return self | SELF_ACQUIRED;
}

// A barrier whose thread count covers the whole block is an ordinary barrier.
ENTRY Cell warpcheck_counted_barrier(Context context, Cell self, Cell step, uint32_t count)
{
    if (count >= blockDim.x * blockDim.y * blockDim.z)
        return warpcheck_barrier(context, self, step, 0, false);
    return warpcheck_acquire(context, warpcheck_release(context, self, false, false));
}

// `poison_source` is the load, plus one, whose uninitialized value decides the branch; or 0.
ENTRY Cell warpcheck_branch(Context context, Cell self, uint32_t poison_source, uint32_t site)
{
    if (poison_source)
        report(context, self, REPORT_POISONED_BRANCH, poison_source - 1, 0, site, 0, 0);
    return self;
}

// For a stack overflow, `stack` has the depth of calls in its high word and their bytes in its low.
ENTRY Cell warpcheck_abort(Context context, Cell self, uint32_t site, uint64_t stack)
{
    report(context, self, REPORT_ABORT, site, 0, 0, stack, 0);
    // Wait, so that this abort does not cut off another thread that is writing the report.
#pragma unroll 1
    for (int turn = 0; turn < 100; turn++)
        __nanosleep(1000);
    return self;
}
