// Writes whole files.
#pragma once

#include "base/base.h"

#include <sys/types.h>

// By a rename, so that no reader sees a part of it.
bool write_file(const char *path, const void *bytes, size_t size, mode_t mode);
