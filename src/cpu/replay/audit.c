// Both replays run in the same order, so that an address and a block's barrier count identify the
// same access in each.
#include "cpu/replay/audit.h"

#include "cpu/check/taint.h"

#define SEVERAL_WRITERS UINT64_MAX
#define SECONDS_FOR_REPLAY 8.0

enum { MOST_ROUNDS = 4 };

typedef struct Audit {
    const Op *load;
    bool follows_values; // in the second replay
    bool is_used, was_shuffled;
    bool has_found_more; // this replay has found races of the load
    struct {
        uint64_t key;   // see place_of()
        uint64_t value; // the thread that writes there
    } * racing;
    LaneMask met[MAX_THREADS]; // the lanes that each thread has shuffled with since its load
    const Block *met_in;
} Audit;

static Audit *audit_of(const Warp *warp)
{
    return warp->block->run->replay->plan.audit;
}

// A race within a block is confined to the time between two of its barriers.
static uint64_t place_of(const Block *block, const MemoryWindow *window, uint32_t word,
                         bool is_within_block)
{
    uint64_t place = (window_region_address(window) + window->start) / 4 + word;
    return is_within_block
               ? hash_mix(hash_mix(hash_mix(0, place), block->id), block->barriers_passed)
               : place;
}

// --- The first replay

void audit_collective(Warp *warp, LaneMask lanes)
{
    Audit *audit = audit_of(warp);
    FOR_LANES_IN (lane, audit->met_in == warp->block ? lanes : 0)
        audit->met[warp_thread(warp, lane)] |= lanes;
}

// The storing lane has come through a shuffle that needed the loaded value.
static bool was_shuffled(const Audit *audit, const Warp *warp, const Op *load, Stamp earlier,
                         Stamp store)
{
    return load->access.is_shuffled && audit->met_in == warp->block &&
           stamp_thread(earlier) / WARP_SIZE == warp->index &&
           audit->met[stamp_thread(earlier)] >> stamp_thread(store) % WARP_SIZE & 1;
}

bool audit_race(Warp *warp, const Op *op, const MemoryWindow *window, const Access *access,
                Stamp earlier)
{
    Audit *audit = audit_of(warp);
    const Block *block = warp->block;
    const Op *other = block->kernel->accesses[stamp_instruction(earlier)];
    bool loads_first = op_is_copy_of(other, audit->load);
    if (!loads_first && !op_is_copy_of(op, audit->load))
        return !audit->follows_values;
    uint32_t other_block = order_block_of(&block->order, earlier);
    bool is_within_block = other_block == block->id;
    if (loads_first && is_within_block && was_shuffled(audit, warp, other, earlier, access->stamp))
        return audit->was_shuffled = true;

    uint64_t writer = loads_first ? join_words(stamp_thread(access->stamp), block->id)
                                  : join_words(stamp_thread(earlier), other_block);
    audit->has_found_more = true;
    for (uint32_t word = access->offset / 4; 4 * word < access->offset + access->size; word++) {
        uint64_t place = place_of(block, window, word, is_within_block);
        ptrdiff_t known = hmgeti(audit->racing, place);
        hmput(audit->racing, place,
              known < 0 || audit->racing[known].value == writer ? writer : SEVERAL_WRITERS);
    }
    return true;
}

// --- The second replay

static bool races_at(Audit *audit, const Warp *warp, const MemoryWindow *window, uint32_t word,
                     uint32_t lane)
{
    for (int is_within_block = 0; is_within_block < 2; is_within_block++) {
        ptrdiff_t found =
            hmgeti(audit->racing, place_of(warp->block, window, word, is_within_block));
        if (found >= 0 &&
            audit->racing[found].value != join_words(warp_thread(warp, lane), warp->block->id))
            return true;
    }
    return false;
}

void audit_use(Warp *warp)
{
    audit_of(warp)->is_used = true;
    run_stop(warp->block->run, LAUNCH_ABANDONED);
}

// The first replay hides all other plain loads from the shadow, since they could displace this one.
// The second hides the racing loads, so that the races which they displaced are reported.
LaneMask audit_access(Warp *warp, const Op *op, const MemoryWindow *window,
                      const LaneOffsets *where)
{
    Audit *audit = audit_of(warp);
    if (op->kind != OP_LOAD)
        return where->lanes;
    if (!op_is_copy_of(op, audit->load))
        return audit->follows_values || op->access.observes ? where->lanes : 0;

    if (audit->met_in != warp->block)
        memset(audit->met, 0, sizeof audit->met);
    audit->met_in = warp->block;
    LaneMask racing = 0;
    FOR_LANES_IN (lane, where->lanes) {
        audit->met[warp_thread(warp, lane)] = 0;
        for (int i = 0; audit->follows_values && i < op->outputs; i++)
            if (races_at(audit, warp, window, where->offsets.lane[lane] / 4 + i, lane)) {
                taint_set(warp, op->out[i], lane, (Poison){ALL_BITS, ORIGIN_RACING});
                racing |= 1U << lane;
            }
    }
    return where->lanes & ~racing;
}

// --- Both

static bool replay_to_end(CpuRun *run, Audit *audit, double *seconds_left)
{
    Replay *replay =
        replay_new(run, (ReplayPlan){REPLAY_AUDITS, ORDER_FORWARDS, .audit = audit,
                                     .seconds = MIN(SECONDS_FOR_REPLAY, *seconds_left)});
    replay_run(replay);
    bool has_ended = replay->has_ended;
    *seconds_left -= replay->seconds;
    replay_free(replay);
    return has_ended;
}

Cause audit_load(CpuRun *run, const Op *load, double *seconds_left)
{
    Audit audit = {load, .is_used = false};
    bool is_harmless =
        replay_to_end(run, &audit, seconds_left) && (audit.racing || audit.was_shuffled);
    audit.follows_values = true;
    // A race within a block may have hidden one between blocks.
    for (int round = 0; is_harmless && (round == 0 || audit.has_found_more); round++) {
        audit.has_found_more = false;
        is_harmless =
            round < MOST_ROUNDS && replay_to_end(run, &audit, seconds_left) && !audit.is_used;
    }
    Cause cause = audit.was_shuffled ? CAUSE_SHUFFLED_LOAD : CAUSE_DROPPED_LOAD;
    hmfree(audit.racing);
    return is_harmless ? cause : CAUSE_COUNT;
}
