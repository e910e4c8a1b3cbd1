// The threads that join in a long launch. They are started once, and sleep between launches.
#pragma once

#include <stdint.h>

// How many threads a launch may use, the caller among them.
uint32_t helpers_available(void);

// Has each of `count` helpers call `work` with its own number, from 1. One that is slow to wake may
// find the work over, and never make the call.
void helpers_start(uint32_t count, void (*work)(void *argument, uint32_t number), void *argument);
void helpers_finish(void);
