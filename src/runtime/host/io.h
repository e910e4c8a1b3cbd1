// Reads and writes of files and sockets, as accesses by host code to pinned and managed memory.
#pragma once

#include "model/allocation.h"

// Call it for each host-visible allocation.
void io_expect(const Allocation *allocation);
