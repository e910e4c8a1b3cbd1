// Sums and products of ints that do not fit. Only those are watched that the IR says may matter
// (ir/wrapping.c). A result that has wrapped is marked with a trail (model/trail.h), and its poison
// bits say how many times 2^32 it is too small. Further sums and products keep that number up to
// date, so the mark is gone when one of them wraps back.
#pragma once

#include "cpu/check/taint.h"

// Runs the operation's computation, which is a sum, a product or a shift by a constant.
Handler run_watched;

typedef struct {
    LaneMask lanes; // that have a marked operand, and whose true result is known
    Origin origins[WARP_SIZE];
    __int128 results[WARP_SIZE];
} WrappedOperands;

// Before and after a computation. The first reports a marked value that `op` takes as a number.
void wrapped_gather(WrappedOperands *operands, Warp *warp, const Op *op, LaneMask lanes);
void wrapped_pass_on(const WrappedOperands *operands, Warp *warp, const Op *op);

// Reports an access whose address has wrapped, if the true one lies in the same allocation.
void wrapped_judge_address(Warp *warp, const Op *op);
