// What the driver's and the runtime's launches have in common.
#pragma once

#include "runtime/engine.h"
#include "runtime/kernel.h"

// Reports a function handle that is not a kernel's.
Status launch_refuse_function(void);
// Ends the run for an attribute that warpcheck cannot honour.
void launch_refuse_unsupported(const CUlaunchAttribute *attributes, unsigned count);

// `extra` is a list of keys and values that gives the arguments as one packed buffer.
Status launch_apply_extra(LaunchRequest *request, void *const *extra);

// Applies the attributes of an Ex launch, which the two APIs lay out alike.
void launch_apply_attributes(LaunchRequest *request, const CUlaunchAttribute *attributes,
                             unsigned count);
