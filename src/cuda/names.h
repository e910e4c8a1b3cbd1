// The names that the library exports, each with a number and a stub; and NVIDIA's library names.
#pragma once

#include "runtime/call.h"

enum { MOST_NAMES = 2048, NAME_IS_UNKNOWN = -1, NAME_IS_NEWER = -2 };

int names_find(const char *exported);
// The number of the version of a driver call that cuGetProcAddress should return.
int names_look_up(const char *name, int release, uint64_t flags);
void *names_stub(int number); // NULL for a negative number
const char *names_text(uint32_t number);

// Fills in `call` from the name, and returns the name without any per-thread suffix, to free().
char *names_describe(uint32_t number, Call *call);

// Each takes the file name of a shared library.
bool names_is_compiler(const char *file);
bool names_is_closed_library(const char *file);
