// Reads and writes of files and sockets, as accesses by host code to pinned and managed memory.
#pragma once

#include "model/launch.h"

// Call it for each host-visible allocation.
void io_expect(const Allocation *allocation);

// Whether the address may lie in such memory. It takes no lock.
bool io_may_be_guarded(uint64_t address);
// Checks and opens a buffer that the call of this name is about to access.
void io_check(const char *name, uint64_t start, size_t size, TouchKind kind);
