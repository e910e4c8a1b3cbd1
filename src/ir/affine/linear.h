// Linear forms over integer variables, and what the branches on a path say of their range.
#pragma once

#include "base/base.h"

#include <obstack.h>

enum { MOST_TERMS = 12 };

typedef __int128 Wide;

typedef struct {
    uint32_t variable;
    int64_t factor;
} Term;

// Its terms are in the order of their variables. One that grows too long or too large is unknown.
typedef struct {
    bool is_known;
    uint32_t count;
    int64_t constant;
    Term terms[MOST_TERMS];
} Linear;

typedef struct {
    Wide least, most;
} Bounds;

typedef enum {
    VARIABLE_FREE,    // any value within its bounds, such as one that was loaded
    VARIABLE_PLACE,   // an axis of threadIdx or blockIdx
    VARIABLE_BASE,    // the start of an allocation, in units of BASE_UNIT
    VARIABLE_COUNTER, // of a loop's iterations
    VARIABLE_PART,    // the quotient or the remainder of a Division
} VariableKind;

enum { BASE_UNIT = 256 };

typedef struct {
    VariableKind kind;
    Bounds bounds;
    bool is_warp_uniform;
    uint32_t division; // of a part
} Variable;

// It rounds down, so the remainder is never negative.
typedef struct {
    Linear dividend;
    int64_t divisor;
    Linear quotient, remainder;
} Division;

// A list of forms that are not negative. Paths share the tail that they have in common.
typedef struct Fact {
    Linear form;
    uint32_t length;
    const struct Fact *next;
} Fact;

typedef struct {
    // stb_ds arrays. A part is newer than the variables that it is made from.
    Variable *variables;
    Division *divisions;
    uint32_t warp_axis; // threadIdx.x plus one, if a warp has 32 successive values of it; else 0
    struct obstack memory;
} Algebra;

void algebra_init(Algebra *algebra);
void algebra_free(Algebra *algebra);

// --- Forms

#define UNKNOWN_FORM ((Linear){0})

static inline Linear linear_constant(int64_t value)
{
    return (Linear){true, .constant = value};
}

static inline Linear linear_term(uint32_t variable, int64_t factor)
{
    return (Linear){true, 1, .terms = {{variable, factor}}};
}

static inline bool linear_is_constant(Linear form)
{
    return form.is_known && !form.count;
}

// a + factor * b
Linear linear_add(Linear a, Linear b, int64_t factor);
Linear linear_times(Linear form, int64_t factor);
Linear linear_plus(Linear form, int64_t constant);
int64_t linear_factor(const Linear *form, uint32_t variable);
Linear linear_without(Linear form, uint32_t variable);
bool linear_equals(const Linear *a, const Linear *b);
// The greatest common divisor of its factors and its constant.
int64_t linear_divisor(Linear form);
// The form with the smallest numbers that is equal to it modulo 2 to the `bits`.
Linear linear_wrapped(Linear form, uint32_t bits);

Wide floor_divide(Wide dividend, Wide divisor);

// --- Variables

// A new one; or a constant, if the bounds leave no choice.
Linear algebra_variable(Algebra *algebra, VariableKind kind, Bounds bounds);
bool algebra_is_warp_uniform(const Algebra *algebra, Linear form);
// `divisor` is positive.
Division algebra_divide(Algebra *algebra, Linear dividend, int64_t divisor, const Fact *facts);
// Uses dividend = divisor * quotient + remainder wherever that makes the form shorter.
Linear algebra_simplify(const Algebra *algebra, Linear form);

// --- bounds.c

// `facts` as they are, if the form is unknown or constant.
const Fact *facts_add(Algebra *algebra, const Fact *facts, Linear form);
const Fact *facts_join(Algebra *algebra, const Fact *facts, const Fact *more);
// What holds on both paths.
const Fact *facts_common(const Fact *a, const Fact *b);

Bounds algebra_bounds(const Algebra *algebra, Linear form, const Fact *facts);
// Whether the form stays within `limits`. It asks the facts only if it must.
bool algebra_is_within(const Algebra *algebra, Linear form, const Fact *facts, Bounds limits);
