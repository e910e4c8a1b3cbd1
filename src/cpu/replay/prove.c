// The first replay that finishes is the baseline for the others. Results can also differ for valid
// reasons, such as the order of atomics, so a difference is attributed to a race only if that
// race's own loads, or the bytes that its stores race on, differ too. Outside the race's own array,
// nothing is compared that the order of atomics can change.
#include "cpu/replay/prove.h"

#include "cpu/replay/audit.h"
#include "finding/channel.h"

static const ThreadOrder orders[][2] = {{ORDER_FORWARDS, ORDER_IN_STEP},
                                        {ORDER_BACKWARDS, ORDER_SHUFFLED},
                                        {ORDER_SHUFFLED, ORDER_SHUFFLED}};

enum { ALWAYS_RETRIED = 8 }; // launches; after that, at each power of two

// CPU time limits. Further orders are tried only while a launch's replays have been quick.
#define SECONDS_FOR_REPLAY 8.0
#define SECONDS_STILL_QUICK 1.0
#define SECONDS_FOR_PROCESS 40.0
#define SECONDS_FOR_EFFORT 2e-5 // some thousands of times what an operation takes
#define SECONDS_FOR_RETRIES 2.0

static double seconds_left = SECONDS_FOR_PROCESS, seconds_retried;

void prove_later(CpuRun *run, RaceCandidate candidate)
{
    pthread_mutex_lock(&run->lock);
    if (arrlen(run->candidates) < MOST_CANDIDATES)
        arrput(run->candidates, candidate);
    pthread_mutex_unlock(&run->lock);
}

// --- Results

typedef struct {
    Replay *replays[2];
    const RaceCandidate *candidate;
    uint64_t count;      // of the values that differ
    bool is_in_range;    // some lie in candidate_range()
    const Page *page;    // of the best difference to show
    uint32_t byte, rank; // likewise; lower is better
} Comparison;

static void note_difference(Comparison *comparison, const Page *page, uint32_t byte)
{
    const RaceCandidate *candidate = comparison->candidate;
    uint64_t offset = page->window.start + byte;
    bool is_in_region = page->window.region.allocation == candidate->region.allocation;
    ByteRange range = candidate_range(candidate);
    comparison->is_in_range |= is_in_region && offset >= range.start && offset < range.end;

    uint32_t rank = !is_in_region ? 2 : offset - candidate->offset >= candidate->size;
    const Page *best = comparison->page;
    if (!best || rank < comparison->rank ||
        (rank == comparison->rank && page_compare(page, best) < 0)) {
        comparison->page = page;
        comparison->byte = byte;
        comparison->rank = rank;
    }
    comparison->count++;
}

static const uint8_t *result_in(Replay *replay, const Page *page)
{
    return replay_result(replay, page->window.region.allocation, page->window.start);
}

static uint32_t value_size(const Op *op)
{
    return MIN(op->access.element.bytes ?: op->access.size, PROOF_BYTES);
}

static bool is_comparable(const Comparison *comparison, const Page *page)
{
    bool are_results_free = comparison->replays[0]->original->uses_atomic_results;
    if (comparison->candidate->cause == CAUSE_VOLATILE_PEEK)
        return !are_results_free;
    return page->window.region.allocation == comparison->candidate->region.allocation ||
           (!are_results_free && !page->has_float_atomics);
}

// A peek (a volatile read that no loop waits on) may validly change the totals of atomic counters.
static bool is_counter(const Comparison *comparison, const Page *page, uint32_t byte)
{
    for (int i = 0; i < 2 && comparison->candidate->cause == CAUSE_VOLATILE_PEEK; i++) {
        const Page *own = hmget(comparison->replays[i]->pages, page_address(page));
        if (own && byte >= own->atomics_start && byte < own->atomics_end)
            return true;
    }
    return false;
}

static bool has_float_atomics(const CpuRun *run)
{
    FOR_EACH (op, run->kernel->accesses)
        if ((*op)->kind == OP_ATOMIC && (*op)->access.element.is_float)
            return true;
    return false;
}

