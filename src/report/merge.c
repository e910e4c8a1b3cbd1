// Checks send a record for each pair of instructions, in each process, so one mistake arrives as
// many. Two rules reduce them: is_same_mistake() and follows_from().
#include "report/merge.h"

#include "finding/exemption.h"
#include "report/infer/array.h"
#include "report/infer/update.h"
#include "report/notes.h"

static bool is_race_error(const Incident *incident)
{
    return incident->kind == KIND_GLOBAL_RACE || incident->kind == KIND_SHARED_RACE;
}

static bool is_race_warning(const Incident *incident)
{
    Cause cause = incident->record->cause;
    return cause_is_provable(cause) && cause_severity(cause) == SEVERITY_WARNING;
}

// All the lines of a library's kernel are shown at its launch, yet they are not one line.
static Point line_of(const Spot *spot)
{
    return spot->in_library && spot->inside && !point_is_python(spot->at) ? *spot->inside
                                                                          : spot->at;
}

static bool same_line(const Spot *a, const Spot *b)
{
    return a && b && point_compare(line_of(a), line_of(b)) == 0;
}

static bool share_a_line(const Incident *a, const Incident *b)
{
    return same_line(a->subject, b->subject) || same_line(a->subject, b->partner) ||
           same_line(a->partner, b->subject) || same_line(a->partner, b->partner);
}

static bool same_text(const Incident *a, Text in_a, const Incident *b, Text in_b)
{
    return strcmp(finding_string(a->record, in_a), finding_string(b->record, in_b)) == 0;
}

// By address, which tells apart two calls on one line, and the callers of one helper.
static bool same_stack(const Spot *a, const Spot *b)
{
    const Place *first = a->place, *second = b->place;
    bool same = first->frame_count == second->frame_count;
    for (uint32_t i = 0; same && i < first->frame_count; i++)
        same = first->frames[i].address == second->frames[i].address;
    return same && spot_has_same_calls(a, b);
}

static bool same_array(const Incident *a, const Incident *b)
{
    const MemoryFacts *first = &a->record->memory, *second = &b->record->memory;
    if (first->kind != second->kind || first->kind == MEMORY_NONE)
        return false;
    if (first->kind == MEMORY_LOCAL && !same_text(a, first->variable, b, second->variable))
        return false;
    if (first->kind == MEMORY_DYNAMIC_SHARED)
        return point_compare(a->kernel, b->kernel) == 0;
    if (first->name || !a->allocation || !b->allocation)
        return strcmp(array_symbol(a->record), array_symbol(b->record)) == 0;
    return same_stack(a->allocation, b->allocation);
}

// With no lines, only the array tells one mistake in a function from another.
static bool meet_in_source(const Incident *a, const Incident *b)
{
    return share_a_line(a, b) && (a->subject->at.file || same_array(a, b));
}

static bool same_pointer(const Incident *a, const Incident *b)
{
    int32_t parameter = a->subject->place->parameter;
    return parameter != NO_PARAMETER && parameter == b->subject->place->parameter &&
           point_compare(a->kernel, b->kernel) == 0;
}

static bool same_type_given(const Incident *a, const Incident *b)
{
    const TypeFacts *first = &a->record->facts.types, *second = &b->record->facts.types;
    return same_text(a, first->given, b, second->given) && first->arguments == second->arguments;
}

static int64_t extent_passed(const Incident *incident)
{
    typeof(incident->record->facts.subscript) subscript = incident->record->facts.subscript;
    return subscript.axes[subscript.axis].extent;
}

// A subscript of a local array, or of part of a shared one, does not know its memory. Its name
// tells it from the other arrays on its line, and the access that follows it is the same mistake.
static bool is_same_subscript(const Incident *a, const Incident *b)
{
    if (a->record->cause == b->record->cause)
        return (same_array(a, b) && extent_passed(a) == extent_passed(b)) ||
               (a->record->detail && same_text(a, a->record->detail, b, b->record->detail) &&
                point_compare(a->kernel, b->kernel) == 0);
    bool lacks_memory = !a->record->memory.kind || !b->record->memory.kind;
    return same_array(a, b) || (lacks_memory && same_line(a->subject, b->subject));
}

