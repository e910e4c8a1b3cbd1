// Names: demangled as the user wrote them, and looked up in tables.
#pragma once

#include <stddef.h>

// The name of a function or variable with no scope, template arguments or parameters: "tile" for
// _ZZ4scanIiEvPT_E4tile. It is to free().
char *name_plain(const char *symbol);
// The index of `name` among `count` names; `count` if it is not there, or is NULL.
size_t name_index(const char *name, const char *const *names, size_t count);
