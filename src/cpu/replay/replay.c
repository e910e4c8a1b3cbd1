// Runs a replay, and keeps what its racing loads saw.
#include "cpu/replay/replay.h"

#include "base/machine.h"
#include "cpu/check/deadlock.h"
#include "cpu/exec/helpers.h"
#include "cpu/exec/schedule.h"
#include "cpu/isa/builtin.h"
#include "cpu/isa/scalar.h"
#include "cpu/memory/access.h"
#include "cpu/replay/audit.h"
#include "finding/channel.h"
#include "model/pool.h"

#include <math.h>

// A bit for each candidate.
typedef struct AccessRoles {
    uint32_t races, races_in_warp, sees;
} AccessRoles;

// --- Candidates

bool candidate_only_writes(const RaceCandidate *candidate)
{
    return candidate->accesses[0]->kind != OP_LOAD && candidate->accesses[1]->kind != OP_LOAD;
}

ByteRange candidate_range(const RaceCandidate *candidate)
{
    return candidate->cause == CAUSE_SAME_VALUE
               ? (ByteRange){candidate->offset, candidate->offset + candidate->size}
               : (ByteRange){0, candidate->region.size};
}

bool op_is_copy_of(const Op *op, const Op *other)
{
    return op == other || (op->kind == other->kind && op->site->line == other->site->line &&
                           evidence_key(0, op, NULL) == evidence_key(0, other, NULL));
}

// Any load may see the effect of racing stores. Otherwise only the racing load is watched.
static AccessRoles roles_of(const Op *op, const RaceCandidate *candidates)
{
    AccessRoles roles = {0};
    FOR_EACH (candidate, candidates) {
        uint32_t bit = 1U << (candidate - candidates);
        bool races =
            op_is_copy_of(op, candidate->accesses[0]) || op_is_copy_of(op, candidate->accesses[1]);
        roles.races |= races ? bit : 0;
        roles.races_in_warp |= races && candidate->is_between_lanes ? bit : 0;
        if (op->kind == OP_LOAD && (races || candidate_only_writes(candidate)))
            roles.sees |= bit;
    }
    return roles;
}

// Threads are switched where they use a flag or a lock. In lockstep order only a thread that writes
// a flag yields, so that a waiter sees each value before the next.
static AccessRoles roles_in_flags(const Op *op, ReplayPlan plan)
{
    bool signals = op->kind != OP_LOAD && (op->access.releases || !op->access.observes);
    return (AccessRoles){op->access.strength != STRENGTH_PLAIN &&
                             (signals || plan.order != ORDER_IN_STEP),
                         plan.parts_lanes && op->access.observes, 0};
}

LaneMask replay_lanes_judged(Warp *warp, const Op *op, const MemoryWindow *window,
                             const LaneOffsets *where)
{
    ReplayPurpose purpose = warp->block->run->replay->plan.purpose;
    warp->judged |= where->lanes;
    return purpose == REPLAY_AUDITS   ? audit_access(warp, op, window, where)
           : purpose == REPLAY_PROVES ? 0
                                      : where->lanes;
}

// Blocks that do not all fit on the device may count on starting in order.
bool replay_may_report_deadlock(const Replay *replay)
{
    const CpuRun *original = replay->original;
    return replay->plan.purpose == REPLAY_REORDERS && !original->has_findings &&
           !replay->reads_host_flags && original->block_count <= original->launch->resident_blocks;
}

bool replay_watches(const Replay *replay, const Op *op)
{
    return replay_is_racing(replay, op) || replay->roles[op->number].sees;
}

bool replay_is_racing(const Replay *replay, const Op *op)
{
    return replay->roles[op->number].races;
}

bool replay_lanes_race(const Replay *replay, const Op *op)
{
    return replay->roles[op->number].races_in_warp;
}

// --- What loads see

static void note_read(const Warp *warp, uint32_t lane, uint32_t index, Read read)
{
    Replay *replay = warp->block->run->replay;
    const RaceCandidate *candidate = &replay->original->candidates[index];
    ByteRange range = candidate_range(candidate);
    uint64_t offset = read.address - candidate->start;
    if (offset >= range.end || offset + read.op->access.size <= range.start)
        return;
    ObservedReads *observed = &replay->observed[index];
    uint32_t thread = warp_thread(warp, lane);
    observed->hash +=
        hash_mix(hash_mix(hash_mix(offset, 1), join_words(thread, warp->block->id)), read.value);
    Reads *kept = &observed->kept[thread];
    if (warp->block->id == candidate->reading_block && kept->count < READS_KEPT)
        kept->at[kept->count++] = read;
}

static uint64_t value_loaded(const Warp *warp, const Op *op, uint32_t lane)
{
    Word high = op->outputs > 1 ? warp->slots[op->out[1]].lane[lane] : 0;
    return join_words(warp->slots[op->out[0]].lane[lane], high) &
           low_bits(8 * MIN(op->access.size, sizeof(uint64_t)));
}

