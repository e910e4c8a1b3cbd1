// Files in the private folder that the command shares with checked processes. `flags` are open()'s.
#pragma once

#include <stdbool.h>
#include <stddef.h>

int folder_open(const char *folder, const char *name, int flags);
// Whether appending so much would pass `ulimit -f`, and so end the program with SIGXFSZ.
bool folder_is_past_limit(int file, size_t bytes);
// Shared and writable. NULL with errno set if it cannot be.
void *folder_map(const char *folder, const char *name, size_t bytes, int flags);

// Sockets there. Each gives -1 if it fails. `seconds` limits each send and receive.
int folder_listen(const char *folder, const char *name);
int folder_connect(const char *folder, const char *name, int seconds);
void folder_set_patience(int connection, int seconds);
