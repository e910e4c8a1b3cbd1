// What the driver's and the runtime's launches have in common.
#pragma once

#include "host/kernel.h"

// Looks up the two handles, and launches.
Status launch_kernel(LaunchRequest request, const void *function, CUstream stream);

// Applies the attributes of an Ex launch, which the two APIs lay out alike.
void launch_apply_attributes(LaunchRequest *request, const CUlaunchAttribute *attributes,
                             unsigned count);
