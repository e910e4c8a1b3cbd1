// Shows a trace to the real shadow and order, as the CPU engine would.
#pragma once

#include "races/trace.h"

// The first step with a conflict of any kind, or the length of the trace.
uint32_t replay_first_race(const Trace *trace);
