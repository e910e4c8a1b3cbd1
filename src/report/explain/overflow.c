// Sums and products of ints that wrap.
#include "report/edit/guard.h"
#include "report/explain/explain.h"
#include "report/sketch/sketch.h"

static const char *expression(const Draft *draft)
{
    typeof(draft->facts->integers) facts = draft->facts->integers;
    const char *two =
        phrase("%d %c %d", facts.operands[0], facts.multiplies ? '*' : '+', facts.operands[1]);
    return facts.multiplies && facts.adds ? phrase("%s + %d", two, facts.operands[2]) : two;
}

static const char *advice(const Draft *draft)
{
    if (dialect_has_python_kernels(draft->dialect))
        return "convert an operand to int64 first, so that the arithmetic has 64 bits.";
    return phrase("cast an operand to long long before the %s, not its result. Any variable that "
                  "holds the result must be a long long too.",
                  draft->facts->integers.multiplies ? "product" : "sum");
}

void explain_wrapped(Draft *draft)
{
    int64_t exact = draft->facts->integers.exact;
    const Spot *use = incident_spot(draft->incident, ROLE_USE);
    bool is_offset = draft->record->cause == CAUSE_WRAPPED_OFFSET;
    draft_message(draft, "%s overflows 32 bits: it is %" PRId64 ", but comes out as %d",
                  expression(draft), exact, (int32_t)exact);
    draft_label(draft, draft->subject, "it wraps in %s", draft_who(draft, draft->subject));
    if (is_offset)
        draft_label(draft, use, "so this misses %s, and reaches another element",
                    array_element(&draft->array, draft->record->memory.offset));
    else if (draft->facts->integers.is_divided)
        draft_label(draft, use, "and is divided, before it is widened or made a float");
    else
        draft_label(draft, use, "and is only then %s",
                    draft->facts->integers.becomes_float ? "made a float" : "widened to 64 bits");
    draft_why(draft, "arithmetic on 32-bit integers has 32 bits, whatever its result is assigned "
                     "or converted to. An int ends at 2147483647.");
    draft_fix(draft, "%s", advice(draft));
    sketch_bar(draft, "the true value", (uint64_t)llabs(exact), TONE_FAULT);
    sketch_bar(draft, "the largest int", INT32_MAX, TONE_GOOD);
    if (use && point_compare(use->at, draft->subject->at) == 0 && draft->facts->integers.multiplies)
        edit_widen_product(&draft->finding.edits, draft->subject->at);
}
