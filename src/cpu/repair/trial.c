// A kernel without races has one result, unless it has atomics. So results are compared only where
// a change has made an update atomic: that removes the race even if the updates do not commute. The
// same goes for a line that is moved into a lock.
#include "cpu/repair/trial.h"

enum { ALL_ORDERS = 4, MOST_FAULTS = 256, MOST_THREADS_AT_GRID_BARRIER = 1 << 18 };

bool trial_takes(CpuRun *run, Fault fault)
{
    Trial *trial = run->replay ? run->replay->plan.trial : NULL;
    if (!trial)
        return false;
    FOR_EACH (known, trial->faults)
        if (fault_is_same(known, &fault)) {
            known->kind = MAX(known->kind, fault.kind);
            known->reach = MAX(known->reach, fault.reach);
            known->lacks_proxy_fence |= fault.lacks_proxy_fence;
            known->pending |= fault.pending;
            known->warps |= fault.warps;
            known->count++;
            return true;
        }
    if (arrlen(trial->faults) < MOST_FAULTS)
        arrput(trial->faults, fault);
    else
        run_stop(run, LAUNCH_ABANDONED);
    return true;
}

// Such a barrier only makes the others wait for those threads' end, whatever order was meant.
void trial_note_absence(const Warp *warp, const Op *barrier, LaneMask lanes)
{
    CpuRun *run = warp->block->run;
    if (!lanes || !run->replay->plan.trial)
        return;
    run->replay->plan.trial->absences++;
    if (lanes & warp->judged)
        trial_takes(run, fault_between(FAULT_ABSENCE, barrier, barrier, REACH_BLOCK));
}

// --- Results

static bool pages_agree(Replay *one, Replay *other, const Page *page, uint32_t float_bytes)
{
    const Allocation *allocation = page->window.region.allocation;
    const uint8_t *a = replay_result(one, allocation, page->window.start),
                  *b = replay_result(other, allocation, page->window.start);
    uint32_t step = float_bytes ?: 1;
    for (uint32_t at = 0; at + step <= page->window.size; at += step)
        if (memcmp(a + at, b + at, step) != 0 &&
            !(float_bytes && differ_by_rounding(a + at, b + at, step)))
            return false;
    return true;
}

// The same for any order of the words that a replay has left in the pages that it wrote.
static uint64_t hash_of_words(Replay *replay)
{
    uint64_t hash = 0;
    FOR_EACH (page, replay->run->workers->pages) {
        const MemoryWindow *window = &(*page)->window;
        for (uint32_t at = 0, word; (*page)->writer && at + 4 <= window->size; at += 4) {
            memcpy(&word, window->data + at, sizeof word);
            hash += hash_mix(1, word);
        }
    }
    return hash;
}

static bool has_races(const Trial *trial)
{
    FOR_EACH (fault, trial->faults)
        if (fault->kind >= FAULT_RACE)
            return true;
    return false;
}

static bool results_agree(Replay *one, Replay *other, const Amendment **changes)
{
    bool has_update = false, has_move = false, draws_tickets = one->original->uses_atomic_results;
    bool commutes = true;
    uint32_t float_bytes = 0;
    FOR_EACH (amendment, changes) {
        const CodeChange *change = &(*amendment)->change;
        has_update |= change->kind == CHANGE_ATOMIC;
        commutes &= change->kind != CHANGE_ATOMIC || change->update.kind != UPDATE_OTHER ||
                    change->update.is_alike;
        has_move |= change->kind == CHANGE_MOVE;
        draws_tickets |=
            change->update.is_used &&
            (change->update.kind == UPDATE_ADD || change->update.kind >= UPDATE_EXCHANGE ||
             (change->update.kind == UPDATE_OTHER && change->update.is_alike));
        float_bytes = change->update.is_float ? change->update.bytes : float_bytes;
    }
    if (has_move && draws_tickets && hash_of_words(one) == hash_of_words(other))
        return true;
    FOR_EACH (page, one->run->workers->pages) {
        uint32_t rounded = (*page)->has_float_atomics ? (*page)->writer->access.size : float_bytes;
        // Tickets send values to other places in each order, as the slots of a hash table do.
        bool is_compared =
            has_move || (has_update && (!draws_tickets || (!commutes && (*page)->atomics_end)));
        if (is_compared && (*page)->writer &&
            !pages_agree(one, other, *page, rounded >= 4 ? MIN(rounded, 8) : 0))
            return false;
    }
    return true;
}

