// What a script's hook has said of a launch: its front end, and the names and types of its arrays.
#pragma once

#include "report/infer/array.h"

// The front end that the launch's notes name, else the first one that the script imports.
Dialect notes_dialect(const Incident *incident);
// Whether the launch has been reported for the types of its arguments.
bool notes_are_suspect(const Finding *record);
// Whether an extension was called while PyTorch's current stream was not the default one.
bool notes_are_in_side_stream(const Finding *record);

// Adds what the notes know of the incident's memory to what the source has shown.
void notes_complete(const Incident *incident, const Spot *spot, Array *array);

// A tensor that a launch or an operator was given.
typedef struct {
    const char *parameter, *variable; // the kernel's and the script's names for it, or NULL
    const char *type;                 // NULL if the notes have no such tensor
    int64_t element_size;
    int64_t *extents, *strides; // stb_ds arrays; the strides are in elements
    bool has_zero_stride_given; // the kernel is given a 0, which may be one of its strides
} Tensor;

Tensor notes_tensor(const Incident *incident, uint64_t address);
