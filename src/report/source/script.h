// What a Python script calls things, and what it passes. Each answer is NULL or empty if unknown.
#pragma once

#include "report/source/tree.h"

// How a statement can reach a module or a name in one, by the script's own imports: for
// "numba.cuda.synchronize" that may be "cuda.synchronize".
const char *script_name_for(const Statement *user, const char *path);

// The value of the assignment to `name` that `user` sees, if no other statement binds that name.
Span script_only_value(const Statement *user, const char *name);

// The bracket that opens the call or tuple with which a span ends.
const Token *script_last_list(Span span);
// What that list holds by position, as an stb_ds array; NULL if any of it is unpacked with a star.
Span *script_positional(Span span, const Token *opening);
Span script_keyword(Span span, const Token *opening, const char *keyword);
