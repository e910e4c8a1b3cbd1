// The search is greedy, on a few blocks: it takes the step that leaves the fewest faults, until
// none is left. It then drops each change that is not needed, and tries what remains on more blocks
// and in other orders. Grid barriers come last, since they cost the user another launch.
#include "cpu/repair/repair.h"

#include "cpu/check/evidence.h"
#include "cpu/repair/candidates.h"
#include "cpu/repair/trial.h"
#include "finding/channel.h"

#include <math.h>

// CPU time limits.
#define SECONDS_FOR_LAUNCH 3.0
#define SECONDS_FOR_PROCESS 12.0
#define SECONDS_FOR_ANY_TRIAL 0.2
#define TIMES_THE_BASELINE 20

enum {
    MOST_SUSPECTS = 64,
    EFFORT_VERIFIED = 2000000, // about a second's worth, in all orders
    MOST_ROUNDS = 24,
    BONUS_FOR_REMOVAL = 100,
};

static double seconds_left = SECONDS_FOR_PROCESS;

void repair_later(CpuRun *run, Suspect suspect)
{
    pthread_mutex_lock(&run->lock);
    if (arrlen(run->suspects) < MOST_SUSPECTS)
        arrput(run->suspects, suspect);
    pthread_mutex_unlock(&run->lock);
}

typedef uint64_t SuspectSet; // a bit for each

typedef struct {
    const Amendment **changes; // stb_ds array
    SuspectSet *serves;        // stb_ds array, with a set for each change
    SuspectSet repaired;
    bool has_absences; // as in Repair
} Remedy;

typedef struct {
    TrialRig rig;
    Proposer proposer;
    const Suspect *suspects;
    Sample sample;
    Fault *baseline;  // stb_ds array: what the unchanged kernel gives
    SuspectSet shown; // by the baseline
    uint64_t baseline_absences;
    bool has_stalled;    // the baseline did not end, so a trial that does not end proves nothing
    bool has_deadlocked; // as the launch did
    double deadline;
    uint32_t trials, kinds, helpful;

    Remedy remedy, best;
    Fault *faults; // stb_ds array: what `remedy` leaves
    uint64_t absences;
} Search;

static bool has_time(const Search *search)
{
    return seconds_on(CLOCK_THREAD_CPUTIME_ID) < search->deadline && !channel_tally()->interrupted;
}

// --- Judging a trial

static const Fault *find_fault(const Fault *faults, const Fault *wanted)
{
    FOR_EACH (fault, faults)
        if (fault_is_same(fault, wanted))
            return fault;
    return NULL;
}

// Not a fault that the launch has for other reasons, nor a race that has been shown not to matter.
static bool matters(const Search *search, const Fault *fault)
{
    if (fault->kind == FAULT_UNWRITTEN)
        return !find_fault(search->baseline, fault);
    if (fault->kind == FAULT_OTHER)
        return !channel_knows(fault->sites[0]);
    FOR_EACH (suspect, search->suspects)
        if (fault_is_same(&suspect->fault, fault))
            return suspect->fault.kind != FAULT_BENIGN;
    return fault->kind != FAULT_BENIGN;
}

// Keeps the faults that matter. While a race is left, an early read is only its effect.
static Trial sift(const Search *search, Trial trial)
{
    bool has_race = false;
    FOR_EACH (fault, trial.faults)
        has_race |= fault->kind == FAULT_RACE || fault->kind == FAULT_IN_FLIGHT;
    for (ptrdiff_t i = arrlen(trial.faults); i-- > 0;)
        if (!matters(search, &trial.faults[i]) ||
            (has_race && trial.faults[i].kind == FAULT_UNWRITTEN))
            arrdel(trial.faults, i);
    return trial;
}

// Lower is better. How often the faults occur decides between equals.
static double score(const Fault *faults)
{
    static const double weights[] = {
        [FAULT_BENIGN] = 3,       [FAULT_UNFENCED] = 1, [FAULT_RACE] = 3,
        [FAULT_IN_FLIGHT] = 8,    [FAULT_ABSENCE] = 20, [FAULT_DIVERGENCE] = 200,
        [FAULT_UNWRITTEN] = 1000, [FAULT_OTHER] = 1000,
    };
    double weight = 0, count = 1;
    FOR_EACH (fault, faults) {
        weight += weights[fault->kind];
        count += (double)fault->count;
    }
    return weight + log2(count) / 64;
}

