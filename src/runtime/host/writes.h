// What host code has written to pinned and managed memory, on either engine: which bytes it has
// initialized, and whether it has overrun the allocation into the redzone that follows.
#pragma once

#include "model/allocation.h"

// For a new allocation, with this many spare bytes after it. False if the allocation is too large
// for a pattern, and its written state is left to the caller.
bool host_writes_begin(Allocation *allocation, uint64_t redzone);
// For such an allocation in shared memory: each page that anybody has touched counts as written.
void host_writes_follow_pages(Allocation *allocation);
// Checks the redzone for the last time.
void host_writes_end(Allocation *allocation);

// Brings the written state up to date. Call these before work that may read the memory.
void host_writes_notice(Allocation *allocation);
void host_writes_notice_all(void);
// For when the host may write while a kernel reads: counts all such memory as written.
void host_writes_assume_all(void);

// As the process ends. If it crashes, `instruction` has faulted at `address`; else both are 0.
void host_writes_check_redzones(const void *instruction, uint64_t address);