const Op *replay_access(Warp *warp, const Op *op, Handler *access)
{
    uint32_t sees = warp->block->run->replay->roles[op->number].sees;
    LaneMask lanes = sees ? warp->active : 0;
    uint64_t addresses[WARP_SIZE]; // the load may overwrite its own address
    FOR_LANES_IN (lane, lanes)
        addresses[lane] = access_address(warp, op, lane);
    const Op *next = access(warp, op);
    FOR_LANES_IN (index, sees)
        FOR_LANES_IN (lane, lanes)
            note_read(warp, lane, index, (Read){op, addresses[lane], value_loaded(warp, op, lane)});
    return next;
}

// --- Isolation from the program

static void give_up(Replay *replay, Verdict obstacle)
{
    replay->obstacle = obstacle;
    run_stop(replay->run, LAUNCH_ABANDONED);
}

const uint8_t *replay_result(Replay *replay, const Allocation *allocation, uint64_t start)
{
    const Page *own = hmget(replay->pages, allocation->address + start);
    const Page *saved = hmget(replay->inputs, allocation->address + start);
    return own ? own->window.data : saved ? page_as_it_was(saved) : allocation->data + start;
}

bool differ_by_rounding(const void *one, const void *other, uint32_t bytes)
{
    union {
        float single;
        double wide;
    } a = {0}, b = {0};
    memcpy(&a, one, MIN(bytes, sizeof a));
    memcpy(&b, other, MIN(bytes, sizeof b));
    double x = bytes == 4 ? a.single : a.wide, y = bytes == 4 ? b.single : b.wide;
    double size = fmax(fabs(x), fabs(y));
    // Small integers look like subnormal numbers. Terms may cancel, which leaves a larger error.
    return size > 1e-30 && fabs(x - y) <= (bytes == 4 ? 1e-4 : 1e-11) * fmax(size, 1);
}

Page *replay_page(Replay *replay, Allocation *allocation, uint64_t start)
{
    uint64_t address = allocation->address + start;
    PageEntry *recent = &replay->recent[hash_mix(0, address / PAGE_SIZE) % RECENT_PAGES];
    if (recent->key == address)
        return recent->value;
    Page *page = hmget(replay->pages, address);
    if (!page) {
        page = page_new(allocation, start);
        page->window.data = (uint8_t *)replay_result(replay, allocation, start);
        page->window.written = &replay->all_written;
        page->is_judged = hmgeti(replay->inputs, address) >= 0;
        hmput(replay->pages, address, page);
        arrput(replay->run->workers->pages, page);
    }
    *recent = (PageEntry){address, page};
    return page;
}

void replay_transfer(Warp *warp, const Op *op, Page *page, const LaneOffsets *where)
{
    CpuRun *run = warp->block->run;
    MemoryWindow *window = &page->window;
    if (op->kind != OP_LOAD && !page->writer) {
        page->writer = op;
        page->copy = window->data = pool_copy(window->data, window->size);
        run->saved_bytes += window->size;
        if (run->saved_bytes > PROOF_MAX_SAVED &&
            (run->replay->plan.purpose == REPLAY_PROVES || run->replay->plan.trial))
            give_up(run->replay, VERDICT_TOO_LARGE);
    }
    if (op->kind != OP_LOAD)
        page->has_mixed_types |=
            memcmp(&op->access.element, &page->writer->access.element, sizeof(OperandType)) != 0;
    FOR_LANES_IN (lane, op->kind == OP_ATOMIC ? where->lanes : 0) {
        uint32_t offset = where->offsets.lane[lane];
        page->atomics_start = page->atomics_end ? MIN(page->atomics_start, offset) : offset;
        page->atomics_end = MAX(page->atomics_end, offset + op->access.size);
    }
    page->has_float_atomics |= op->kind == OP_ATOMIC && op->access.element.is_float;
    run->replay->reads_host_flags |= op->access.waits && memory_kind_is_host(window->region.kind);

    Effect effect = window_transfer(warp, op, window, where);
    if (page->is_judged || page->writer || op->access.strength != STRENGTH_PLAIN)
        window_judge(warp, op, window, where, effect);
    if (effect.altered)
        count_one(&warp->block->worker->changes);
}

static const Op *run_unrepeatable(Warp *warp, const Op *op)
{
    give_up(warp->block->run->replay, VERDICT_UNREPEATABLE);
    return run_exit(warp, op);
}

// printf's arguments are on the stack, so any value that an audit tracks may be among them.
static const Op *run_silently(Warp *warp, const Op *op)
{
    if (warp->taint.slots)
        audit_use(warp);
    return op + 1;
}

