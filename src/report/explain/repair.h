// The advice for a mistake whose repairs were tried.
#pragma once

#include "report/explain/explain.h"
#include "report/infer/trial.h"

// If a repair worked, makes it the fix, with its edits. `simpler` is advice to give first, or
// NULL. If none worked, notes what was tried, or that nothing was.
void draft_trials(Draft *draft, const char *simpler);
// If the repair of a race also ended a deadlock, makes it the fix for that too.
void draft_repair_of_deadlock(Draft *draft);
// If the repair adds a signal or a wait: labels the line that lacks it, and returns the cause in
// words. Else NULL.
const char *draft_missing_step(Draft *draft);
