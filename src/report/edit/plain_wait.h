// The edits for a wait that an optimizer has dropped; see infer/plain_wait.h. They are not tried.
#pragma once

#include "report/edit/edit.h"
#include "report/incident.h"

// Makes the race's plain waits atomic, and the plain writes that they race with.
bool edit_plain_waits(Edit **edits, const Incident *race);
// The same for a loop that never ends, if the file has an atomic on what it reads.
bool edit_endless_wait(Edit **edits, const Incident *deadlock);
