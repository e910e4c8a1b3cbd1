// Pinned and managed memory. Its pages are mapped twice: at the allocation's address for host code,
// where they can be protected, and at `data` for the engine.
#pragma once

#include "model/allocation.h"

// NULL if memory runs out.
Allocation *mirror_new(MemoryKind kind, uint64_t size);
void mirror_free(Allocation *allocation);

// Host writes are not seen, so every page that anybody has touched counts as written. Call this
// before work that may read them.
void mirror_note_touched_pages(void);
// For when the host may write while a kernel reads: counts all pages as written.
void mirror_assume_written(void);

// Makes the addresses of the allocation inaccessible again.
void mirror_close_addresses(const Allocation *allocation);
