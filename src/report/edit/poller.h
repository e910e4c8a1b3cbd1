// The edit for a kernel in which some threads wait for a flag, and the others go on without them.
#pragma once

#include "report/edit/edit.h"
#include "report/incident.h"

// Puts `barrier` after the `if` that holds the wait, and returns that `if`. NULL unless the
// kernel's own statements show that no barrier keeps the other threads from the access.
const Statement *edit_barrier_after_poll(Edit **edits, const Spot *poll, const Spot *access,
                                         const char *barrier);
