// NaNs and infinities that a kernel computes from finite numbers. Such a result is marked with a
// trail (model/trail.h), and the mark passes to each result that is made from it and is still not
// finite. One that is selected away or divided into zero leaves nothing, and one that the program
// wrote down or was given never has a mark. Of a double, only the high word is marked.
#pragma once

#include "cpu/check/taint.h"

// Ends a computation whose results, still in warp->results, may not all be finite.
void not_finite_judge_results(Warp *warp, const Op *op);

// For a matrix product's sum that is too large for its format.
void not_finite_mark_rounded(Warp *warp, const Op *op, Slot slot, uint32_t lane, TypeName format,
                             double exact);

// For Op.sum_format, given the type of an atomic addition.
TypeName not_finite_format_of_sum(TypeName type);
// The mark for what that atomic leaves in memory, if it has added `term` to `old` and overflowed.
Poison not_finite_of_sum(Warp *warp, const Op *op, uint32_t lane, uint64_t old, uint64_t term);

typedef struct {
    LaneMask lanes; // that have a marked operand
    Words origins;
} NotFiniteOperands;

// Before and after a computation.
void not_finite_gather(NotFiniteOperands *operands, const Warp *warp, const Op *op, LaneMask lanes);
void not_finite_pass_on(NotFiniteOperands *operands, Warp *warp, const Op *op);

// trail_extend(), for the origin of a Poison.
Origin not_finite_moves_on(Warp *warp, const Op *op, Role role, Origin origin);
void not_finite_report_printed(const Op *print, Origin origin);
