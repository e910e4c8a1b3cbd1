// Initialisation and contexts. A context owns memory, streams, events and modules. All contexts
// share the device's legacy stream and its sticky error.
#pragma once

#include "runtime/device.h"

// Each checks on behalf of a driver call, and provides on behalf of a runtime call.
Status context_require_driver(void);
// Also sets the current call's context.
Status context_require_current(void);

// Makes the primary context current, with the reference that the runtime holds.
void context_use_primary(Device *device);

// Whether this very process initialised CUDA. A child that is forked afterwards cannot use it.
bool context_process_has_driver(void);
bool context_process_is_forked(void); // it is such a child
