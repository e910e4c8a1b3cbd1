// What wgmma computes. Each warp has 16 rows of A and of the accumulators, laid out as for mma.
#pragma once

#include "cpu/async/operation.h"
#include "cpu/check/taint.h"
#include "cpu/isa/matrix.h"
#include "model/matrix_descriptor.h"

// Where its operands are in the mailbox.
enum {
    PRODUCT_A = 0, // a descriptor, or a fragment
    PRODUCT_A_WORDS = 4,
    PRODUCT_B = PRODUCT_A + PRODUCT_A_WORDS,
    PRODUCT_METADATA = PRODUCT_B + 2,
    PRODUCT_ACCUMULATES,
    PRODUCT_ACCUMULATORS = PIECE_END,
};

enum { WARP_ROWS = 16, MOST_PRODUCT_COLUMNS = 256 };

typedef struct {
    Shape shape;
    TypeName result, factors[2];
    MatrixTile tiles[2];
    const float *values[2]; // of each bit pattern of a factor's type; NULL for tf32
    bool has_a_in_registers, is_sparse, negates, saturates;
    uint32_t selector;
} ProductPlan;

// Sets `values`. False if no instruction has such types or such a shape.
bool product_plan_complete(ProductPlan *plan);

static inline uint32_t product_accumulators(const ProductPlan *plan)
{
    return plan->shape.n / (plan->result == TYPE_f16 ? 4 : 2);
}

// One warp's rows of A, or all the columns of B, as numbers.
typedef struct {
    float *numbers;
    uint32_t lines, depth; // in elements; a sparse A has only those that it stores
    bool has_poison;
    Poison poisons[MOST_PRODUCT_COLUMNS]; // of each line
} Factor;

void factor_init(Factor *factor, const ProductPlan *plan, MatrixRole role);
void factor_copy(Factor *copy, const Factor *factor);
void factor_release(Factor *factor);
// Each lane has a chunk in the four slots from `bytes` on. Lane 0's has the number `first`.
void factor_add_chunks(Factor *factor, const ProductPlan *plan, MatrixRole role, const Warp *warp,
                       Slot bytes, uint32_t first, LaneMask lanes);
void factor_add_registers(Factor *a, const ProductPlan *plan, const Warp *warp);

bool factors_agree(const Factor *one, const Factor *other);

// Adds two words of accumulators.
Word product_sum(const ProductPlan *plan, Word one, Word other);
// Updates the warp's accumulators, and leaves only the poison of those that are uninitialized.
void product_accumulate(Warp *warp, const Op *op, const Factor *a, const Factor *b);
