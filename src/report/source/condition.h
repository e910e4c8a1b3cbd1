// Whether a branch of an #if is compiled for a target. Only the macros that name the target are
// known, and those that the file itself defines from them.
#pragma once

#include "finding/target.h"
#include "report/source/source.h"

typedef enum { NEVER, PERHAPS, SURELY } Certainty;

// `directives` has the tokens that open each branch, by its number, from "if", "else" or the like.
Certainty branch_is_compiled(const Source *source, const Token *const *directives, uint32_t branch,
                             Target target);
