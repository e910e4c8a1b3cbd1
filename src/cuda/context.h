// Initialization and contexts. A context owns memory, streams, events and modules. All contexts of
// a device share its legacy stream and its sticky error.
#pragma once

#include "runtime/device.h"

// If the requirement is not met, a driver call fails, and a runtime call initializes lazily.
Status context_require_driver(void);
// Also sets the current call's context.
Status context_require_current(void);

// Makes the primary context current, with the reference that the runtime holds.
void context_use_primary(Device *device);

// Whether this process itself initialized CUDA. A child that is forked afterwards cannot use CUDA.
bool context_process_has_driver(void);
bool context_process_is_forked(void); // it is such a child
