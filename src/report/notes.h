// What a script's hook has said of a launch: its front end, and the names and types of its arrays.
#pragma once

#include "report/array.h"

typedef enum {
    FRONT_END_NONE,
    FRONT_END_NUMBA,
    FRONT_END_PYCUDA,
    FRONT_END_CUPY,
    FRONT_END_TRITON
} FrontEnd;

// Where no launch tells, it is the first that the script imports.
FrontEnd notes_front_end(const Incident *incident);
bool notes_kernel_is_python(const Incident *incident); // Numba's, Triton's, or one from cupyx.jit
// Whether the launch has been reported for the types of its arguments.
bool notes_are_suspect(const Finding *record);

// Adds what the notes know of the incident's memory to what the source has shown.
void notes_complete(const Incident *incident, const Spot *spot, Array *array);