static bool is_same_mistake(const Incident *a, const Incident *b)
{
    if (a->kind != b->kind || cause_severity(a->record->cause) != cause_severity(b->record->cause))
        return false;
    if (a->record->cause == CAUSE_INDEX_WRAPS || b->record->cause == CAUSE_INDEX_WRAPS)
        return a->record->cause == b->record->cause && is_same_subscript(a, b);
    if (a->record->cause == CAUSE_INDEX_OUTSIDE || b->record->cause == CAUSE_INDEX_OUTSIDE)
        return is_same_subscript(a, b);
    bool same_cause = a->record->cause == b->record->cause;
    bool same_place = same_cause && same_line(a->subject, b->subject);
    switch (a->kind) {
    case KIND_GLOBAL_RACE:
    case KIND_SHARED_RACE:
    case KIND_SAME_VALUE_RACE:
    case KIND_FRAGILE_SYNC:
    case KIND_STREAM_RACE:
        return meet_in_source(a, b);
    case KIND_OUT_OF_BOUNDS:
    case KIND_USE_AFTER_FREE:
    case KIND_MISALIGNED_ACCESS:
        return same_array(a, b) ||
               (same_place && spot_has_same_calls(a->allocation, b->allocation)) ||
               (same_place && a->record->memory.kind == MEMORY_NONE);
    case KIND_UNINITIALIZED_READ:
        return same_place || (same_array(a, b) && a->record->memory.kind != MEMORY_LOCAL);
    case KIND_INVALID_POINTER:
        return same_place || (same_cause && (same_pointer(a, b) || same_array(a, b)));
    case KIND_UNINITIALIZED_COPY:
    case KIND_LEAK:
        return same_cause && same_array(a, b);
    case KIND_TYPE_MISMATCH:
        return same_place && same_text(a, a->record->detail, b, b->record->detail) &&
               (a->record->cause == CAUSE_PRINTF_MISMATCH || same_type_given(a, b));
    case KIND_INTEGER_OVERFLOW:
        return same_line(a->subject, b->subject);
    case KIND_SHORT_GRID:
        return same_line(a->launch, b->launch);
    case KIND_KERNEL_ABORT:
    case KIND_NOTICE:
        return same_place && same_text(a, a->record->detail, b, b->record->detail);
    default:
        return same_place;
    }
}

static bool in_same_barrier_interval(const Incident *race, const Incident *divergence)
{
    const Finding *a = race->record, *b = divergence->record;
    const Dim3 *block = &divergence->subject->place->block;
    return a->process == b->process && a->launch.number == b->launch.number &&
           incident_apart(race) != APART_BLOCKS &&
           memcmp(&race->subject->place->block, block, sizeof *block) == 0 &&
           a->facts.race.barriers == b->facts.wait.barriers;
}

// Only the first block to diverge is recorded, and the first to race may be another. So the test
// for the block is relaxed to the kernel once the divergence has been seen more than once.
static bool follows_from_divergence(const Incident *race, const Incident *divergence)
{
    bool could_be_ordered =
        divergence->record->cause == CAUSE_DIFFERENT_BARRIERS
            ? race->record->facts.race.between & divergence->record->facts.wait.disagreeing
            : incident_apart(race) == APART_LANES;
    if (!could_be_ordered)
        return false;
    return in_same_barrier_interval(race, divergence) ||
           (divergence->count > 1 && incident_apart(race) != APART_BLOCKS &&
            point_compare(race->kernel, divergence->kernel) == 0 &&
            race->record->facts.race.barriers == divergence->record->facts.wait.barriers);
}

// Threads that race on a branch condition take different paths, so the race causes the divergence.
static bool misleads_threads(const Incident *race, const Incident *divergence)
{
    return is_race_error(race) &&
           race->record->facts.race.steered & divergence->record->facts.wait.inner &&
           point_compare(race->kernel, divergence->kernel) == 0 &&
           race->record->facts.race.barriers <= divergence->record->facts.wait.barriers;
}

// Threads past the end of a row land in the next one, and only the last row's leave the array.
static bool follows_from_long_rows(const Incident *race, const Incident *overrun)
{
    const LaunchFacts *launch = &overrun->record->launch;
    bool has_rows = overrun->record->cause == CAUSE_INDEX_OUTSIDE
                        ? overrun->record->facts.subscript.axis > 0
                        : launch->block.y > 1 || launch->grid.y > 1;
    return overrun->subject->role == ROLE_WRITE && has_rows &&
           overrun->record->cause != CAUSE_INDEX_WRAPS && same_array(race, overrun) &&
           share_a_line(race, overrun);
}