Handler *replay_stand_in(Handler *handler)
{
    if (handler == run_malloc || handler == run_free || handler == run_refusal)
        return run_unrepeatable;
    return handler == run_printf ? run_silently : handler == run_assertion ? run_trap : handler;
}

// --- Running

void replay_check_deadline(Replay *replay)
{
    const CpuRun *run = replay->run;
    double share_begun = (double)MIN(run->next_block, run->block_count) / (double)run->block_count;
    double spent = seconds_on(CLOCK_THREAD_CPUTIME_ID) - replay->started;
    // The first blocks predict the rest badly. Even part of a reordered launch is of use.
    double share = replay->plan.purpose == REPLAY_REORDERS ? 1 : MAX(share_begun, 0.1);
    if (spent > replay->plan.seconds * share)
        give_up(replay, VERDICT_TOO_LONG);
}

// A replay must not use so much memory that the program is killed.
static bool has_room_for_replays(const CpuRun *run)
{
    enum { REPLAYS_AT_ONCE = 3 }; // a proof's pair, and its baseline
    uint64_t bytes = 0;
    FOR_EACH (page, run->workers->pages)
        bytes += sizeof(Page) + ((*page)->writer ? PAGE_SIZE : 0);
    return bytes < MIB || REPLAYS_AT_ONCE * bytes <
                              machine_room_for_process(channel_tally()->settings.memory_limit);
}

Verdict replay_obstacle(const CpuRun *original)
{
    if (original->has_unsaved_pages)
        return VERDICT_TOO_LARGE;
    // Others may have changed memory while it waited. If it has deadlocked, a replay shows whether
    // that matters.
    if ((original->advances > 1 && !original->has_deadlocked) || original->freed)
        return VERDICT_UNREPEATABLE;
    return has_room_for_replays(original) ? VERDICT_NONE : VERDICT_NO_MEMORY;
}

Replay *replay_new(CpuRun *original, ReplayPlan plan)
{
    Replay *replay = NEW(Replay);
    *replay = (Replay){
        .plan = plan,
        .original = original,
        .launch = *(plan.launch ?: original->launch),
        .all_written.prefix = UINT64_MAX,
    };
    replay->launch.is_unchecked = true;
    FOR_EACH (page, original->workers->pages)
        if ((*page)->writer)
            hmput(replay->inputs, page_address(*page), *page);
    const Kernel *kernel = plan.kernel ?: original->kernel;
    FOR_EACH (op, kernel->accesses)
        arrput(replay->roles, plan.purpose == REPLAY_PROVES   ? roles_of(*op, original->candidates)
                              : plan.purpose == REPLAY_AUDITS ? (AccessRoles){0}
                                                              : roles_in_flags(*op, plan));
    for (ptrdiff_t i = 0; plan.purpose == REPLAY_PROVES && i < arrlen(original->candidates); i++)
        replay->observed[i].kept = NEW_ARRAY(Reads, dim3_volume(original->launch->block));

    replay->run = run_new(&replay->launch, kernel);
    uint32_t cluster = launch_cluster_blocks(&replay->launch), lead = plan.first_block % cluster;
    replay->run->block_count = plan.blocks ? (lead + plan.blocks + cluster - 1) / cluster * cluster
                                           : original->block_count;
    replay->run->replay = replay;
    replay->run->schedule = schedule_new(replay->run, plan.order, plan.seed);
    replay->run->schedule->lowest_block = plan.first_block - lead;
    return replay;
}

static void run_once(void *argument, uint32_t helper UNUSED)
{
    Replay *replay = argument;
    if (replay->has_run)
        return;
    replay->started = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    worker_work(replay->run->workers);
    if (replay->run->state == LAUNCH_STUCK)
        deadlock_report_stuck(replay->run);
    replay->has_run = true;
    replay->has_ended = replay->run->state == LAUNCH_FINISHED;
    replay->has_aborted = replay->run->state == LAUNCH_TRAPPED;
    replay->seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID) - replay->started;
}

void replay_run(Replay *replay)
{
    schedule_take_over(replay->run);
    run_once(replay, 0);
    schedule_hand_back(replay->run);
}

void replay_run_both(Replay *one, Replay *other)
{
    schedule_take_over(one->run);
    bool wants_help = one->original->has_had_helpers;
    if (wants_help)
        helpers_start(1, run_once, other);
    run_once(one, 0);
    if (wants_help)
        helpers_finish();
    if (!one->obstacle)
        run_once(other, 0);
    schedule_hand_back(one->run);
}

void replay_free(Replay *replay)
{
    if (!replay)
        return;
    run_delete(replay->run);
    for (size_t i = 0; i < MOST_CANDIDATES; i++)
        free(replay->observed[i].kept);
    arrfree(replay->roles);
    hmfree(replay->pages);
    hmfree(replay->inputs);
    free(replay);
}
