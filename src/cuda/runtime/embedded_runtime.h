// Finds, by its symbols, a CUDA runtime that is linked into a program or library. The file is read
// after it was loaded and may have been replaced since, so its contents are not trusted.
#pragma once

#include "base/base.h"

#include <libelf.h>

enum { ROOM_FOR_JUMP = 13 };

typedef struct {
    const char *name; // lasts as long as the Elf
    uint64_t address; // relative to where the object is loaded
} RuntimeFunction;

// The runtime's functions, as an stb_ds array; NULL if there is no runtime. All lie in the same
// executable segment among the loaded `segments`, and have space for a jump.
RuntimeFunction *embedded_runtime_find(Elf *elf, const Elf64_Phdr *segments, size_t segment_count);

const RuntimeFunction *embedded_runtime_function(const RuntimeFunction *functions,
                                                 const char *name); // or NULL
