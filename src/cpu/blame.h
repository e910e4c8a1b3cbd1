// Reports one lane's bad access, and drops it: a load gives garbage that is nobody's further
// mistake, and a store excuses the gap that it leaves. Each returns that lane's bit.
#pragma once

#include "cpu/evidence.h"

// It is outside the region, or misaligned. `written` may be NULL.
LaneMask blame_region(Warp *warp, const Op *op, uint32_t lane, const Region *region,
                      Written *written, int64_t offset);
// It is in no live allocation that may be accessed so.
LaneMask blame_global(Warp *warp, const Op *op, uint32_t lane, uint64_t address);
// It has nothing to do with any memory.
LaneMask blame_pointer(Warp *warp, const Op *op, uint32_t lane, Cause cause);