static void compare_page(Comparison *comparison, const Page *page)
{
    if (!is_comparable(comparison, page))
        return;
    const uint8_t *one = result_in(comparison->replays[0], page),
                  *other = result_in(comparison->replays[1], page);
    uint32_t size = page->window.size, step = value_size(page->writer);
    if (memcmp(one, other, size) == 0)
        return;
    bool may_round = step >= 4 && has_float_atomics(comparison->replays[0]->original);
    for (uint32_t byte = 0; byte < size; byte++)
        if (one[byte] != other[byte] && !is_counter(comparison, page, byte)) {
            uint32_t start = byte / step * step;
            if (!may_round || start + step > size ||
                !differ_by_rounding(one + start, other + start, step))
                note_difference(comparison, page, byte);
            byte = start + step - 1;
        }
}

static bool order_of_atomics_matters(const CpuRun *run)
{
    return has_float_atomics(run) || run->uses_atomic_results;
}

static Comparison compare_results(Replay *first, Replay *second, const RaceCandidate *candidate)
{
    Comparison comparison = {{first, second}, candidate, .page = NULL};
    FOR_EACH (page, first->run->workers->pages)
        if ((*page)->writer)
            compare_page(&comparison, *page);
    FOR_EACH (page, second->run->workers->pages) {
        const Page *twin = hmget(first->pages, page_address(*page));
        if ((*page)->writer && !(twin && twin->writer))
            compare_page(&comparison, *page);
    }
    return comparison;
}

// --- Proofs

static Finding *new_proof(const RaceCandidate *candidate, Verdict verdict)
{
    Finding *finding = finding_new(candidate->cause);
    finding->proof.verdict = verdict;
    return finding;
}

static void describe_value(Finding *finding, const CpuRun *run, const Op *op, uint32_t block,
                           uint32_t thread)
{
    evidence_add_thread(finding, evidence_role(op), run, op, block, thread);
    finding->proof.size = (uint8_t)value_size(op);
    finding->proof.is_float = op->access.element.is_float;
}

static Finding *proof_of_result(const Comparison *comparison)
{
    const Page *page = comparison->page;
    Finding *finding = new_proof(comparison->candidate, VERDICT_OTHER_RESULT);
    describe_value(finding, comparison->replays[0]->original, page->writer, 0, 0);
    region_describe(&page->window.region, (int64_t)(page->window.start + comparison->byte),
                    finding);
    uint32_t start = comparison->byte / PROOF_BYTES * PROOF_BYTES;
    for (int i = 0; i < 2; i++)
        memcpy(finding->proof.bytes[i], result_in(comparison->replays[i], page) + start,
               MIN(page->window.size - start, PROOF_BYTES));
    finding->proof.is_mixed = page->has_mixed_types;
    finding->proof.differences = comparison->count;
    return finding;
}

static Finding *proof_of_read(const CpuRun *run, const RaceCandidate *candidate, uint32_t thread,
                              const Read reads[2])
{
    Finding *finding = new_proof(candidate, VERDICT_OTHER_READ);
    describe_value(finding, run, reads->op, candidate->reading_block, thread);
    uint64_t offset = reads->address - candidate->start;
    uint32_t byte = (uint32_t)__builtin_ctzll(reads[0].value ^ reads[1].value) / 8;
    region_describe(&candidate->region, (int64_t)(offset + byte), finding);
    for (int i = 0; i < 2; i++) {
        uint64_t bits = reads[i].value << 8 * (offset % PROOF_BYTES);
        memcpy(finding->proof.bytes[i], &bits, PROOF_BYTES);
    }
    return finding;
}

static Finding *compare_reads(const Replay *first, const Replay *second, size_t index)
{
    const CpuRun *run = first->original;
    bool may_round = has_float_atomics(run);
    for (uint32_t thread = 0; thread < dim3_volume(run->launch->block); thread++) {
        const Reads *one = &first->observed[index].kept[thread],
                    *other = &second->observed[index].kept[thread];
        for (uint32_t i = 0; i < MIN(one->count, other->count); i++)
            if (one->at[i].address == other->at[i].address &&
                one->at[i].value != other->at[i].value &&
                !(may_round && differ_by_rounding(&one->at[i].value, &other->at[i].value,
                                                  value_size(one->at[i].op))))
                return proof_of_read(run, &run->candidates[index], thread,
                                     (Read[]){one->at[i], other->at[i]});
    }
    return NULL;
}

