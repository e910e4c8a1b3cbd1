// Turns addresses and mangled names into what the user wrote.
#pragma once

#include "report/point.h"

// Appends to an stb_ds array the frames at an address of an ELF file, innermost first: one, and
// one more for each inlining.
void symbols_add_frames(const char *object, uint64_t address, Point **frames);

// The mangled name of the function at that address, or NULL.
const char *symbols_name_at(const char *object, uint64_t address);

// As name_plain() has it, in UTF-8. NULL for an empty name.
const char *symbols_plain_name(const char *symbol);

// One spelling for each file: absolute, and with no links or dots if it exists. NULL if empty.
const char *symbols_file(const char *path);
