// What follows a refusal. A process ends, with status 125, unless it runs tests or a notebook's
// cells. Then the refusal fails the one test or cell: its call returns an error, or its launch is
// given up, and nothing more is reported until the round ends (see watch.h).
#pragma once

#include "finding/channel.h"

#include <setjmp.h>

// Where channel_refuse() jumps in such a process. It is set only while a call can be given up
// without harm: not during a launch or a copy. Without it, the process ends.
extern _Thread_local jmp_buf *refusal_escape;

// Calls `run` with that set. False if a refusal has ended it.
bool refusal_attempt(void (*run)(void *), void *argument);

// How many refusals this process has gone on from.
extern atomic_uint refusals_survived;

// Like channel_refuse(), but in such a process it returns, and the caller gives up its work.
void refusal_send(Finding *finding, const char *format, ...) __attribute__((format(printf, 2, 3)));