// --- Running

static bool has_grid_barrier(const Amendment **changes)
{
    FOR_EACH (amendment, changes)
        if ((*amendment)->change.reach == REACH_GRID && (*amendment)->change.kind != CHANGE_FENCE)
            return true;
    return false;
}

static Trial run_orders(TrialRig *rig, const Amendment **changes, Sample sample, size_t count)
{
    static const ThreadOrder orders[ALL_ORDERS] = {ORDER_FORWARDS, ORDER_BACKWARDS, ORDER_SHUFFLED,
                                                   ORDER_IN_STEP};
    Trial trial = {0};
    double started = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    Launch launch = *rig->original->launch;
    if (sample.is_halved) {
        launch.grid.x *= 2;
        launch.block.x /= 2;
    }
    if (has_grid_barrier(changes)) {
        rig->counter = rig->counter ?: allocation_new(MEMORY_DEVICE, 2 * sizeof(uint32_t), NULL);
        if (!rig->counter ||
            sample.count * dim3_volume(launch.block) > MOST_THREADS_AT_GRID_BARRIER)
            return trial;
        // Cooperative groups use the second word.
        launch.grid_workspace = launch.grid_workspace ?: rig->counter->address;
        launch.resident_blocks = MAX(launch.resident_blocks, sample.count);
    }
    Amendments amendments = {changes, arrlenu(changes), launch.grid_workspace, sample.count};
    Kernel *kernel = kernel_new(launch.program, launch.kernel, &amendments);

    Replay *first = NULL;
    uint64_t absences = 0;
    trial.has_ended = true;
    for (size_t i = 0; i < count && trial.has_ended; i++) {
        Replay *replay = replay_new(
            rig->original, (ReplayPlan){REPLAY_TRIES, orders[i], i, rig->seconds,
                                        .parts_lanes = orders[i] == ORDER_SHUFFLED, .trial = &trial,
                                        .launch = &launch, .kernel = kernel,
                                        .first_block = sample.first, .blocks = sample.count});
        replay_run(replay);
        trial.has_deadlocked = replay->run->has_deadlocked;
        absences = first ? absences : trial.absences;
        trial.has_ended = replay->has_ended &&
                          (!first || has_races(&trial) || results_agree(first, replay, changes));
        if (first)
            replay_free(replay);
        first = first ?: replay;
    }
    replay_free(first);
    kernel_free(kernel);
    trial.absences = absences;
    trial.seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID) - started;
    return trial;
}

Trial trial_run(TrialRig *rig, const Amendment **changes, Sample sample)
{
    bool has_update = false, has_flags = rig->original->kernel->reads_flags;
    FOR_EACH (amendment, changes) {
        ChangeKind kind = (*amendment)->change.kind;
        has_update |= kind == CHANGE_ATOMIC;
        has_flags |=
            kind == CHANGE_ATOMIC_READ || kind == CHANGE_TEST_AND_SET || kind == CHANGE_WAIT;
    }
    // Flags order threads in the order in which they come, so each order may show other races.
    return run_orders(rig, changes, sample, has_flags ? ALL_ORDERS : has_update ? 2 : 1);
}

Trial trial_run_in_all_orders(TrialRig *rig, const Amendment **changes, Sample sample)
{
    return run_orders(rig, changes, sample, ALL_ORDERS);
}

void trial_rig_release(TrialRig *rig)
{
    if (rig->counter)
        allocation_free(rig->counter);
}
