// What a script's hook has said of a launch: its front end, and the names and types of its arrays.
#pragma once

#include "report/infer/array.h"

// The front end that the launch's notes name, else the first one that the script imports.
Dialect notes_dialect(const Incident *incident);
// Whether the launch has been reported for the types of its arguments.
bool notes_are_suspect(const Finding *record);

// Adds what the notes know of the incident's memory to what the source has shown.
void notes_complete(const Incident *incident, const Spot *spot, Array *array);
