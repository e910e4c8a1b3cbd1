// Gets between the program and cuBLAS, cuRAND, cuFFT, cuSOLVER and their like. The real library is
// loaded as usual, and then its symbols are pointed at warpcheck's stand-ins. That works however it
// was found and however its functions are looked up, and leaves the real ones callable.
#pragma once

#include <stdbool.h>

// For when objects have been loaded and relocated, and before their constructors run.
void binding_bind_new_libraries(void);
// Whether this thread is inside a real library, for a call that warpcheck has described.
bool binding_is_in_library(void);
