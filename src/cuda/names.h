// The names that the library exports, each with a number and a stub; and those of NVIDIA's
// libraries.
#pragma once

#include "runtime/call.h"

enum { MOST_NAMES = 2048, NAME_IS_UNKNOWN = -1, NAME_IS_NEWER = -2 };

int names_find(const char *exported);
// The form of a driver call that cuGetProcAddress stands for.
int names_look_up(const char *name, int release, uint64_t flags);
void *names_stub(int number); // NULL for a negative one
const char *names_text(uint32_t number);

// Sets what the name says of a call, and returns it without a per-thread suffix, to free().
char *names_describe(uint32_t number, Call *call);

// Of a shared object's file.
bool names_is_compiler(const char *file);
bool names_is_closed_library(const char *file);
