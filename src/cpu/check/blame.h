// Reports one lane's bad access, and drops it: a load gives garbage that is nobody's further
// mistake, and a store excuses the gap that it leaves. Each returns that lane's bit.
#pragma once

#include "cpu/check/evidence.h"

// It is outside the region, or misaligned. `written` may be NULL.
LaneMask blame_region(Warp *warp, const Op *op, uint32_t lane, const Region *region,
                      Written *written, int64_t offset);
// It is in no live allocation that may be accessed so.
LaneMask blame_global(Warp *warp, const Op *op, uint32_t lane, uint64_t address);
// It has nothing to do with any memory.
LaneMask blame_pointer(Warp *warp, const Op *op, uint32_t lane, Cause cause);

// A load through a cache that does not see the launch's own writes has met one, made at `writer`.
void blame_stale(Warp *warp, const Op *load, uint32_t lane, Cause cause, Allocation *memory,
                 uint64_t offset, const Site *writer);
// The address lies in another state space than the instruction names.
LaneMask blame_space(Warp *warp, const Op *op, uint32_t lane, const Region *region, int64_t offset);
// A shared variable may be placed where this access would be misaligned. The access goes ahead.
void blame_declaration(Warp *warp, const Op *op, uint32_t lane, const Region *region,
                       int64_t offset);
