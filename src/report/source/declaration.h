// What the user's declarations say: the names and types of parameters and variables, and the values
// that names were given. This reads tokens by pattern, and answers "unknown" when none fits.
#pragma once

#include "report/source/source.h"

enum { DECLARATION_MAX_RANK = 4 };

typedef struct {
    const char *name; // NULL if there is no such declaration
    const char *type; // of the elements, with no qualifiers: "unsigned int"; NULL for auto or void
    uint32_t line;
    bool is_parameter;
    bool is_static;    // __shared__, __device__ or __constant__
    uint32_t pointers; // the number of stars
    uint32_t rank;
    Span extents[DECLARATION_MAX_RANK];
    Span value; // its initializer, or empty
} Declaration;

// Parameter `index` of the function whose definition begins at `function`.
Declaration declaration_of_parameter(Point function, uint32_t index);

// The last declaration of `name` that is in scope on the line of `use`.
Declaration declaration_find(Point use, const char *name);

// The one name that an stb_ds array of candidates declares, if there is just one. Frees the array.
Declaration declaration_only(Declaration *candidates);

// The size of a built-in or well-known type; else 0.
uint32_t declaration_type_size(const char *type);

// The names that mark a global thread index, in CUDA C and in Numba.
#define GRID_WORDS "blockIdx grid"

// The first of `words` in an expression, or in the initializers and macros of the names that it
// uses; else NULL.
const Token *declaration_trace(Span expression, const char *words);

// The value of a positive expression of literals, constants and macros; else 0.
int64_t declaration_evaluate(Span expression);
