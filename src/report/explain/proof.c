// A proof holds raw bytes. Their type comes from the source, or else from the kernel's access.
#include "report/explain/proof.h"

#include "report/infer/array.h"
#include "report/phrase.h"

#include <float.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

// --- Values

typedef enum { SIGNED, UNSIGNED, REAL, BRAIN_FLOAT, BITS } Notation;

typedef struct {
    Notation notation;
    uint32_t size;
} ValueType;

static ValueType type_of(const Array *array, const Proof *proof)
{
    // The first match wins.
    static const struct {
        const char *pattern;
        Notation notation;
    } scalars[] = {
        {"*\\*", BITS},
        {"*bfloat16", BRAIN_FLOAT},
        {"@(float?(16|32|64)|double|?(__)half)", REAL},
        {"@(*unsigned*|uint?(+([0-9])?(_t))|size_t|bool*)", UNSIGNED},
        {"@(?(* )@(char|short|int|long)|int+([0-9])?(_t))", SIGNED},
    };
    for (size_t i = 0; array->type && i < COUNT_OF(scalars); i++)
        if (fnmatch(scalars[i].pattern, array->type, FNM_EXTMATCH) == 0 &&
            array->element_size - 1 < PROOF_BYTES)
            return (ValueType){scalars[i].notation, (uint32_t)array->element_size};
    bool is_real =
        proof->is_float || fnmatch("@(float|double)[234]", array->type ?: "", FNM_EXTMATCH) == 0;
    return (ValueType){proof->is_mixed ? BITS : is_real ? REAL : SIGNED, MAX(proof->size, 1)};
}