// Copies, fills and frees refuse the same bad pointer that a kernel was given.
static bool refuses_same_pointer(const Incident *refusal, const Incident *access)
{
    Cause cause = refusal->record->cause;
    const LaunchFacts *launch = &access->record->launch;
    uint32_t parameter = (uint32_t)access->subject->place->parameter;
    return (cause == CAUSE_NOT_DEVICE_MEMORY || cause == CAUSE_WRONG_DIRECTION ||
            cause == CAUSE_BAD_FREE) &&
           parameter < launch->argument_count &&
           launch->arguments[parameter].value == refusal->record->facts.refused.given;
}

static bool is_of_wrapped_value(const Incident *not_finite, const Incident *overflow)
{
    float wrapped = (float)(int32_t)overflow->record->facts.integers.exact;
    const double *operands = not_finite->record->facts.floats.operands;
    return point_compare(not_finite->kernel, overflow->kernel) == 0 &&
           (same_line(not_finite->subject, incident_spot(overflow, ROLE_USE)) ||
            (float)operands[0] == wrapped);
}

// Whether `other` is the same mistake, as seen by a check that knows more about it.
static bool is_said_better(const Incident *incident, const Incident *other)
{
    Cause cause = other->record->cause;
    if ((cause == CAUSE_FETCH_AFTER_WRITE || cause == CAUSE_STALE_LOAD) &&
        incident->record->cause == CAUSE_GLOBAL_RACE)
        return same_array(incident, other) &&
               share_a_line(incident, other); // no barrier would help
    if (incident->record->cause == CAUSE_NOT_FINITE)
        return cause == CAUSE_WRAPPED_NUMBER && is_of_wrapped_value(incident, other);
    if (incident->record->cause == CAUSE_READ_BEYOND_VIEW)
        return other->kind == KIND_OUT_OF_BOUNDS && cause != CAUSE_READ_BEYOND_VIEW &&
               point_compare(incident->kernel, other->kernel) == 0;
    if (incident->record->cause == CAUSE_PEER_NOT_STARTED) // one barrier repairs both
        return cause == CAUSE_SHARED_RACE && share_a_line(incident, other);
    if (incident->record->cause == CAUSE_FLAG_ACROSS_DEVICES)
        return cause == CAUSE_ATOMICS_ACROSS_DEVICES && share_a_line(incident, other);
    if (incident->record->cause == CAUSE_BAD_STRING)
        return cause == CAUSE_PRINTF_MISMATCH && same_line(incident->subject, other->subject);
    return is_race_warning(incident) && is_race_error(other) && meet_in_source(incident, other);
}

// Mostly, a read that raced ahead of its write found uninitialized memory.
static bool follows_from_race(const Incident *effect, const Incident *race)
{
    if (effect->record->cause == CAUSE_EXIT_IN_FLIGHT) // the same copy, not waited for
        return share_a_line(effect, race);
    if (effect->record->cause == CAUSE_PHASE_NEVER_ENDS) // the phases are out of step
        return race->kind == KIND_SHARED_RACE &&
               race->subject->place->agent == AGENT_BARRIER_COPY &&
               effect->record->process == race->record->process &&
               effect->record->launch.number == race->record->launch.number;
    if (effect->kind == KIND_UNINITIALIZED_READ)
        return same_array(effect, race) || meet_in_source(effect, race);
    const Spot *load = incident_spot(effect, ROLE_READ); // that read the uninitialized value
    return effect->kind == KIND_UNINITIALIZED_COPY &&
           (same_array(effect, race) || same_line(load, race->subject) ||
            same_line(load, race->partner));
}

