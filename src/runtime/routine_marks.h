// What a routine's results inherit from its inputs: the gaps of a vector that it copies, and the
// trail of a NaN or an infinity that a kernel computed.
#pragma once

#include "runtime/routine_shapes.h"

// From the first operand to the second.
void routine_copy_gaps(const Routine *routine, const Location *item);

// Gives the trail to each result that is not finite. One on the host has arrived.
void routine_pass_on_trail(const Routine *routine, const Location *item, Origin trail,
                           const HostCall *call);
