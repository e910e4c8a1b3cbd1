// The program and the shared libraries that are loaded in this process.
#pragma once

#include <link.h>
#include <stdbool.h>

bool object_holds(const struct dl_phdr_info *object, const void *address);
// The file of the object that holds an address, or NULL.
const char *object_holding(const void *address);