static bool follows_from(const Incident *effect, const Incident *cause)
{
    bool is_race = is_race_error(effect) || is_race_warning(effect);
    if (cause->kind == KIND_BARRIER_DIVERGENCE)
        return exempt(EXEMPT_DIVERGENCE, is_race && follows_from_divergence(effect, cause) &&
                                             !misleads_threads(effect, cause));
    if (cause->kind == KIND_OUT_OF_BOUNDS)
        return exempt(EXEMPT_LONG_ROWS, is_race && follows_from_long_rows(effect, cause));
    if (cause->kind == KIND_INVALID_POINTER)
        return exempt(EXEMPT_BAD_POINTER, refuses_same_pointer(effect, cause));
    if (effect->kind == KIND_BARRIER_DIVERGENCE)
        return exempt(EXEMPT_MISLED, misleads_threads(cause, effect));
    return exempt(EXEMPT_RACE, (is_race_error(cause) || cause->kind == KIND_STREAM_RACE) &&
                                   follows_from_race(effect, cause));
}

bool merge_is_library_warning(const Incident *incident)
{
    Severity severity = cause_severity(incident->record->cause);
    bool is_inside = severity == SEVERITY_WARNING || severity == SEVERITY_REMARK;
    FOR_EACH (spot, incident->spots)
        if (spot == incident->subject || spot == incident->partner)
            is_inside &= spot->in_library || (spot->library && is_race_warning(incident));
    return is_inside;
}

// Wrong argument types cause bad accesses and uninitialized results, but not data races.
static bool follows_from_types(const Incident *incident)
{
    return notes_are_suspect(incident->record) && incident->kind != KIND_NOTICE &&
           incident->kind != KIND_SHARED_RACE && incident->kind != KIND_BARRIER_DIVERGENCE &&
           incident->kind != KIND_GLOBAL_RACE && incident->kind != KIND_STREAM_RACE;
}

// A cast to int of a wrapped result asks for its low 32 bits, as a phase or a random number does.
static bool is_cast_to_int(const Incident *incident)
{
    const Spot *use = incident_spot(incident, ROLE_USE);
    if (incident->record->cause != CAUSE_WRAPPED_NUMBER || !use)
        return false;
    Span used = source_line_tokens(use->at), made = source_line_tokens(incident->subject->at);
    for (const Token *type = used.begin; type < used.end; type++) {
        if (!token_is_any(type, "int int32_t int32 signed") || !token_is_any(type + 1, ") > ("))
            continue;
        const Token *operand = type + (token_is(type + 1, "(") ? 1 : 2);
        Span value =
            span_part(used, operand, token_is(operand, "(") ? token_closing(operand) : operand + 1);
        if (same_line(use, incident->subject) && span_find(value, "* +"))
            return true;
        for (const Token *name = made.begin; name < made.end; name++)
            if (token_is_any(name + 1, "= += *=") && span_find(value, name->text))
                return true;
    }
    return false;
}

// A shift that the source spells as one places bits, and may well reach the sign.
static bool is_written_as_shift(const Incident *incident)
{
    if (incident->kind != KIND_INTEGER_OVERFLOW || !incident->record->facts.integers.is_shift)
        return false;
    Span line = source_line_tokens(incident->subject->at);
    bool multiplies = false;
    for (const Token *token = line.begin; token < line.end; token++)
        multiplies |= token_is(token, "*=") ||
                      (token_is(token, "*") && !token_is_any(token - 1, "= ( , ; { } return"));
    return !multiplies || span_find(line, "<< <<=");
}

static bool is_worth_showing(const Incident *incident, const Incident *all)
{
    Cause cause = incident->record->cause;
    if (exempt(EXEMPT_WRONG_TYPES, follows_from_types(incident)) ||
        exempt(EXEMPT_HASH, is_cast_to_int(incident) || is_written_as_shift(incident)) ||
        exempt(EXEMPT_HARMLESS_PEEK, cause == CAUSE_VOLATILE_PEEK))
        return false;
    exempt(EXEMPT_DROPPED_LOAD, cause == CAUSE_DROPPED_LOAD);
    exempt(EXEMPT_SHUFFLED_LOAD, cause == CAUSE_SHUFFLED_LOAD);
    FOR_EACH (other, all)
        if (is_said_better(incident, other) || follows_from(incident, other))
            return false;
    return !exempt(EXEMPT_LIBRARY_WARNING, merge_is_library_warning(incident));
}