// NULL if the two orders show no effect of this race. `first` must have finished.
static Finding *compare(Replay *first, Replay *second, size_t index)
{
    const RaceCandidate *candidate = &first->original->candidates[index];
    bool reads_differ = first->observed[index].hash != second->observed[index].hash;
    if (candidate->accesses[0]->kind == OP_ATOMIC && candidate->accesses[1]->kind == OP_ATOMIC)
        return NULL; // a race of too narrow a scope, which has no effect on the CPU
    if (second->has_aborted)
        return candidate->cause == CAUSE_SAME_VALUE ? NULL : new_proof(candidate, VERDICT_ABORTS);
    if (!reads_differ && !candidate_only_writes(candidate))
        return NULL;
    Comparison results = compare_results(first, second, candidate);
    if (results.count && (reads_differ || results.is_in_range))
        return proof_of_result(&results);
    return candidate->is_hand_over ? NULL : compare_reads(first, second, index);
}

// --- The replays of one launch

typedef struct {
    CpuRun *run;
    Replay *measure; // the baseline: the first to finish or, until one does, to abort
    uint32_t orders_tried;
    Verdict obstacle;
    double seconds;
    Finding *proofs[MOST_CANDIDATES];
} ProofSearch;

static Verdict verdict_of(const Finding *proof)
{
    return proof ? proof->proof.verdict : VERDICT_NO_DIFFERENCE;
}

static void keep_better_proofs(ProofSearch *search, Replay *first, Replay *second)
{
    for (size_t i = 0; i < arrlenu(search->run->candidates); i++) {
        Finding **best = &search->proofs[i];
        Finding *proof =
            verdict_of(*best) > VERDICT_OTHER_RESULT ? compare(first, second, i) : NULL;
        if (verdict_of(proof) >= verdict_of(*best)) {
            free(proof);
            continue;
        }
        proof->proof.orders[0] = first->plan.order;
        proof->proof.orders[1] = second->plan.order;
        free(*best);
        *best = proof;
    }
}

static void weigh(ProofSearch *search, Replay *replay)
{
    search->obstacle = search->obstacle ?: replay->obstacle;
    search->seconds += replay->seconds;
    if (replay->has_ended || replay->has_aborted) {
        search->orders_tried++;
        Replay *other = search->measure;
        if (!other || (replay->has_ended && !other->has_ended)) {
            search->measure = replay;
            replay = other;
        }
        if (replay && search->measure->has_ended)
            keep_better_proofs(search, search->measure, replay);
    }
    replay_free(replay);
}

static bool is_worth_going_on(const ProofSearch *search)
{
    bool is_open = false;
    for (ptrdiff_t i = 0; i < arrlen(search->run->candidates); i++)
        is_open |= verdict_of(search->proofs[i]) > VERDICT_ABORTS;
    return is_open && !search->obstacle && search->seconds < SECONDS_STILL_QUICK &&
           !channel_tally()->interrupted;
}

static void try_orders(ProofSearch *search)
{
    // A race can leave threads waiting forever, so a short launch gets short replays.
    double for_its_size =
        SECONDS_STILL_QUICK / 4 + SECONDS_FOR_EFFORT * (double)search->run->workers->effort;
    double seconds = MIN(MIN(SECONDS_FOR_REPLAY, for_its_size), seconds_left / 2);
    for (size_t i = 0; i < COUNT_OF(orders) && is_worth_going_on(search); i++) {
        Replay *one = replay_new(search->run, (ReplayPlan){REPLAY_PROVES, orders[i][0], 2 * i,
                                                           .seconds = seconds}),
               *other = replay_new(search->run, (ReplayPlan){REPLAY_PROVES, orders[i][1], 2 * i + 1,
                                                             .seconds = seconds});
        replay_run_both(one, other);
        weigh(search, one);
        weigh(search, other);
    }
    seconds_left -= search->seconds;
    replay_free(search->measure);
}

// --- A race's final cause

static const Op *load_of(const RaceCandidate *candidate)
{
    return candidate_only_writes(candidate)
               ? NULL
               : candidate->accesses[candidate->accesses[0]->kind != OP_LOAD];
}

