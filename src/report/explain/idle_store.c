// An array that the host fetches, though the store that would fill it never ran. The profile has
// the comparisons that kept the threads away, and the values that those saw.
#include "report/explain/indices.h"

#include <float.h>

// The shortest text that gives the number back.
static const char *number_text(double value, uint8_t float_bytes)
{
    if (!float_bytes)
        return phrase("%.0f", value);
    for (int digits = 6;; digits++) {
        const char *text = phrase("%.*g", digits, value);
        double read = strtod(text, NULL);
        if (digits == DBL_DECIMAL_DIG ||
            (float_bytes == sizeof(float) ? (float)read : read) == value)
            return text;
    }
}

static bool is_fixed(const Comparand *side)
{
    return side->lowest == side->highest;
}

static const char *side_text(const Draft *draft, const Obstacle *obstacle, const Comparand *side)
{
    if (side->lowest > side->highest)
        return "NaN";
    const char *lowest = number_text(side->lowest, obstacle->float_bytes);
    if (!is_fixed(side))
        return phrase("values from %s to %s", lowest,
                      number_text(side->highest, obstacle->float_bytes));
    if (side->parameter == NO_PARAMETER)
        return lowest;
    // A Python kernel's arrays take several parameters each, so its positions name nothing.
    Declaration declared = {0};
    if (!dialect_has_python_kernels(draft->dialect))
        declared = declaration_of_parameter(draft->incident->kernel, (uint32_t)side->parameter);
    bool is_named = declared.name && declaration_type_size(declared.type);
    return phrase("%s (%s)", lowest,
                  is_named ? phrase("the argument %s", declared.name) : "an argument");
}

static const char *relation_text(uint8_t relations)
{
    static const char *const texts[] = {
        [RELATION_LESS] = "always less",
        [RELATION_EQUAL] = "always equal",
        [RELATION_GREATER] = "always greater",
        [RELATION_LESS | RELATION_EQUAL] = "never greater",
        [RELATION_GREATER | RELATION_EQUAL] = "never less",
        [RELATION_LESS | RELATION_GREATER] = "never equal",
    };
    if (relations & RELATION_UNORDERED)
        return "unordered, as a NaN is with any number";
    return relations < COUNT_OF(texts) && texts[relations] ? texts[relations]
                                                           : "to the same effect";
}

static const char *comparison_text(const Draft *draft, const Obstacle *obstacle)
{
    return phrase("compares %s with %s: %s", side_text(draft, obstacle, &obstacle->sides[0]),
                  side_text(draft, obstacle, &obstacle->sides[1]),
                  relation_text(obstacle->relations));
}

// An optimizer may leave a test without a line, or with that of its neighbour.
static bool has_line(const Obstacle *obstacle, const Spot *place)
{
    Span line = source_line_tokens(place->at);
    return !obstacle->has_no_line &&
           (span_is_empty(line) ||
            span_find(line, "if elif while for switch ? < > <= >= == != ! not && || ("));
}

static const char *where_is(const Draft *draft, const Obstacle *obstacle, const Spot *place)
{
    return has_line(obstacle, place) ? draft_where(draft, place) : "that the compiler has moved";
}

static const char *describe_obstacles(Draft *draft, const Profile *profile, const Spot *places)
{
    const char *text = "";
    for (uint32_t i = 0; i < profile->obstacle_count; i++) {
        const Obstacle *obstacle = &profile->obstacles[i];
        const char *where = where_is(draft, obstacle, &places[i]),
                   *what = comparison_text(draft, obstacle);
        if (has_line(obstacle, &places[i]))
            draft_label(draft, &places[i], "this %s", what);
        if (i == 0)
            text = phrase(" A condition %s kept every thread away. It %s.", where, what);
        else if (obstacle->is_indirect)
            text = phrase("%s That follows from a test %s. It %s.", text, where, what);
        else
            text = phrase("%s So did the one %s, which %s.", text, where, what);
    }
    return text;
}

// The side that should perhaps have varied: an argument, or else the first. An integer that is
// compared with varying ones is an ordinary bound.
static const Comparand *suspect_of(const Obstacle *obstacle)
{
    bool are_fixed = is_fixed(&obstacle->sides[0]) && is_fixed(&obstacle->sides[1]);
    for (const Comparand *side = obstacle->sides; side < obstacle->sides + 2; side++)
        if (side->parameter != NO_PARAMETER && (are_fixed || obstacle->float_bytes))
            return side;
    return are_fixed ? obstacle->sides : NULL;
}

static void advise(Draft *draft, const Profile *profile, const Spot *places)
{
    for (uint32_t i = profile->obstacle_count; i-- > 0;) {
        const Obstacle *obstacle = &profile->obstacles[i];
        const Comparand *suspect = suspect_of(obstacle);
        if (!suspect)
            continue;
        draft_fix(
            draft,
            "the value %s never changes. If it is meant to, in a loop or from thread to thread, "
            "add the step that updates it. Otherwise check what both sides of the test are set to.",
            side_text(draft, obstacle, suspect));
        return;
    }
    draft_fix(draft, "check the condition %s, and where the values that it compares come from.",
              where_is(draft, profile->obstacles, places));
}

bool diagnose_idle_store(Draft *draft)
{
    const Spot *store = incident_spot(draft->incident, ROLE_IDLE_STORE);
    if (!store)
        return false;
    uint32_t on_its_line = 0; // an unrolled loop repeats a store
    FOR_EACH (spot, draft->incident->spots) {
        if (spot->role != ROLE_IDLE_STORE)
            continue;
        draft_label(draft, spot, "no thread reached this store");
        on_its_line += point_compare(spot->at, store->at) == 0;
    }
    const Incident *replay = draft->incident->profile;
    const Profile *profile = replay ? &replay->record->profile : &(Profile){0};
    const Spot *places = replay ? replay->spots + 1 : NULL;
    draft_why(draft, "%s store to this array, %s, never ran.%s",
              draft->facts->gaps.stores == on_its_line ? "the only" : "a",
              draft_where(draft, store), describe_obstacles(draft, profile, places));
    if (!profile->obstacle_count) {
        draft_fix(draft, "check the conditions and loops that lead to it, and the arguments that "
                         "they depend on.");
        return true;
    }
    draft_note(draft, "the values are from a replay of %s, on memory as it was at this fetch",
               profile->is_complete && !profile->is_sampled ? "the launch"
                                                            : "some of the launch's blocks");
    advise(draft, profile, places);
    return true;
}