// The suspects that still have a fault at one of their instructions. A new kind of fault spoils
// all.
static SuspectSet still_faulty(const Search *search, Trial trial)
{
    SuspectSet faulty = trial.has_ended ? 0 : ~0ULL;
    FOR_EACH (fault, trial.faults) {
        if (fault->kind >= FAULT_ABSENCE && !find_fault(search->baseline, fault))
            return ~0ULL;
        bool is_new = !find_fault(search->baseline, fault);
        FOR_EACH (suspect, search->suspects)
            if (fault_is_at(fault, suspect->fault.sites[0]) ||
                fault_is_at(fault, suspect->fault.sites[1]) ||
                (is_new && suspect->fault.kind == FAULT_DIVERGENCE))
                faulty |= 1ULL << (suspect - search->suspects);
    }
    return faulty;
}

static Trial try_changes(Search *search, const Amendment **changes)
{
    search->trials++;
    FOR_EACH (amendment, changes)
        search->kinds |= 1U << (*amendment)->change.kind;
    return sift(search, trial_run(&search->rig, changes, search->sample));
}

// --- Searching

// Two changes to one instruction cannot both be made, and a second like insertion is of no use.
static bool clashes(const Amendment *one, const Amendment *other)
{
    bool alters = one->change.kind <= CHANGE_NO_BARRIER || one->change.kind == CHANGE_SPLIT;
    if (one->change.kind == CHANGE_MOVE && other->change.kind == CHANGE_MOVE)
        return true;
    if (alters || other->applications->subject)
        return one->applications->subject == other->applications->subject;
    return one->site == other->site && one->change.placement == other->change.placement &&
           one->change.kind == other->change.kind && one->change.reach == other->change.reach &&
           one->change.agent == other->change.agent;
}

// False if the step has nothing to add.
static bool add_step(Search *search, Step step)
{
    ptrdiff_t before = arrlen(search->remedy.changes);
    FOR_EACH (amendment, step) {
        bool is_new = true;
        FOR_EACH (taken, search->remedy.changes)
            is_new &= !clashes(*amendment, *taken);
        if (is_new)
            arrput(search->remedy.changes, *amendment);
    }
    return arrlen(search->remedy.changes) > before;
}

// Lower is better. A step that removes the fault in question beats any that does not. An atomic
// beats barriers around an update, and a barrier that all threads reach beats one that some do not.
// Splitting an `if` comes last, since the branch may be that of an early return.
static double rate(const Search *search, Step step, const Trial *trial, const Fault *fault,
                   uint64_t absences)
{
    bool is_update = (*step)->change.kind == CHANGE_ATOMIC && !search->proposer.has_waits;
    double bonus = find_fault(trial->faults, fault) ? 0 : BONUS_FOR_REMOVAL * (1 + is_update);
    double penalty = (*step)->change.if_line ? 0.75 : trial->absences > absences ? 0.5 : 0;
    return score(trial->faults) + penalty - bonus;
}

// Takes the best of the steps that might remove a fault. False if none brings progress.
static bool improve(Search *search, Fault fault)
{
    const double progress = 0.15 / 64; // a tenth fewer occurrences
    Step *steps = candidates_for(&search->proposer, &fault), best = NULL;
    size_t before = arrlenu(search->remedy.changes);
    double limit = score(search->faults) - progress, lowest = INFINITY;
    uint64_t absences = search->absences;
    for (Step *step = steps; step < steps + arrlen(steps) && lowest > -BONUS_FOR_REMOVAL; step++) {
        if (has_time(search) && add_step(search, *step)) {
            Trial trial = try_changes(search, search->remedy.changes);
            double rating = rate(search, *step, &trial, &fault, absences);
            // An atomic may uncover more races than it removes.
            bool is_progress = score(trial.faults) < limit || rating < -BONUS_FOR_REMOVAL;
            if (trial.has_ended && is_progress && rating < lowest - progress) {
                Fault *worse = search->faults;
                search->faults = trial.faults;
                search->absences = trial.absences;
                trial.faults = worse;
                lowest = rating;
                best = *step;
            }
            arrfree(trial.faults);
        }
        arrsetlen(search->remedy.changes, before);
    }
    add_step(search, best);
    steps_free(steps);
    return arrlenu(search->remedy.changes) > before;
}

// Threads that branch on a racing value diverge, and the launch then reports only the race.
static bool follows_from_race(const Search *search, const Fault *fault)
{
    bool follows = fault->kind == FAULT_DIVERGENCE || fault->kind == FAULT_ABSENCE;
    FOR_EACH (suspect, search->suspects)
        follows &= suspect->fault.kind < FAULT_ABSENCE;
    return follows;
}

