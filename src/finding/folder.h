// Files in the private folder that the command shares with checked processes. `flags` are open()'s.
#pragma once

#include <stddef.h>

int folder_open(const char *folder, const char *name, int flags);
// Shared and writable. NULL with errno set if it cannot be.
void *folder_map(const char *folder, const char *name, size_t bytes, int flags);
