// Each launch that shows a new part of a mistake has trials of its own. Their changes add up.
#include "report/infer/trial.h"

#include "report/source/statement.h"
#include "report/source/tree.h"

static bool is_repair_of(const Finding *record, const Incident *incident)
{
    return record->repair.result && record->counter == incident->record->counter;
}

static const Finding *repair_record(const Incident *incident, Finding **records)
{
    const Finding *best = NULL;
    FOR_EACH (record, records)
        if (is_repair_of(*record, incident) &&
            (!best || (*record)->repair.result < best->repair.result))
            best = *record;
    return best;
}

static void add_change(Trials *trials, TriedChange new)
{
    FOR_EACH (known, trials->changes)
        if (point_compare(known->spot.at, new.spot.at) == 0 &&
            point_compare(known->waiter.at, new.waiter.at) == 0 &&
            known->change.kind == new.change.kind && known->change.agent == new.change.agent &&
            known->change.placement == new.change.placement) {
            known->change.reach = MAX(known->change.reach, new.change.reach);
            known->change.count = MIN(known->change.count, new.change.count);
            known->change.if_line = known->change.if_line ?: new.change.if_line;
            known->change.commits |= new.change.commits;
            known->change.ends_with_barrier |= new.change.ends_with_barrier;
            return;
        }
    arrput(trials->changes, new);
}

bool race_has_lines(const Incident *race, Point first, uint32_t last_line)
{
    bool does = false;
    FOR_EACH (spot, race->spots)
        does |= spot_is_access(spot) && point_shares_file(spot->at, first) &&
                spot->at.line >= first.line && spot->at.line <= last_line;
    FOR_EACH (other, race->merged)
        does |= race_has_lines(other, first, last_line);
    return does;
}

// The engine knows lines and not statements, so it may have put something inside a long one. That
// can go before the statement, unless the lines that it would pass have a race.
static bool leave_statement(const Incident *mistake, TriedChange *tried)
{
    CodeChange *change = &tried->change;
    const Statement *statement = tree_at(tried->spot.at);
    if (change->kind < CHANGE_BARRIER || change->kind == CHANGE_SPLIT ||
        change->kind >= CHANGE_MOVE || !statement || statement->kind > STATEMENT_JUMP ||
        change->other_line < statement->first_line || change->other_line > statement->last_line)
        return true;
    uint32_t last_passed = MIN(change->other_line, tried->spot.at.line);
    tried->spot.at.line = statement->first_line;
    change->placement = PLACED_BEFORE;
    return !race_has_lines(mistake, tried->spot.at, last_passed);
}

static void add_record(Trials *trials, const Finding *record)
{
    const Repair *repair = record ? &record->repair : &(Repair){.result = TRIAL_CUT_SHORT};
    trials->result = MAX(trials->result, repair->result);
    trials->count = MAX(trials->count, repair->trials);
    trials->kinds |= repair->kinds;
    trials->helpful |= repair->helpful;
    trials->has_absences |= repair->has_absences;
    trials->with_more_blocks |= repair->with_more_blocks;
    if (repair->result != TRIAL_WORKED)
        return;
    Incident incident = incident_resolve(record, 1);
    Spot waiter = *(incident_spot(&incident, ROLE_WAIT) ?: &(Spot){0});
    FOR_EACH (spot, incident.spots)
        if (spot->role == ROLE_CHANGE)
            add_change(trials,
                       (TriedChange){repair->changes[spot->place - record->places], *spot, waiter});
}

// A wait between streams must work each time that they race. Any other repair need be found once.
static void add_incident(Trials *trials, const Incident *incident, Finding **records)
{
    const Finding *best = repair_record(incident, records);
    if (!best || incident->record->cause != CAUSE_UNORDERED_STREAMS) {
        add_record(trials, best);
        return;
    }
    FOR_EACH (record, records)
        if (is_repair_of(*record, incident))
            add_record(trials, *record);
}

static int order_on_line(const TriedChange *tried)
{
    ChangePlace placement = tried->change.placement;
    return place_is_before(placement) ? 0 : placement == PLACED_AT ? 1 : 2;
}

// At one place, a barrier comes last, as it did in the trial.
static int compare_changes(const void *first, const void *second)
{
    const TriedChange *a = first, *b = second;
    return point_compare(a->spot.at, b->spot.at) ?: order_on_line(a) - order_on_line(b) ?: (int)b->change.kind - (int)a->change.kind;
}

const Trials *trials_of(const Incident *mistake, Finding **records, bool is_on_gpu)
{
    Trials *trials = NEW_WITH(Trials, .is_on_gpu = is_on_gpu);
    if (!repair_record(mistake, records))
        return trials;
    add_incident(trials, mistake, records);
    FOR_EACH (other, mistake->merged)
        add_incident(trials, other, records);
    FOR_EACH (tried, trials->changes)
        if (!leave_statement(mistake, tried))
            trials->result = TRIAL_CUT_SHORT;
    if (trials->result != TRIAL_WORKED)
        arrfree(trials->changes);
    else
        qsort(trials->changes, arrlenu(trials->changes), sizeof(TriedChange), compare_changes);
    return trials;
}

const TriedChange *trials_change(const Trials *trials, ChangeKind kind)
{
    FOR_EACH (tried, trials->changes)
        if (tried->change.kind == kind)
            return tried;
    return NULL;
}

const TriedChange *trials_flag_change(const Trials *trials)
{
    return trials_change(trials, CHANGE_TEST_AND_SET)
               ?: trials_change(trials, CHANGE_ATOMIC_READ)
                      ?: trials_change(trials, CHANGE_ATOMIC_WRITE);
}

bool trials_allow(const Trials *trials, ChangeKind kind)
{
    if (trials->result == TRIAL_WORKED)
        return trials_change(trials, kind);
    return trials->result != TRIAL_FAILED || !((trials->kinds & ~trials->helpful) >> kind & 1);
}

bool trials_need_grid_barrier(const Trials *trials)
{
    FOR_EACH (tried, trials->changes)
        if (tried->change.reach == REACH_GRID && tried->change.kind != CHANGE_FENCE)
            return true;
    return false;
}

bool race_is_across_rounds(const Incident *race)
{
    Point a = race->subject->at, b = race->partner->at;
    Point top = point_compare(a, b) < 0 ? a : b, bottom = point_compare(a, b) < 0 ? b : a;
    FOR_EACH (tried, race->trials->changes) {
        ChangePlace placement = tried->change.placement;
        uint32_t before = tried->spot.at.line + (placement == PLACED_AFTER);
        if (placement != PLACED_LOOP_END && before > top.line && before <= bottom.line)
            return false;
    }
    return race->record->facts.race.barriers && statement_barrier_between(top, bottom) &&
           trials_allow(race->trials, CHANGE_BARRIER);
}