// A statement's race with itself comes first, since barriers around it would only hide its others.
// A race on a flag comes before even that, since the flag is meant to order the rest.
static int urgency(Search *search, const Fault *fault)
{
    if (follows_from_race(search, fault))
        return -1;
    return 4 * (int)fault->kind + 2 * is_on_plain_flag(&search->proposer, fault) +
           (fault->sites[0] == fault->sites[1]);
}

static bool is_made_atomic(const Search *search, uint32_t load)
{
    FOR_EACH (amendment, search->remedy.changes)
        FOR_EACH (update, (*amendment)->applications)
            if ((*amendment)->change.kind == CHANGE_ATOMIC && update->first == load)
                return true;
    return false;
}

// In out[count] = x; count += 1; a barrier before the atomic would give every thread one index.
static bool reads_before_update(const Search *search, const Fault *fault)
{
    const Ir *ir = search->proposer.outline.ir;
    FOR_EACH (amendment, search->remedy.changes) {
        const Application *update = (*amendment)->applications;
        if ((*amendment)->change.kind != CHANGE_ATOMIC)
            continue;
        uint64_t store = site_key(ir->code[update->subject].site);
        for (uint32_t at = 0; fault_is_at(fault, store) && at < update->first; at++)
            if (ir->code[at].effect == EFFECT_LOAD && site_key(ir->code[at].site) != store &&
                fault_is_at(fault, site_key(ir->code[at].site)) &&
                ir->code[at].access.roots & ir->code[update->subject].access.roots &&
                !is_made_atomic(search, at))
                return true;
    }
    return false;
}

static void descend(Search *search)
{
    Fault *stubborn = NULL;
    for (int round = 0; round < MOST_ROUNDS && has_time(search); round++) {
        const Fault *worst = NULL;
        FOR_EACH (fault, search->faults)
            if (!find_fault(stubborn, fault) &&
                (!worst || urgency(search, fault) > urgency(search, worst)))
                worst = fault;
        if (!worst)
            break;
        Fault fault = *worst;
        if (reads_before_update(search, &fault) || !improve(search, fault))
            arrput(stubborn, fault);
    }
    arrfree(stubborn);
}

// Whether some other place for a signal gives a race. If none does, nothing shows what the signal
// would stand for, and it may well be another launch's to give.
static bool can_come_too_early(Search *search, Step *steps, const Amendment *signal)
{
    bool can = false;
    FOR_EACH (step, steps) {
        const CodeChange *other = &(**step)->change;
        if (can || **step == signal || other->kind != CHANGE_SIGNAL ||
            other->other_line != signal->change.other_line || !has_time(search))
            continue;
        Trial trial = try_changes(search, *step);
        FOR_EACH (fault, trial.faults)
            can |= fault->kind == FAULT_RACE;
        arrfree(trial.faults);
    }
    return can;
}

// Takes the first step that lets the launch end with no fault.
static bool end_deadlock(Search *search)
{
    Step *steps = candidates_for(&search->proposer, &(Fault){.kind = FAULT_DEADLOCK});
    FOR_EACH (step, steps) {
        if (arrlen(search->remedy.changes) || !has_time(search))
            break;
        Trial trial = try_changes(search, *step);
        if (trial.has_ended && !arrlen(trial.faults) &&
            ((**step)->change.kind != CHANGE_SIGNAL || can_come_too_early(search, steps, **step))) {
            add_step(search, *step);
            arrfree(search->faults);
        }
        arrfree(trial.faults);
    }
    steps_free(steps);
    return arrlen(search->remedy.changes);
}

// Drops the changes that no repaired suspect needs, and notes whom each of the others serves.
static void prune(Search *search)
{
    arrsetlen(search->remedy.serves, arrlenu(search->remedy.changes));
    bool is_whole = !arrlen(search->faults);
    for (ptrdiff_t i = arrlen(search->remedy.changes); i-- > 0;) {
        const Amendment *amendment = search->remedy.changes[i];
        arrdel(search->remedy.changes, i);
        Trial trial = sift(search, trial_run(&search->rig, search->remedy.changes, search->sample));
        search->remedy.serves[i] = still_faulty(search, trial) & search->remedy.repaired;
        // Some races show only once those before them are gone.
        if (is_whole && arrlen(trial.faults))
            search->remedy.serves[i] |=
                search->remedy.serves[i] ? ~search->shown : search->remedy.repaired;
        arrfree(trial.faults);
        if (search->remedy.serves[i])
            arrins(search->remedy.changes, i, amendment);
        else
            arrdel(search->remedy.serves, i);
    }
}

// --- Samples

