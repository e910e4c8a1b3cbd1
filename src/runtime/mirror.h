// Pinned and managed memory. Its pages are mapped twice: at the allocation's address for host code,
// where they can be protected, and at `data` for the engine.
#pragma once

#include "model/allocation.h"

// Each takes up to three of the 65,530 mappings that Linux allows a process. Further allocations
// are not protected, on either engine.
enum { MOST_MIRRORS = 8192 };

// NULL if memory runs out.
Allocation *mirror_new(MemoryKind kind, uint64_t size);
void mirror_free(Allocation *allocation);

// Makes the addresses of the allocation inaccessible again.
void mirror_close_addresses(const Allocation *allocation);
