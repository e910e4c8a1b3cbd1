// Each block has a table of the mbarriers in its shared memory, by address.
#include "cpu/async/mbarrier.h"

#include "cpu/isa/mbarrier.h"

struct Mbarriers {
    Word key;
    Mbarrier *value;
};

Mbarrier *mbarrier_at(Block *block, Word address)
{
    Mbarrier *barrier = hmget(block->mbarriers, address);
    if (!barrier) {
        barrier = NEW_WITH(Mbarrier, .number = (uint32_t)hmlen(block->mbarriers));
        hmput(block->mbarriers, address, barrier);
    }
    return barrier;
}

static void reset(Mbarrier *barrier)
{
    clock_clear(&barrier->arriving);
    clock_clear(&barrier->arrived);
    arrfree(barrier->late);
    *barrier = (Mbarrier){.number = barrier->number};
}

void mbarriers_forget(Block *block)
{
    for (ptrdiff_t i = 0; i < hmlen(block->mbarriers); i++) {
        reset(block->mbarriers[i].value);
        free(block->mbarriers[i].value);
    }
    hmfree(block->mbarriers);
}

// --- Arrivals

static uint64_t wide_at(const Warp *warp, const Slot *slots, uint32_t lane)
{
    return join_words(warp->slots[slots[0]].lane[lane], warp->slots[slots[1]].lane[lane]);
}

static void release(Warp *warp, const Op *op, const Block *owner, Mbarrier *barrier, LaneMask lanes)
{
    BlockOrder *order = &warp->block->order;
    bool is_remote = owner != warp->block;
    bool is_too_narrow = is_remote && op->access.scope == SCOPE_BLOCK;
    exempt(EXEMPT_RELEASED_STAGE, is_too_narrow && op->access.releases);
    clock_absorb(&barrier->arriving,
                 order_past_of_arrival(order, warp->index, lanes,
                                       is_remote ? CLOCKS_OF_CLUSTER : CLOCKS_OF_BLOCK,
                                       op->access.releases && !is_too_narrow));
}

static void end_phase(Mbarrier *barrier)
{
    clock_absorb(&barrier->arrived, barrier->arriving);
    barrier->arriving = NULL;
    barrier->phase++;
    memmove(barrier->bytes + 1, barrier->bytes, sizeof barrier->bytes - sizeof *barrier->bytes);
    barrier->bytes->expected = barrier->bytes->arrived = 0;
}

// The lanes have arrived one after the other, so a phase may end among them.
static void arrive(Warp *warp, const Op *op, const Block *owner, Mbarrier *barrier, LaneMask lanes)
{
    LaneMask in_phase = 0;
    FOR_LANES_IN (lane, lanes) {
        uint64_t old = wide_at(warp, op->out, lane), change = wide_at(warp, op->in + 2, lane);
        int32_t bytes = (int32_t)(change >> 32);
        barrier->bytes->expected += MAX(bytes, 0);
        barrier->bytes->arrived += MAX(-bytes, 0);
        barrier->expected_at = bytes > 0 ? op : barrier->expected_at;
        barrier->state = op->update(old, change, 0);
        in_phase |= 1U << lane;
        if ((old ^ barrier->state) & PHASE_BIT) {
            release(warp, op, owner, barrier, in_phase);
            end_phase(barrier);
            in_phase = 0;
        }
    }
    if (in_phase)
        release(warp, op, owner, barrier, in_phase);
}

void mbarrier_add_copy(Mbarrier *barrier, const Timeline *timeline, Stamp copy)
{
    clock_absorb(&barrier->arriving, timeline_clock_of_operation(timeline, copy));
    barrier->bytes->last_copy = stamp_time(copy);
}

// --- Waits

static void deliver_late_pieces(Mbarrier *barrier)
{
    size_t kept = 0;
    FOR_EACH (piece, barrier->late) {
        if (piece->phase < barrier->phase)
            memcpy(piece->place, piece->bytes, piece->size);
        else
            barrier->late[kept++] = *piece;
    }
    arrsetlen(barrier->late, kept);
}

static void note_pass(Mbarrier *barrier, Pass *last, const Op *wait, LaneMask lanes)
{
    bool is_same = last->wait && last->phases == barrier->phase &&
                   site_key(last->wait->site) == site_key(wait->site);
    bool is_repeated = barrier->phase && is_same && last->lanes & lanes;
    *last = (Pass){wait, barrier->phase, lanes | (is_same ? last->lanes : 0), is_repeated};
    if (is_repeated && !barrier->repeated_at) {
        barrier->repeated_at = wait;
        barrier->repeated_phase = barrier->phase - 1;
    }
}

