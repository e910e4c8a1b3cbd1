// Matrices that a warp holds in its registers: where each element lies, and their product.
#pragma once

#include "cpu/isa/collective.h"

typedef enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRIX_D, MATRIX_COUNT } MatrixRole;

typedef struct {
    MatrixRole role;
    Shape shape;
    TypeName element;
    bool is_column_major; // affects only the layout of m8n8k4 with f16
} Fragment;

typedef struct {
    uint32_t row, column;
} Position;

// How many elements each lane holds. They are packed into words in order.
uint32_t fragment_length(Fragment fragment);
uint32_t fragment_words(Fragment fragment);
Position fragment_position(Fragment fragment, uint32_t lane, uint32_t index);

// The data of an OP_COLLECTIVE. The fragments lie in the mailbox, at MATRIX_SLOTS * role.
enum { MATRIX_SLOTS = 8 };
typedef struct {
    Collective collective;
    Fragment fragments[MATRIX_COUNT];
    bool saturates, counts_differences; // counts_differences: xor.popc
    uint16_t *places[MATRIX_COUNT];     // the index in its matrix of each element of each lane
} MatrixProduct;

// NULL if the matrices are larger than any instruction's.
const MatrixProduct *matrix_product_new(MatrixProduct product);

// ldmatrix and movmatrix: distribute 8x8 matrices of 16-bit elements to slots from MATRIX_SLOTS on.
// ldmatrix has each row in one lane, as four words. `mode`: the count, plus any MATRIX_TRANSPOSED.
enum { MATRIX_TRANSPOSED = 8 };
extern const Collective COLLECTIVE_DEAL_ROWS, COLLECTIVE_TRANSPOSE;
