// Names: demangled as the user wrote them, and looked up in tables.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NAME_OF_LAMBDA "the lambda"
// The optimizer splits a shared array whose indices are all constant: tile[1][0] is tile_$_1_$_0.
#define NAME_OF_PIECE "_$_"

// The name of a function or variable with no scope, template arguments or parameters: "tile" for
// _ZZ4scanIiEvPT_E4tile. It is to free().
char *name_plain(const char *symbol);
// Whether a mangled name may have a lambda's type among its template arguments.
bool name_has_lambda(const char *symbol);
// The index of `name` among `count` names; `count` if it is not there, or is NULL.
size_t name_index(const char *name, const char *const *names, size_t count);
