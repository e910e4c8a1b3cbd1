// NaNs and infinities, and sums that depend on the order of their terms.
#include "report/explain/explain.h"
#include "report/infer/host_buffer.h"

#include <math.h>

typedef typeof(((Facts *)NULL)->floats) FloatFacts;

static const char *number(double value)
{
    return isnan(value)   ? "NaN"
           : isinf(value) ? (value < 0 ? "-inf" : "inf")
                          : phrase("%.7g", value);
}

static const char *noun_for(bool is_nan)
{
    return is_nan ? "NaN" : "infinity";
}

// Whether `operation` is one of `names`, or its form for floats.
static bool is_function(const char *operation, const char *names)
{
    size_t length = strlen(operation) - ends_with(operation, "f");
    return word_is_any(phrase("%.*s", (int)length, operation), names);
}

// "1 / 0", "logf(-2)"
static const char *expression(const char *operation, const FloatFacts *facts)
{
    static const char *const signs[][2] = {{"add", "+"}, {"sub", "-"}, {"mul", "*"}, {"div", "/"}};
    const char *a = number(facts->operands[0]), *b = number(facts->operands[1]);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcmp(operation, signs[i][0]) == 0)
            return phrase("%s %s %s", a, signs[i][1], b);
    if (word_is_any(operation, "fma mad"))
        return phrase("%s * %s + %s", a, b, number(facts->operands[2]));
    if (word_is_any(operation, "rcp cvt"))
        return phrase("%s%s", *operation == 'r' ? "1 / " : "", a);
    if (is_function(operation, "pow fmod remainder hypot"))
        return phrase("%s(%s, %s)", operation, a, b);
    return phrase("%s(%s)",
                  word_is_any(operation, "ex2")   ? "exp2"
                  : word_is_any(operation, "lg2") ? "log2"
                                                  : operation,
                  a);
}

