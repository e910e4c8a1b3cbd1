// A signal has a clock for readers anywhere on the device, and one for each block and cluster that
// wrote it.
#include "model/race/signal.h"

#include "model/pool.h"

enum { MOST_PHASES = 16 }; // the first and the latest ones are kept

typedef struct {
    uint64_t thread; // with its block
    Clock *past;
    ClockScope scope;
} Release;

typedef struct {
    const BlockOrder *writer;
    uint32_t block;
    ClockScope scope; // the clock is for that block, or for its cluster
    Clock *clock;
} BlockSignal;

struct Signal {
    Release last_release;
    Clock *for_device;
    BlockSignal *for_blocks; // stb_ds array
    Phase *phases;           // likewise
};

static void forget_releases(Signal *signal)
{
    clock_clear(&signal->for_device);
    FOR_EACH (entry, signal->for_blocks)
        clock_clear(&entry->clock);
    arrfree(signal->for_blocks);
}

void signal_clear(Signal **signal)
{
    if (!*signal)
        return;
    forget_releases(*signal);
    clock_clear(&(*signal)->last_release.past);
    FOR_EACH (phase, (*signal)->phases)
        signal_clear(&phase->signal);
    arrfree((*signal)->phases);
    pool_give_back(*signal, sizeof(Signal));
    *signal = NULL;
}

// --- Reading

static bool is_for(const BlockSignal *entry, const BlockOrder *order)
{
    uint32_t size = entry->scope == CLOCKS_OF_BLOCK ? 1 : order->timeline->cluster_blocks;
    return entry->block == order->block || (size > 1 && entry->block / size == order->block / size);
}

void signal_read(BlockOrder *order, uint32_t thread, const Signal *signal, ClockScope scope,
                 bool acquires)
{
    if (!signal)
        return;
    ThreadClocks *own =
        thread_clocks_to_change(&order->warps[thread / WARP_SIZE], thread % WARP_SIZE);
    FOR_EACH (entry, signal->for_blocks)
        if (entry->scope <= scope && is_for(entry, order))
            clock_join_later(acquires ? &own->acquired : &own->observed[entry->scope],
                             entry->clock);
    if (scope == CLOCKS_OF_DEVICE)
        clock_join_later(acquires ? &own->acquired : &own->observed[CLOCKS_OF_DEVICE],
                         signal->for_device);
}

void signal_add_to(Clock **clock, const Signal *signal)
{
    clock_join(clock, signal ? signal->for_device : NULL);
}

// --- Phases

const Phase *signal_phases(const Signal *signal)
{
    return signal ? signal->phases : NULL;
}

static void end_phase(Timeline *timeline, Signal *signal, FlagWrite write)
{
    Signal *kept = pool_take(sizeof(Signal));
    clock_join(&kept->for_device, signal->for_device);
    FOR_EACH (entry, signal->for_blocks) {
        arrput(kept->for_blocks, ((BlockSignal){entry->writer, entry->block, entry->scope, NULL}));
        clock_join(&arrlast(kept->for_blocks).clock, entry->clock);
    }
    if (arrlen(signal->phases) == MOST_PHASES) {
        signal_clear(&signal->phases[MOST_PHASES / 2].signal);
        arrdel(signal->phases, MOST_PHASES / 2);
    }
    arrput(signal->phases, ((Phase){++timeline->phases_ended, write.old_value, write.size, kept}));
}

// --- Writing

// The signal's clock for this block or cluster. Also drops the clocks of blocks that have ended.
static Clock **signal_for_block(Signal *signal, const BlockOrder *order, ClockScope scope)
{
    for (ptrdiff_t i = arrlen(signal->for_blocks) - 1; i >= 0; i--) {
        BlockSignal *entry = &signal->for_blocks[i];
        if (entry->scope == scope && is_for(entry, order))
            return &entry->clock;
        if (atomic_load_explicit(&entry->writer->block, memory_order_relaxed) != entry->block) {
            clock_clear(&entry->clock);
            arrdelswap(signal->for_blocks, i);
        }
    }
    arrput(signal->for_blocks, ((BlockSignal){order, order->block, scope, NULL}));
    return &arrlast(signal->for_blocks).clock;
}

static Clock **carried(Signal *signal, const BlockOrder *order, ClockScope scope)
{
    return scope < CLOCKS_OF_DEVICE ? signal_for_block(signal, order, scope) : &signal->for_device;
}

// Where every reader has the device's scope, the clocks for blocks would add nothing.
static ClockScope narrowest_carried(const BlockOrder *order, ClockScope scope)
{
    return order->timeline->is_device_wide && scope == CLOCKS_OF_DEVICE ? scope : CLOCKS_OF_BLOCK;
}

static void replace(Signal *signal, const BlockOrder *order, uint64_t thread)
{
    Release *last = &signal->last_release;
    forget_releases(signal);
    if (last->thread != thread)
        clock_clear(&last->past);
    FOR_CLOCK_SCOPES (within, order->timeline, last->scope)
        if (last->past && within >= narrowest_carried(order, last->scope))
            clock_join(carried(signal, order, within), last->past);
}

// An earlier fence keeps its own scope, since an atomic of wider scope may relay the flag. The
// caller owns the reference.
static Clock *released_by(const BlockOrder *order, const FlagWrite *write, Clock *past,
                          ClockScope scope)
{
    const ThreadClocks *own =
        &order->warps[write->thread / WARP_SIZE].lanes[write->thread % WARP_SIZE];
    Clock *released = NULL;
    clock_join(&released, past && scope <= write->scope ? past : own->released[scope]);
    clock_join_later(&released, order->common.released[scope]);
    return released;
}

void signal_write(BlockOrder *order, Signal **signal, const FlagWrite *write)
{
    Clock *past = write->releases ? order_past_to_release(order, write->thread) : NULL;
    Clock *released[CLOCK_SCOPES] = {0};
    ClockScope narrowest = narrowest_carried(order, write->scope);
    FOR_CLOCK_SCOPES (within, order->timeline, CLOCKS_OF_DEVICE)
        released[within] = within < narrowest ? NULL : released_by(order, write, past, within);
    if (!*signal && !released[narrowest] && !(write->replaces && write->size))
        return;
    *signal = *signal ?: pool_take(sizeof(Signal));

    Clock *widest = released[write->scope];
    if (write->size && (write->replaces ||
                        (widest && clock_covers(widest, *carried(*signal, order, write->scope)))))
        end_phase(order->timeline, *signal, *write);
    uint64_t thread = (uint64_t)order->block << 32 | write->thread;
    if (write->replaces)
        replace(*signal, order, thread);
    for (ClockScope within = 0; within < CLOCK_SCOPES; within++)
        if (released[within]) {
            clock_join_later(carried(*signal, order, within), released[within]);
            clock_release(released[within]);
        }
    if (past) {
        clock_clear(&(*signal)->last_release.past);
        (*signal)->last_release = (Release){thread, past, write->scope};
    }
}
