// What the lowering of matrix instructions shares. The whole warp takes part in each.
#pragma once

#include "cpu/lower/lower.h"

void emit_for_warp(Lowering *lowering, const Collective *collective, uint32_t mode);
// Orders the lanes as __syncwarp does.
void emit_warp_sync(Lowering *lowering);
Value lane_number(Lowering *lowering);

// Takes .sync and .aligned as well.
Shape take_shape(Lowering *lowering);
// An item of an operand that is a vector, or the operand itself.
const PtxOperand *register_at(Lowering *lowering, uint32_t operand, uint32_t index);
