// The `short-grid` check for a launch that only sums up its input, as a histogram does: elements
// that its bounds check allows, and that no work ever reads. It is made at the end of the input's
// life, when no launch for the rest can follow.
#pragma once

#include "runtime/hazards/fetch.h"

// The launch was given the allocation, and does not write to it.
void unread_note_launch(LaunchRecord *record, Allocation *allocation);
// Other work on the device may have read any part of it.
void unread_give_up(Allocation *allocation);

void unread_check_at_end(Allocation *allocation);
// For the end of the process or of its context. It also calls short_grids_conclude().
void unread_check_all(void);
