// The program and the shared libraries that are loaded in this process.
#pragma once

#include "finding/finding.h"

#include <libelf.h>
#include <link.h>

bool object_holds(const struct dl_phdr_info *object, const void *address);
// The file of the object that holds an address, or NULL.
const char *object_holding(const void *address);
// From its first byte to its last; empty if there is none.
ByteRange object_extent(const void *address);

static inline bool object_is_c_library(const char *file)
{
    return file && starts_with(basename(file), "libc.so");
}

typedef struct {
    Elf *elf;      // NULL if no object holds the address, or its file cannot be read
    uint64_t base; // what is added to the file's addresses
    const char *path;
} LoadedObject;

// The file stays mapped for good. Call it under the lock.
LoadedObject object_open(const void *address);

bool object_has_section(Elf *elf, const char *name);

// Whether the program, or a library that is not the system's, has CUDA code.
bool objects_hold_kernels(void);
