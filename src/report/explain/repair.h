// The advice for a mistake whose repairs were tried.
#pragma once

#include "report/explain/explain.h"
#include "report/infer/trial.h"

// If a repair worked, makes it the fix, with its edits. `simpler` is advice to give first, or
// NULL. If none worked, notes what was tried, or that nothing was.
void draft_trials(Draft *draft, const char *simpler);