// With the fewest digits that read back as the same value.
static const char *real_text(double value, bool is_single)
{
    if (fabs(value) < 1e15 && value == (double)(int64_t)value)
        return phrase("%.0f", value);
    for (int digits = 1;; digits++) {
        const char *text = phrase("%.*g", digits, value);
        if (digits == DBL_DECIMAL_DIG ||
            (is_single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            return text;
    }
}

static double half_value(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                                 : ldexp(fraction + (exponent ? 1024 : 0), MAX(exponent, 1) - 25);
    return bits >> 15 ? -size : size;
}

static const char *value_text(const uint8_t *bytes, ValueType type)
{
    union {
        uint64_t bits;
        double real;
        float single;
    } value = {0};
    memcpy(&value, bytes, type.size);
    uint32_t spare = 64 - 8 * type.size;
    switch (type.notation) {
    case SIGNED:
        return phrase("%" PRId64, (int64_t)(value.bits << spare) >> spare);
    case UNSIGNED:
        return phrase("%" PRIu64, value.bits);
    case BRAIN_FLOAT:
        value.bits <<= 16;
        return real_text(value.single, true);
    case REAL:
        return type.size == sizeof(double)  ? real_text(value.real, false)
               : type.size == sizeof(float) ? real_text(value.single, true)
                                            : real_text(half_value((uint16_t)value.bits), true);
    default:
        return phrase("0x%0*" PRIx64, 2 * (int)type.size, value.bits);
    }
}

typedef struct {
    const char *name, *values[2];
} Difference;

static Difference difference_in(const Incident *incident)
{
    const Proof *proof = &incident->record->proof;
    Array array = array_at(incident, incident->subject);
    ValueType type = type_of(&array, proof);
    int64_t offset = incident->record->memory.offset / type.size * type.size;
    uint32_t start = MIN((uint32_t)offset % PROOF_BYTES, PROOF_BYTES - type.size);
    Difference difference = {
        array_element(&array, offset),
        {value_text(proof->bytes[0] + start, type), value_text(proof->bytes[1] + start, type)}};
    if (!array.element_size && !array.is_scalar && type.size > 1)
        difference.name = phrase("the value at %s", difference.name);
    if (array.element_size > type.size)
        difference.name = phrase("the member at byte %" PRIu64 " of %s",
                                 (offset - array.start) % array.element_size, difference.name);
    return difference;
}

// --- Sentences

const char *proof_order_name(ThreadOrder order)
{
    static const char *const names[] = {
        [ORDER_FORWARDS] = "from first to last",
        [ORDER_IN_STEP] = "side by side",
        [ORDER_BACKWARDS] = "from last to first",
        [ORDER_SHUFFLED] = "shuffled",
    };
    return names[order];
}

static const char *orders_text(const Proof *proof)
{
    return phrase("The launch was replayed with its threads %s, and then %s.",
                  proof_order_name(proof->orders[0]), proof_order_name(proof->orders[1]));
}

static const char *other_result(const Incident *incident)
{
    const Proof *proof = &incident->record->proof;
    Difference difference = difference_in(incident);
    return phrase("%s ends as %s in one order and %s in another%s. %s", difference.name,
                  difference.values[0], difference.values[1],
                  proof->differences > 1
                      ? phrase("; %" PRIu64 " values differ in all", proof->differences)
                      : "",
                  orders_text(proof));
}

static const char *other_read(const Incident *incident)
{
    const LaunchFacts *launch = &incident->record->launch;
    const Place *reader = incident->subject->place;
    Difference difference = difference_in(incident);
    return phrase("thread %s of block %s reads %s as %s in one order and %s in another. %s",
                  phrase_coordinates(reader->thread, launch->block),
                  phrase_coordinates(reader->block, launch->grid), difference.name,
                  difference.values[0], difference.values[1],
                  orders_text(&incident->record->proof));
}

static const char *no_difference(const Finding *record)
{
    const char *caution =
        record->cause == CAUSE_SAME_VALUE
            ? ""
            : " That does not make it safe: a GPU has more orders, and may show writes late.";
    return phrase(
        "none. The launch was replayed in %u orders, and the race changed nothing in any.%s",
        record->proof.orders_tried, caution);
}

static const char *text_of(const Finding *record)
{
    Incident incident = incident_resolve(record, 1);
    switch (record->proof.verdict) {
    case VERDICT_OTHER_RESULT:
        return other_result(&incident);
    case VERDICT_ABORTS:
        return phrase("the kernel runs to its end in one order and aborts in another. %s",
                      orders_text(&record->proof));
    case VERDICT_UNUSED:
        return NULL;
    case VERDICT_OTHER_READ:
        return other_read(&incident);
    case VERDICT_NO_DIFFERENCE:
        return no_difference(record);
    case VERDICT_TOO_LONG:
        return "not sought, as replays in other orders would take too long. Try a smaller input.";
    case VERDICT_TOO_LARGE:
        return phrase(
            "not sought, as the launch writes over more than the %d MiB that are saved for "
            "a replay. Try a smaller input.",
            PROOF_MAX_SAVED >> 20);
    case VERDICT_NO_MEMORY:
        return "not sought, as too little memory is free for replays. Try a smaller input.";
    default:
        return "not sought, as a launch that uses the device's heap, or waits for other work, "
               "cannot be replayed.";
    }
}

static bool is_proof_of(const Finding *proof, const Finding *race)
{
    return proof->proof.verdict && proof->counter == race->counter &&
           cause_is_provable(race->cause);
}

Cause proof_outcome(const Finding *record, Finding **records)
{
    const Finding *worst = NULL;
    FOR_EACH (proof, records)
        if (is_proof_of(*proof, record) &&
            (!worst || cause_severity((*proof)->proof.outcome) == SEVERITY_ERROR))
            worst = *proof;
    return worst ? worst->proof.outcome : record->cause;
}

static const Finding *better_proof(const Finding *best, const Incident *race, Finding **records)
{
    FOR_EACH (record, records) {
        Verdict verdict = (*record)->proof.verdict;
        if (is_proof_of(*record, race->record) && (*record)->proof.outcome == race->record->cause &&
            (!best || verdict < best->proof.verdict))
            best = *record;
    }
    return best;
}

const char *proof_text(const Incident *mistake, Finding **records)
{
    const Finding *best = better_proof(NULL, mistake, records);
    FOR_EACH (other, mistake->merged)
        best = better_proof(best, other, records);
    if (!best || !text_of(best))
        return NULL;
    bool is_same_launch = best->process == mistake->record->process &&
                          best->launch.number == mistake->record->launch.number;
    return is_same_launch ? text_of(best)
                          : phrase("%s That was another launch with this race.", text_of(best));
}