static bool blocks_cooperate(const Search *search)
{
    return search->proposer.has_waits || search->rig.original->kernel->reads_flags;
}

// The first and the last blocks, or all of them.
static void verify(Search *search)
{
    const CpuRun *run = search->rig.original;
    uint64_t blocks = run->block_count, effort = MAX(run->workers->effort / blocks, 1);
    uint64_t count = MIN(MAX(EFFORT_VERIFIED / effort / 2, 1), blocks);
    Sample samples[] = {search->sample, {0, count, false}, {blocks - count, count, false}};
    size_t used = COUNT_OF(samples);
    if (blocks_cooperate(search) || 2 * count >= blocks) {
        samples[1].count = blocks;
        used = search->sample.count == blocks ? 1 : 2;
    }
    search->rig.seconds = MAX(search->rig.seconds, SECONDS_FOR_LAUNCH);
    for (size_t i = 0; i < used && search->remedy.repaired; i++) {
        Trial trial =
            sift(search, trial_run_in_all_orders(&search->rig, search->remedy.changes, samples[i]));
        search->remedy.repaired &= ~still_faulty(search, trial);
        arrfree(trial.faults);
    }
}

static Sample sample_around_suspects(const Search *search)
{
    const CpuRun *run = search->rig.original;
    uint64_t first = UINT64_MAX, last = 0;
    FOR_EACH (suspect, run->suspects) {
        first = MIN(first, MIN(suspect->blocks[0], suspect->blocks[1]));
        last = MAX(last, MAX(suspect->blocks[0], suspect->blocks[1]));
    }
    // A second block or cluster shows whether a race within the first is one between them too.
    last = MAX(last, MIN(first + launch_cluster_blocks(run->launch), run->block_count - 1));
    return blocks_cooperate(search) ? (Sample){0, run->block_count, false}
                                    : (Sample){first, last - first + 1, false};
}

// A kernel that is written for any grid must stay right when its one block becomes two.
static bool may_be_halved(const CpuRun *run)
{
    uint64_t specials = 0;
    FOR_EACH (input, run->kernel->inputs)
        specials |= input->kind == INPUT_SPECIAL ? 1ULL << input->value : 0;
    return run->block_count == 1 && run->launch->block.x % 2 == 0 && !run->kernel->shared &&
           !run->kernel->has_warp_syncs && !run->launch->cluster.x &&
           specials >> SPECIAL_BLOCK_X & specials >> SPECIAL_THREADS_X & 1;
}

// False if the sample is of no use. Else returns with the unchanged kernel's faults.
static bool begin(Search *search, Sample sample)
{
    arrfree(search->baseline);
    search->sample = sample;
    search->rig.seconds = SECONDS_FOR_LAUNCH / 2;
    Trial trial = trial_run(&search->rig, NULL, sample);
    search->baseline = trial.faults;
    search->baseline_absences = trial.absences;
    search->rig.seconds =
        SECONDS_FOR_ANY_TRIAL + (trial.has_ended ? TIMES_THE_BASELINE * trial.seconds : 0);
    search->has_stalled = !trial.has_ended;
    search->has_deadlocked = trial.has_deadlocked && search->rig.original->has_deadlocked;
    bool crosses_blocks = false, has_others = false;
    FOR_EACH (fault, trial.faults) {
        crosses_blocks |= fault->reach == REACH_GRID && matters(search, fault);
        has_others |= fault->kind == FAULT_OTHER && matters(search, fault);
    }
    if (sample.is_halved)
        return trial.has_ended && crosses_blocks && !has_others;
    // A race may keep it from ending, in some orders.
    return trial.has_ended || trial.faults || search->has_deadlocked;
}

static void remedy_free(Remedy *remedy)
{
    arrfree(remedy->changes);
    arrfree(remedy->serves);
}

static void seek(Search *search)
{
    arrfree(search->faults);
    search->absences = search->baseline_absences;
    FOR_EACH (fault, search->baseline)
        if (matters(search, fault))
            arrput(search->faults, *fault);
    SuspectSet faulty = search->shown =
        still_faulty(search, (Trial){search->faults, .has_ended = true});
    descend(search);
    if (search->has_deadlocked && !arrlen(search->remedy.changes) && end_deadlock(search))
        faulty = ~0ULL;
    FOR_EACH (amendment, search->remedy.changes)
        search->helpful |= 1U << (*amendment)->change.kind;
    // A suspect that does not show in the sample may follow from the others.
    faulty = arrlen(search->faults) || !faulty ? faulty : ~0ULL;
    search->remedy.repaired =
        faulty & ~still_faulty(search, (Trial){search->faults, .has_ended = true});
    if (search->remedy.repaired) {
        search->remedy.has_absences = search->absences > search->baseline_absences;
        prune(search);
        double seconds = search->rig.seconds;
        verify(search);
        search->rig.seconds = seconds;
    }
    Remedy worse = search->remedy;
    if (__builtin_popcountll(worse.repaired) > __builtin_popcountll(search->best.repaired)) {
        worse = search->best;
        search->best = search->remedy;
    }
    remedy_free(&worse);
    search->remedy = (Remedy){0};
}

