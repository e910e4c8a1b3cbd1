// wgmma. The four warps of a warpgroup meet at it, and it is one operation of them all: any of them
// that has waited for it knows that all of it is over. Until its own warp has, a result carries
// ORIGIN_IN_FLIGHT through moves and the stack, and any other use of it is a finding.
#pragma once

#include "cpu/async/operation.h"

enum { WARPGROUP_WARPS = 4 };

// Its data is a ProductPlan (isa/warpgroup_product.h). A load of one chunk follows it.
Handler run_warpgroup_product;
Handler run_product_fence;

// Carries out the products at which whole warpgroups wait. True if there were any.
bool warpgroups_settle(Block *block);

// For an operation that uses its inputs' values. True if one was in flight, and is so no more.
bool warpgroup_check_use(Warp *warp, const Op *op);
// After a wait: the results of the products that are done are ordinary values again.
void warpgroup_hand_over_results(Warp *warp);