// A subscript has the indices as they were written. But the access knows more about the size of
// dynamic shared memory, and a library's own indices mean nothing to the user.
static bool has_better_indices(const Incident *incident)
{
    MemoryKind kind = incident->record->memory.kind;
    return incident->record->cause == CAUSE_INDEX_OUTSIDE
               ? kind != MEMORY_DYNAMIC_SHARED && !incident->subject->library
               : kind == MEMORY_DYNAMIC_SHARED || incident->subject->library;
}

// Lower for a record that says more about the mistake: a lost update, then the widest race, since
// its repair covers the narrower ones.
static uint64_t rank(const Incident *incident)
{
    bool lacks_indices = incident->dialect == DIALECT_NUMBA && !has_better_indices(incident);
    if (!is_race_error(incident) && !is_race_warning(incident))
        return 4 * (incident->record->launch.number - 1) + 2ULL * lacks_indices +
               (incident->subject->role != ROLE_WRITE);
    const MbarrierFacts *mbarrier = &incident->record->facts.race.mbarrier;
    bool has_read = incident_spot(incident, ROLE_READ) != NULL;
    if (incident->record->facts.race.handoff == HANDOFF_COPY_IN_FLIGHT || mbarrier->bytes_arrived ||
        mbarrier->has_missed_phase)
        return 0;
    if (incident->subject->place->agent)
        return 1 + !has_read;
    return 4 + (!update_in_race(incident).is_lost << 8 | incident_apart(incident) << 4 | !has_read);
}

// Of the two accesses, the one that stands first or last in the source.
static Point end_of(const Incident *incident, bool last)
{
    Point a = incident->subject->at, b = (incident->partner ?: incident->subject)->at;
    return (point_compare(a, b) > 0) == last ? a : b;
}

static int compare_places(const void *first, const void *second)
{
    const Incident *a = first, *b = second;
    int64_t from = llabs(a->record->memory.offset), to = llabs(b->record->memory.offset);
    return point_compare(end_of(a, false), end_of(b, false))
               ?: point_compare(end_of(a, true), end_of(b, true))
                      ?: (from > to) - (from < to);
}

// Picks the record that best describes a mistake, and attaches the others to it.
static Incident combine(Incident *records)
{
    qsort(records, arrlenu(records), sizeof *records, compare_places);
    ptrdiff_t best = 0;
    uint64_t count = 0, best_rank = UINT64_MAX;
    FOR_EACH (record, records) {
        count += record->count;
        uint64_t its_rank = rank(record);
        if (its_rank < best_rank) {
            best = record - records;
            best_rank = its_rank;
        }
    }
    Incident mistake = records[best];
    arrdel(records, best);
    mistake.count = count;
    mistake.merged = records;
    return mistake;
}

// Takes the first incident out of `pending`, and all that a chain of matches links to it.
static Incident *take_mistake(Incident **pending)
{
    Incident *records = NULL;
    arrput(records, (*pending)[0]);
    arrdel(*pending, 0);
    for (ptrdiff_t next = 0; next < arrlen(records); next++) {
        size_t kept = 0;
        FOR_EACH (candidate, *pending) {
            if (is_same_mistake(&records[next], candidate))
                arrput(records, *candidate);
            else
                (*pending)[kept++] = *candidate;
        }
        arrsetlen(*pending, kept);
    }
    return records;
}

Incident *merge_incidents(Incident *incidents)
{
    Incident *pending = NULL, *mistakes = NULL;
    FOR_EACH (incident, incidents)
        if (is_worth_showing(incident, incidents))
            arrput(pending, *incident);
    while (arrlen(pending) > 0)
        arrput(mistakes, combine(take_mistake(&pending)));
    arrfree(pending);
    arrfree(incidents);
    return mistakes;
}

// Lower for a race that is more apt to cause others.
static int depth_of_race(const Incident *race)
{
    return race->record->facts.race.is_plain_flag ? 0 : update_in_race(race).is_lost ? 1 : 2;
}

const Incident *merge_likely_cause(const Incident *race, const Incident *mistakes)
{
    const Incident *cause = race;
    FOR_EACH (other, mistakes)
        if (other != race && is_race_error(race) && is_race_error(other) &&
            other->record->process == race->record->process &&
            other->record->launch.number == race->record->launch.number &&
            depth_of_race(other) < depth_of_race(cause))
            cause = other;
    return cause == race ? NULL : cause;
}
