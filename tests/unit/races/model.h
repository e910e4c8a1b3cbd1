// The PTX memory model (chapter 8 of the PTX ISA), with no thought for speed. It forgets no access,
// and its vector clocks are spelled out as the sets of accesses that they know.
//
// Like the shadow, it orders more than the letter of the model does:
// - A barrier or __syncwarp may stand inside a release or acquire pattern, as when all threads
//   fence, meet, and one of them sets the flag.
// - A read whose value is used observes every atomic write that came before it, stores included.
// - An update passes on what the flag carries, whatever its own scope.
// And less: a read whose value is unused observes none, and the two patterns that are made of two
// accesses to the flag (the second of each kind in section 8.8) do not count.
#pragma once

#include "races/trace.h"

typedef struct Model Model;

Model *model_new(uint32_t warp_count); // to free()

// Takes a step. True if it races with an earlier one.
bool model_take(Model *model, const Step *step);

// How many earlier accesses a step would race with.
uint32_t model_count_races(const Model *model, const Step *step);

// The first step that races, or the length of the trace.
uint32_t model_first_race(const Trace *trace);
