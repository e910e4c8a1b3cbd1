// The host threads that help with a long launch. They are started once, and sleep between launches.
#pragma once

#include <stdint.h>

// How many threads a launch may use, including the caller.
uint32_t helpers_available(void);
// Returns how many of them there are threads for.
uint32_t helpers_reserve(uint32_t count);

// Has each of `count` helpers call `work` with its own number, from 1. A helper that wakes after
// helpers_finish() never makes the call.
void helpers_start(uint32_t count, void (*work)(void *argument, uint32_t number), void *argument);
void helpers_finish(void);
