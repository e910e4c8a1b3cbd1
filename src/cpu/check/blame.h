// Reports one lane's bad access, and skips it. Neither a skipped load's result nor the bytes that a
// skipped store leaves uninitialized cause further findings. Each returns that lane's bit.
#pragma once

#include "cpu/check/evidence.h"

// The access is out of bounds, or misaligned. `written` may be NULL.
LaneMask blame_region(Warp *warp, const Op *op, uint32_t lane, const Region *region,
                      Written *written, int64_t offset);
// The address is in no live allocation that permits this access.
LaneMask blame_global(Warp *warp, const Op *op, uint32_t lane, uint64_t address);
// The pointer cannot be attributed to any memory.
LaneMask blame_pointer(Warp *warp, const Op *op, uint32_t lane, Cause cause);

// The address is in the shared memory of a rank that the cluster does not have.
LaneMask blame_rank(Warp *warp, const Op *op, uint32_t lane, uint32_t rank);

// A load through a non-coherent cache reads bytes that this launch wrote at `writer`.
void blame_stale(Warp *warp, const Op *load, uint32_t lane, Cause cause, Allocation *memory,
                 uint64_t offset, const Site *writer);
// The address lies in another state space than the instruction names.
LaneMask blame_space(Warp *warp, const Op *op, uint32_t lane, const Region *region, int64_t offset);
// A shared variable may be placed where this access would be misaligned. The access goes ahead.
void blame_declaration(Warp *warp, const Op *op, uint32_t lane, const Region *region,
                       int64_t offset);
// A local variable that is gone, or not this thread's. The site may be NULL.
LaneMask blame_local(Warp *warp, const Op *op, uint32_t lane, Cause cause, const Region *region,
                     const Site *handed_on_at);
