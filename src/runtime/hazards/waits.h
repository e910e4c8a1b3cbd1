// Tries a wait as the repair for a race between two streams.
//
// Work runs when it is issued, so the run itself is the trial. If all earlier work had ended by the
// time that the later call was made, then the program has just run as it would with a wait before
// that call. This must hold each time that the two calls race, and in either order.
#pragma once

#include "runtime/hazards/history.h"

// Notes the stream and the thread of the work's call.
void waits_note_call(const Footprint *footprint);
// Sends what has come of it for the finding with that key, if that is news. `work` makes
// the later access.
void waits_try(uint64_t key, Access earlier, Access later, const Work *work);

// Where the kernel that a call has launched first waits for a flag; NULL if it never does.
const Site *waits_site_in_kernel(HostCall call);
