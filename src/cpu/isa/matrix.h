// Matrices that a warp holds in its registers: where each element lies, and their product.
#pragma once

#include "cpu/isa/collective.h"

// clang-format off
#define MATRIX_ELEMENTS(X) \
    X(F16, "f16", 16) X(BF16, "bf16", 16) X(TF32, "tf32", 32) X(F32, "f32", 32) X(F64, "f64", 64) \
    X(E4M3, "e4m3", 8) X(E5M2, "e5m2", 8) X(S32, "s32", 32) X(S8, "s8", 8) X(U8, "u8", 8) \
    X(S4, "s4", 4) X(U4, "u4", 4) X(B1, "b1", 1)
// clang-format on

#define X(name, text, bits) ELEMENT_##name,
typedef enum { MATRIX_ELEMENTS(X) ELEMENT_COUNT } Element;
#undef X

typedef enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRIX_D, MATRIX_COUNT } MatrixRole;

typedef struct {
    uint32_t m, n, k;
} Shape;

typedef struct {
    MatrixRole role;
    Shape shape;
    Element element;
    bool is_column_major; // affects only the layout of m8n8k4 with f16
} Fragment;

typedef struct {
    uint32_t row, column;
} Position;

uint32_t element_bits(Element element);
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