static const char *largest_of(const char *format)
{
    static const char *const limits[][2] = {
        {"f64", "a double ends at 1.8e308"},   {"f16", "a half ends at 65504"},
        {"bf16", "a bfloat16 ends at 3.4e38"}, {"e4m3", "an e4m3 ends at 448"},
        {"e5m2", "an e5m2 ends at 57344"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (strcmp(format, limits[i][0]) == 0)
            return limits[i][1];
    return "a float ends at 3.4e38";
}

// An optimized exp is a power of two times another, and leaves no name behind.
static bool is_in_exp(const Draft *draft, const char *operation, const FloatFacts *facts)
{
    int exponent = 0;
    bool scales =
        word_is_any(operation, "mul fma") && (frexp(facts->operands[0], &exponent) == 0.5 ||
                                              frexp(facts->operands[1], &exponent) == 0.5);
    return is_function(operation, "exp exp2 exp10 expm1 ex2") ||
           (scales && span_find(source_line_tokens(draft->subject->at), "exp expf"));
}

static void advise_on_overflow(Draft *draft, const char *operation, const FloatFacts *facts)
{
    const char *format = draft_text(draft, facts->format) ?: "";
    draft_why(draft, "the result is too large: %s.", largest_of(format));
    if (is_in_exp(draft, operation, facts))
        draft_fix(draft, "keep the argument of exp small. In a softmax, subtract the largest value "
                         "from each first, which leaves the ratios as they are.");
    else if (strcmp(operation, "cvt") == 0 || strcmp(format, "f16") == 0)
        draft_fix(draft, "keep this value, and any sum that it is part of, in a wider type, or "
                         "scale it down first.");
    else
        draft_fix(draft,
                  "find out why the operands are this large. If they grow at each step, the "
                  "method is unstable, as with too long a time step. If they are right, "
                  "scale them down%s.",
                  strcmp(format, "f32") ? "" : " or use double");
}

static void advise(Draft *draft, const char *operation, const FloatFacts *facts)
{
    double a = facts->operands[0], b = facts->operands[1];
    bool has_infinite_operand = isinf(a) || isinf(b) || isinf(facts->operands[2]);
    bool divides = (is_function(operation, "div fmod remainder") && b == 0) ||
                   (is_function(operation, "rcp rsqrt") && a == 0) ||
                   (is_function(operation, "pow") && a == 0);
    if (has_infinite_operand) {
        draft_why(draft, "this has no value. The infinity was not computed: it is a constant or an "
                         "input, such as the mask of a row that is masked as a whole.");
        draft_fix(
            draft,
            "test for the infinity before this line, and decide what the result should be then.");
    } else if (divides) {
        draft_why(draft, "the divisor is 0%s.",
                  isnan(facts->result) && a == 0 ? ", and so is the dividend" : "");
        draft_fix(draft, "if 0 can be right, as for an empty group or a point's distance from "
                         "itself, test for it and decide what the result should be. Otherwise find "
                         "out why it is 0.");
    } else if (isnan(facts->result) ||
               is_function(operation, "log log2 log10 log1p lg2 atanh erfinv erfcinv normcdfinv")) {
        draft_why(draft, "the function has no finite value at %s.", number(a));
        draft_fix(draft,
                  "if rounding or an edge case can lead there, clamp the argument to the "
                  "function's domain, or test for it first. Otherwise find out why it is %s.",
                  number(a));
    } else {
        advise_on_overflow(draft, operation, facts);
    }
}

// The array is named as the host knows it; see explain().
static const char *on_arrival(const Draft *draft, const Spot *use)
{
    const char *to = host_buffer_copied(use, COPY_DESTINATION),
               *from = host_buffer_copied(use, COPY_SOURCE);
    if (to && from)
        return phrase(", from %s into %s", from, to);
    return draft->array.is_named ? phrase(", in %s", draft->element) : "";
}

// Returns whether it is a NaN in the end.
static bool label_way(Draft *draft, bool is_nan)
{
    FOR_EACH (spot, draft->incident->spots) {
        bool is_elsewhere = point_compare(spot->at, draft->subject->at) != 0;
        if (spot->role == ROLE_COMPUTE && spot != draft->subject) {
            is_nan = true;
            draft_label(draft, spot, "the infinity becomes a NaN");
        } else if (spot->role == ROLE_WRITE && is_elsewhere) {
            draft_label(draft, spot, "the %s is stored", noun_for(is_nan));
        } else if (spot->role == ROLE_USE && draft->facts->floats.is_printed) {
            draft_label(draft, spot, "the %s is printed", noun_for(is_nan));
        } else if (spot->role == ROLE_USE) {
            draft_label(draft, spot, "the %s reaches the host%s", noun_for(is_nan),
                        on_arrival(draft, spot));
        }
    }
    return is_nan;
}

void explain_not_finite(Draft *draft)
{
    const FloatFacts *facts = &draft->facts->floats;
    const char *operation = draft_text(draft, facts->operation) ?: "";
    const char *made = expression(operation, facts);
    bool is_hidden = is_in_exp(draft, operation, facts) && word_is_any(operation, "mul fma ex2");
    draft_label(draft, draft->subject, "in %s, %s%s %s %s", draft_who(draft, draft->subject),
                is_hidden ? "inside exp, " : "", made,
                strcmp(operation, "cvt") ? "gives" : "is rounded to", number(facts->result));
    bool is_nan = label_way(draft, isnan(facts->result));
    draft_message(draft, "%s %s %s, which began as %s", is_nan ? "a" : "an", noun_for(is_nan),
                  facts->is_printed ? "is printed" : "reaches the host",
                  is_hidden ? "an overflow of exp" : made);
    advise(draft, operation, facts);
}

void explain_sum_in_any_order(Draft *draft)
{
    typeof(draft->facts->sum) sum = draft->facts->sum;
    int digits = (int)sum.digits;
    draft_message(draft, "%s can differ between runs by %.2g: %s%s gave %.*g to %.*g",
                  draft->element, sum.highest - sum.lowest,
                  sum.has_more_terms ? "other orders of its first " : "other orders of its ",
                  phrase_count(sum.terms, "term"), digits, sum.lowest, digits, sum.highest);
    draft_label(draft, draft->subject, "added here");
    draft_why(draft, "floating-point atomics arrive in any order, and each addition rounds.");
    draft_fix(draft,
              "if it must repeat exactly, add integers, or add partial sums in a fixed order.");
}
