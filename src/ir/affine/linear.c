// The arithmetic of forms. Equal divisions get the same variables, so they can be compared.
#include "ir/affine/linear.h"

// So that a factor times a 64-bit value, summed over all terms, fits in a Wide.
#define LARGEST_FACTOR ((Wide)1 << 52)

enum { LANES = 32 };

void algebra_init(Algebra *algebra)
{
    *algebra = (Algebra){0};
    obstack_specify_allocation(&algebra->memory, 0, 0, must_allocate, free);
}

void algebra_free(Algebra *algebra)
{
    arrfree(algebra->variables);
    arrfree(algebra->divisions);
    obstack_free(&algebra->memory, NULL);
}

// --- Forms

static void append(Linear *form, uint32_t variable, Wide factor)
{
    if (!factor)
        return;
    form->is_known &=
        form->count < MOST_TERMS && factor < LARGEST_FACTOR && -factor < LARGEST_FACTOR;
    if (form->is_known)
        form->terms[form->count++] = (Term){variable, (int64_t)factor};
}

Linear linear_add(Linear a, Linear b, int64_t factor)
{
    Wide constant = a.constant + (Wide)factor * b.constant;
    Linear sum = {a.is_known && b.is_known && constant == (int64_t)constant,
                  .constant = (int64_t)constant};
    for (uint32_t i = 0, k = 0; sum.is_known && (i < a.count || k < b.count);) {
        uint32_t left = i < a.count ? a.terms[i].variable : UINT32_MAX,
                 right = k < b.count ? b.terms[k].variable : UINT32_MAX;
        Wide own = left <= right ? a.terms[i++].factor : 0;
        append(&sum, MIN(left, right),
               own + (right <= left ? (Wide)factor * b.terms[k++].factor : 0));
    }
    return sum.is_known ? sum : UNKNOWN_FORM;
}

Linear linear_times(Linear form, int64_t factor)
{
    return linear_add(linear_constant(0), form, factor);
}

Linear linear_plus(Linear form, int64_t constant)
{
    return linear_add(form, linear_constant(constant), 1);
}

int64_t linear_factor(const Linear *form, uint32_t variable)
{
    for (uint32_t i = 0; i < form->count; i++)
        if (form->terms[i].variable == variable)
            return form->terms[i].factor;
    return 0;
}

Linear linear_without(Linear form, uint32_t variable)
{
    return linear_add(form, linear_term(variable, 1), -linear_factor(&form, variable));
}

bool linear_equals(const Linear *a, const Linear *b)
{
    bool equals = a->is_known && b->is_known && a->count == b->count && a->constant == b->constant;
    for (uint32_t i = 0; equals && i < a->count; i++)
        equals = a->terms[i].variable == b->terms[i].variable &&
                 a->terms[i].factor == b->terms[i].factor;
    return equals;
}

int64_t linear_divisor(Linear form)
{
    uint64_t divisor = form.constant < 0 ? -(uint64_t)form.constant : (uint64_t)form.constant;
    for (uint32_t i = 0; i < form.count; i++) {
        for (uint64_t other = (uint64_t)llabs(form.terms[i].factor), rest = 0; other;
             other = rest) {
            rest = divisor % other;
            divisor = other;
        }
    }
    return divisor > INT64_MAX ? 1 : (int64_t)divisor;
}

static int64_t sign_extended(int64_t value, uint32_t bits)
{
    return (int64_t)((uint64_t)value << (64 - bits)) >> (64 - bits);
}

Linear linear_wrapped(Linear form, uint32_t bits)
{
    Linear wrapped = {form.is_known, .constant = sign_extended(form.constant, bits)};
    for (uint32_t i = 0; i < form.count; i++)
        append(&wrapped, form.terms[i].variable, sign_extended(form.terms[i].factor, bits));
    return wrapped;
}