static void test(Warp *warp, const Op *op, Mbarrier *barrier, LaneMask lanes)
{
    const Words *now = &warp->slots[op->out[1]], *awaited = &warp->slots[op->in[2]];
    LaneMask passed = lanes & PARTS_WHERE(i, SIGNS_OF(now->part[i] ^ awaited->part[i]));
    barrier->state = wide_at(warp, op->out, first_lane(lanes));
    if (passed != lanes) {
        warp->awaited = barrier;
        if (op->access.waits) // nothing can change before other lanes have run
            warp->budget = 0;
    } else if (warp->awaited == barrier) {
        warp->awaited = NULL;
    }
    if (!passed)
        return;
    order_learn(&warp->block->order, warp->index, passed, barrier->arrived, op->access.acquires);
    cluster_share_wait(warp);
    deliver_late_pieces(barrier);
    note_pass(barrier, &barrier->passes[warp->index], op, passed);
}

void mbarrier_apply(Warp *warp, const Op *op, const SharedArray *array, const LaneOffsets *where)
{
    for (LaneMask left = where->lanes; left;) {
        Word offset = where->offsets.lane[first_lane(left)];
        LaneMask lanes = left & ~PARTS_WHERE(i, DIFFERS(where->offsets.part[i], offset));
        left &= ~lanes;
        Mbarrier *barrier = mbarrier_at(array->block, array->address + offset);
        if (op->kind == OP_STORE)
            reset(barrier);
        else if (op->kind == OP_LOAD)
            test(warp, op, barrier, lanes);
        else
            arrive(warp, op, array->block, barrier, lanes);
    }
}

// --- Findings

static MbarrierFacts facts_for(const Mbarrier *barrier, const Warp *warp)
{
    uint32_t seen = barrier->passes[warp->index].phases;
    return (MbarrierFacts){.is_known = true,
                           .has_missed_phase = seen + 1 == barrier->phase,
                           .phase = barrier->phase,
                           .phases_seen = seen,
                           .count = mbarrier_count(barrier->state),
                           .pending = mbarrier_pending(barrier->state),
                           .bytes_expected = barrier->bytes->expected,
                           .bytes_arrived = barrier->bytes->arrived};
}

MbarrierFacts mbarrier_of_copy(const Warp *warp, Stamp copy)
{
    const Block *block = warp->block;
    uint32_t number = stamp_thread(copy);
    if (real_block(order_block_of(&block->order, copy)) != block->id ||
        number >= hmlenu(block->mbarriers))
        return (MbarrierFacts){0};
    const Mbarrier *barrier = block->mbarriers[number].value;
    const PhaseBytes *bytes = barrier->bytes;
    MbarrierFacts facts = facts_for(barrier, warp);
    bool is_current = stamp_time(copy) > bytes[1].last_copy;
    // It comes in a phase that expects nothing yet, just after the warp has seen the last one end.
    bool spills =
        is_current && !bytes->expected && bytes[1].expected && facts.phases_seen == facts.phase;
    facts.is_known = stamp_time(copy) > bytes[2].last_copy;
    facts.phase -= !is_current;
    facts.has_missed_phase = barrier->passes[warp->index].is_repeated;
    facts.bytes_expected = spills ? bytes[1].expected : 0;
    facts.bytes_arrived = spills ? bytes[1].arrived + bytes->arrived : 0;
    return facts;
}

// A phase that nothing has arrived in is most likely held up by another.
static int suspicion_of(const Warp *warp)
{
    if (!warp->awaited || !warp->runnable.count)
        return 0;
    MbarrierFacts facts = facts_for(warp->awaited, warp);
    return !facts.pending ? 4 : facts.pending < facts.count ? 3 : facts.has_missed_phase ? 2 : 1;
}

const Warp *mbarrier_most_at_fault(const Block *const *blocks, size_t count)
{
    const Warp *worst = NULL;
    for (const Block *const *block = blocks; block < blocks + count; block++)
        for (uint32_t i = 0; i < (*block)->warp_count; i++)
            if (suspicion_of((*block)->warps[i]) > (worst ? suspicion_of(worst) : 0))
                worst = (*block)->warps[i];
    return worst;
}

void mbarrier_describe_wait(const Warp *warp, Finding *finding)
{
    MbarrierFacts *facts = &finding->facts.wait.mbarrier;
    *facts = facts_for(warp->awaited, warp);
    facts->has_missed_phase &= facts->pending == facts->count;
    if (!facts->pending && facts->bytes_expected)
        finding_add_site(finding, ROLE_SIGNAL, warp->awaited->expected_at->site);
    const Block *block = warp->block;
    for (ptrdiff_t i = 0; facts->pending && i < hmlen(block->mbarriers); i++) {
        const Mbarrier *barrier = block->mbarriers[i].value;
        if (barrier->repeated_at) {
            finding_add_site(finding, ROLE_POLL, barrier->repeated_at->site);
            facts->phase = barrier->repeated_phase;
            return;
        }
    }
}
