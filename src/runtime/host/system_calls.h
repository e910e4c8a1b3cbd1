// System calls that io.c does not know the buffers of.
#pragma once

#include <stdbool.h>

// Whether a call is one that stdio, malloc, locks or timing need. Each of those accesses only what
// its arguments point to.
bool system_call_is_simple(long number);

enum { SYSCALL_ARGUMENTS = 6 };

// Makes the call with no check, and returns what the system does: an error as its negative.
long system_call_make(long number, const long arguments[SYSCALL_ARGUMENTS]);
