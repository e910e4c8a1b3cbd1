// What the hooks in python/ ask of the library. They get each service from cuGetProcAddress, so
// that the library exports CUDA's names alone; library.py has the other end.
#pragma once

#include "runtime/module.h"

// The service with a name such as "warpcheck.site", or NULL.
void *script_service(const char *name);

// The function that this thread has just looked up, for a front end that hides its handles.
void script_note_function(const void *handle);

// --- What each engine supplies. The lock is held.

Function *script_function(const void *handle); // NULL if there is none
void script_read(void *bytes, const Allocation *allocation, uint64_t offset, size_t size);
void script_free(uint64_t address); // as memory_free_quietly()
void *script_engine_service(const char *name);