Wide floor_divide(Wide dividend, Wide divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

// --- Variables

Linear algebra_variable(Algebra *algebra, VariableKind kind, Bounds bounds)
{
    if (bounds.least < INT64_MIN || bounds.most > INT64_MAX)
        return UNKNOWN_FORM;
    if (bounds.least == bounds.most)
        return linear_constant((int64_t)bounds.least);
    arrput(algebra->variables, ((Variable){kind, bounds, .is_warp_uniform = false}));
    return linear_term((uint32_t)arrlen(algebra->variables) - 1, 1);
}

bool algebra_is_warp_uniform(const Algebra *algebra, Linear form)
{
    bool is_uniform = form.is_known;
    for (uint32_t i = 0; i < form.count; i++)
        is_uniform &= algebra->variables[form.terms[i].variable].is_warp_uniform;
    return is_uniform;
}

// --- Division

static Linear new_part(Algebra *algebra, Bounds bounds, bool is_warp_uniform)
{
    Linear part = algebra_variable(algebra, VARIABLE_PART, bounds);
    if (part.count) {
        arrlast(algebra->variables).is_warp_uniform = is_warp_uniform;
        arrlast(algebra->variables).division = (uint32_t)arrlen(algebra->divisions);
    }
    return part;
}

// The division that the form is a part of, and nothing more; else one with no divisor.
static Division division_behind(const Algebra *algebra, const Linear *form)
{
    const Variable *variable = form->count == 1 && !form->constant && form->terms->factor == 1
                                   ? &algebra->variables[form->terms->variable]
                                   : NULL;
    return variable && variable->kind == VARIABLE_PART ? algebra->divisions[variable->division]
                                                       : (Division){0};
}

// Bit fields of one number get the same variables, in whatever steps the code extracts them.
static Division divide_anew(Algebra *algebra, Linear dividend, int64_t divisor)
{
    Division division = {dividend, divisor, .quotient = UNKNOWN_FORM},
             outer = division_behind(algebra, &dividend);
    int64_t product = 0;
    if (linear_equals(&outer.quotient, &dividend) &&
        !__builtin_mul_overflow(outer.divisor, divisor, &product))
        division.quotient = algebra_divide(algebra, outer.dividend, product, NULL).quotient;
    if (linear_equals(&outer.remainder, &dividend) && outer.divisor % divisor == 0)
        division.remainder = algebra_divide(algebra, outer.dividend, divisor, NULL).remainder;

    Bounds bounds = algebra_bounds(algebra, dividend, NULL);
    Linear axis = linear_term(algebra->warp_axis - 1, 1);
    bool is_uniform = algebra_is_warp_uniform(algebra, dividend),
         counts_warps = linear_equals(&dividend, &axis) && divisor % LANES == 0;
    if (!division.quotient.is_known)
        division.quotient = new_part(
            algebra,
            (Bounds){floor_divide(bounds.least, divisor), floor_divide(bounds.most, divisor)},
            is_uniform || counts_warps);
    if (!division.remainder.is_known)
        division.remainder = new_part(algebra, (Bounds){0, divisor - 1}, is_uniform);
    arrput(algebra->divisions, division);
    return division;
}

static Division divide_rest(Algebra *algebra, Linear rest, int64_t divisor, const Fact *facts)
{
    if (algebra_is_within(algebra, rest, facts, (Bounds){0, divisor - 1}))
        return (Division){rest, divisor, linear_constant(0), rest};
    int64_t common = linear_divisor(linear_add(rest, linear_term(UINT32_MAX - 1, divisor), 1)) ?: 1;
    if (common > 1) {
        Linear reduced = rest;
        reduced.constant /= common;
        for (uint32_t i = 0; i < reduced.count; i++)
            reduced.terms[i].factor /= common;
        Division division = divide_rest(algebra, reduced, divisor / common, facts);
        return (Division){rest, divisor, division.quotient,
                          linear_times(division.remainder, common)};
    }
    FOR_EACH (known, algebra->divisions)
        if (known->divisor == divisor && linear_equals(&known->dividend, &rest))
            return *known;
    return divide_anew(algebra, rest, divisor);
}

Division algebra_divide(Algebra *algebra, Linear dividend, int64_t divisor, const Fact *facts)
{
    if (!dividend.is_known)
        return (Division){0};
    Linear whole = linear_constant((int64_t)floor_divide(dividend.constant, divisor));
    for (uint32_t i = 0; i < dividend.count; i++)
        if (dividend.terms[i].factor % divisor == 0)
            append(&whole, dividend.terms[i].variable, dividend.terms[i].factor / divisor);
    Linear rest = linear_add(dividend, whole, -divisor);
    Division division = rest.is_known ? divide_rest(algebra, rest, divisor, facts) : (Division){0};
    return (Division){dividend, divisor, linear_add(whole, division.quotient, 1),
                      division.remainder};
}

Linear algebra_simplify(const Algebra *algebra, Linear form)
{
    for (uint32_t i = form.count; i-- > 0;) {
        const Variable *variable = &algebra->variables[form.terms[i].variable];
        if (variable->kind != VARIABLE_PART)
            continue;
        const Division *division = &algebra->divisions[variable->division];
        Linear zero = linear_add(linear_add(division->dividend, division->remainder, -1),
                                 division->quotient, -division->divisor);
        int64_t unit = linear_factor(&zero, form.terms[i].variable);
        Linear other = unit && form.terms[i].factor % unit == 0
                           ? linear_add(form, zero, -form.terms[i].factor / unit)
                           : UNKNOWN_FORM;
        if (other.is_known && other.count < form.count) {
            form = other;
            i = form.count;
        }
    }
    return form;
}