// --- The result

static void send_result(const Search *search, const Suspect *suspect, bool is_cut_short)
{
    SuspectSet bit = 1ULL << (suspect - search->suspects);
    Finding *finding = finding_new(CAUSE_GLOBAL_RACE);
    Repair *repair = &finding->repair;
    *repair = (Repair){is_cut_short ? TRIAL_CUT_SHORT : TRIAL_FAILED, search->trials, search->kinds,
                       search->helpful, .with_more_blocks = search->sample.is_halved};
    uint32_t count = 0;
    for (ptrdiff_t i = 0; search->best.repaired & bit && i < arrlen(search->best.changes); i++)
        if (search->best.serves[i] & bit && count++ < MOST_CHANGES) {
            repair->has_absences = search->best.has_absences;
            repair->changes[finding->place_count] = search->best.changes[i]->change;
            finding_add_site(finding, ROLE_CHANGE, search->best.changes[i]->site);
        }
    if (count)
        repair->result = count <= MOST_CHANGES ? TRIAL_WORKED : TRIAL_CUT_SHORT;
    evidence_send(search->rig.original, suspect->key, finding);
}

static bool wants_grid_barrier(const Search *search)
{
    FOR_EACH (fault, search->baseline)
        FOR_EACH (suspect, search->suspects)
            if (!search->proposer.has_protocol && fault->reach == REACH_GRID &&
                fault_is_same(fault, &suspect->fault) && suspect->fault.kind != FAULT_BENIGN &&
                !(search->best.repaired >> (suspect - search->suspects) & 1))
                return true;
    return false;
}

// The races of a launch that did not end have had no proof. They may be why it did not.
static void suspect_deadlock(CpuRun *run)
{
    FOR_EACH (candidate, run->candidates)
        repair_later(run, candidate->suspect);
    uint64_t key = run->deadlock_key;
    uint32_t block = run->suspects ? run->suspects->blocks[0] : run->deadlocked_block;
    if (key)
        repair_later(run, (Suspect){key, {FAULT_DEADLOCK, {key, key}, .count = 1}, {block, block}});
}

void repair_suspects(CpuRun *run)
{
    if (run->has_deadlocked)
        suspect_deadlock(run);
    bool is_needed = false;
    FOR_EACH (suspect, run->suspects)
        is_needed |= suspect->fault.kind != FAULT_BENIGN;
    if (!is_needed || run->launch->is_unchecked || seconds_left <= 0 || replay_obstacle(run))
        return;
    double started = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    Ir *ir = ir_build(run->launch->program, run->launch->kernel);
    Search search = {
        .rig.original = run,
        .proposer = proposer_for(ir, run->kernel),
        .suspects = run->suspects,
        .deadline = started + MIN(SECONDS_FOR_LAUNCH, seconds_left),
    };
    bool has_begun = search.proposer.outline.lines &&
                     ((may_be_halved(run) && begin(&search, (Sample){0, 2, true})) ||
                      begin(&search, sample_around_suspects(&search)));
    if (has_begun)
        seek(&search);
    if (has_begun && wants_grid_barrier(&search) && has_time(&search)) {
        search.proposer.allows_grid_barriers = true;
        seek(&search);
    }
    // An update that does not commute shows only once the other races are gone.
    if (search.helpful >> CHANGE_ATOMIC & 1 && !search.best.repaired && has_time(&search)) {
        search.proposer.allows_updates = false;
        seek(&search);
    }
    bool is_cut_short = !has_time(&search) || search.has_stalled;
    FOR_EACH (suspect, run->suspects)
        if (search.trials && suspect->fault.kind != FAULT_BENIGN &&
            (search.shown | search.best.repaired) >> (suspect - run->suspects) & 1)
            send_result(&search, suspect, is_cut_short);

    arrfree(search.baseline);
    arrfree(search.faults);
    remedy_free(&search.best);
    proposer_release(&search.proposer);
    trial_rig_release(&search.rig);
    ir_free(ir);
    seconds_left -= seconds_on(CLOCK_THREAD_CPUTIME_ID) - started;
}
