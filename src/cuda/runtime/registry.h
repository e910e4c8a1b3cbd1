// The code that nvcc compiled into the program. Its constructors register each fatbin, with the
// host addresses by which the program then names kernels and variables.
#pragma once

#include "runtime/module.h"

// Each is NULL if nothing was registered at that address.
Function *registry_function(const void *host);
Allocation *registry_variable(const void *host);

// Puts every registered module back as it was loaded.
void registry_reset(void);
