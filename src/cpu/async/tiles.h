// The factors of one warpgroup product, fetched from shared memory by checked loads.
#pragma once

#include "cpu/async/warpgroup.h"
#include "cpu/isa/warpgroup_product.h"

typedef struct Tiles {
    const Op *op;
    uint64_t descriptors[2];
    Factor a[WARPGROUP_WARPS], b;
    uint32_t references;
    struct Tiles *later; // as they were at the first wait for a late product; or NULL
} Tiles;

// Each warp must be ordered after the writes of its own rows of A, and the last after those of B.
Tiles *tiles_fetch(Warp *const *warps, const Op *op, Stamp stamp);
// As they were when the first of the warps waited for the product; NULL if that is the same.
const Tiles *tiles_if_changed(Warp *warp, Tiles *tiles);
void tiles_release(Tiles *tiles); // may be NULL