// Whether a race that would be a warning, or nothing, has been shown to matter.
static bool is_shown_to_matter(const CpuRun *run, const RaceCandidate *candidate, Verdict verdict)
{
    bool changes_result = verdict <= VERDICT_ABORTS;
    switch (candidate->cause) {
    case CAUSE_VOLATILE_PEEK:
        return changes_result || (verdict == VERDICT_OTHER_READ && run->uses_atomic_results &&
                                  load_of(candidate)->access.is_bound);
    case CAUSE_SAME_VALUE:
        return changes_result && !run->uses_atomic_results;
    case CAUSE_VOLATILE_FOR_SYNC:
        // With no polling loop in the kernel, nothing can order the two accesses. That decides it
        // where some or all of the results cannot be compared.
        return changes_result ||
               (!run->kernel->polls &&
                (verdict == VERDICT_OTHER_READ
                     ? order_of_atomics_matters(run) || run->kernel->traits.prints
                     : verdict > VERDICT_NO_DIFFERENCE && !candidate->is_between_lanes));
    default:
        return false;
    }
}

typedef struct {
    const Op *key;
    Cause value;
} Audited;

static Cause outcome_of(CpuRun *run, RaceCandidate candidate, Verdict verdict, Audited **audited)
{
    Cause cause =
        is_shown_to_matter(run, &candidate, verdict) ? candidate.as_error : candidate.cause;
    const Op *load = load_of(&candidate);
    bool can_audit = verdict > VERDICT_ABORTS && verdict <= VERDICT_TOO_LONG;
    if (cause != candidate.as_error || !load || !can_audit)
        return cause;
    if (hmgeti(*audited, load) < 0) {
        Cause softened = audit_load(run, load, &seconds_left);
        hmput(*audited, load, softened);
    }
    return hmget(*audited, load) == CAUSE_COUNT ? cause : hmget(*audited, load);
}

// --- Retrying races that are not errors so far

// One launch's inputs may hide an effect that a later launch shows.
void prove_choose_retries(CpuRun *run)
{
    OpenRace *races = run->kernel->history->open_races;
    for (ptrdiff_t i = 0; i < hmlen(races) && seconds_retried < SECONDS_FOR_RETRIES; i++)
        if (++races[i].value < ALWAYS_RETRIED || __builtin_popcount(races[i].value) == 1)
            arrput(run->retried, races[i].key);
}

bool prove_claim_retry(CpuRun *run, uint64_t key)
{
    FOR_EACH (retried, run->retried)
        if (*retried == key && atomic_exchange(retried, 0))
            return true;
    return false;
}

static void keep_open(const CpuRun *run, const RaceCandidate *candidate, Cause outcome)
{
    KernelHistory *history = run->kernel->history;
    if (outcome == candidate->as_error || outcome == CAUSE_READER_LACKS_FENCE)
        (void)hmdel(history->open_races, candidate->key);
    else if (hmgeti(history->open_races, candidate->key) < 0)
        hmput(history->open_races, candidate->key, 0);
}

// --- One launch

void prove_candidates(CpuRun *run)
{
    double seconds_before = seconds_left;
    ProofSearch search = {run, .obstacle = replay_obstacle(run)};
    try_orders(&search);

    Verdict otherwise = search.orders_tried > 1 ? VERDICT_NO_DIFFERENCE : search.obstacle;
    Audited *audited = NULL;
    for (ptrdiff_t i = 0; i < arrlen(run->candidates); i++) { // an audit may add some
        RaceCandidate candidate = run->candidates[i];
        Finding *proof = search.proofs[i];
        if (!proof && !otherwise) { // in other orders, the race may keep the launch from ending
            repair_later(run, candidate.suspect);
            continue;
        }
        proof = proof ?: new_proof(&candidate, otherwise);
        proof->proof.orders_tried = search.orders_tried;
        Cause outcome = outcome_of(run, candidate, proof->proof.verdict, &audited);
        if (outcome == CAUSE_DROPPED_LOAD || outcome == CAUSE_SHUFFLED_LOAD)
            proof->proof.verdict = VERDICT_UNUSED;
        proof->proof.outcome = outcome;
        keep_open(run, &candidate, outcome);
        Suspect suspect = candidate.suspect;
        suspect.fault.kind = outcome == candidate.as_error         ? FAULT_RACE
                             : outcome == CAUSE_READER_LACKS_FENCE ? FAULT_UNFENCED
                                                                   : FAULT_BENIGN;
        repair_later(run, suspect);
        evidence_send(run, candidate.key, proof);
    }
    hmfree(audited);
    seconds_retried += run->retried ? seconds_before - seconds_left : 0;
}
