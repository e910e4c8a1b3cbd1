// Matrices that a warp holds in its registers: where each element lies, and their product.
#pragma once

#include "cpu/isa/collective.h"

typedef enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRIX_D, MATRIX_COUNT } MatrixRole;

typedef struct {
    MatrixRole role;
    Shape shape;
    TypeName element;
    bool is_column_major; // affects only the layout of m8n8k4 with f16
    uint32_t slot;        // where its words begin in the mailbox
} Fragment;

typedef struct {
    uint32_t row, column;
} Position;

// How many elements each lane holds. They are packed into words in order.
uint32_t fragment_length(Fragment fragment);
uint32_t fragment_words(Fragment fragment);
Position fragment_position(Fragment fragment, uint32_t lane, uint32_t index);

// A sparse A holds half of each row, and its metadata gives the columns. The four lanes that share
// two rows of a tile hold their metadata too; where fewer will do, `selector` says which.
typedef struct {
    uint32_t lane, shift; // of the four bits that describe an element
} MetadataPlace;

// Of a matrix of 16 rows, for the element at `stored` among the halved columns. `k` is a whole row.
MetadataPlace sparse_metadata_place(TypeName element, uint32_t k, uint32_t selector,
                                    Position stored);
uint32_t sparse_column(TypeName element, uint32_t stored_column, Word metadata);

// The operands that follow the fragments, in this order. The last four are for A and then for B.
enum { EXTRA_METADATA, EXTRA_SELECTOR, EXTRA_SCALES, EXTRA_BYTE, EXTRA_THREAD };
enum { EXTRAS_FOR_SCALES = 3, EXTRA_COUNT = EXTRA_SCALES + 2 * EXTRAS_FOR_SCALES };

// The data of an OP_COLLECTIVE, whose `mode` is the Rounding of a product of doubles.
typedef struct {
    Collective collective;
    Fragment fragments[MATRIX_COUNT];   // a sparse A has half the `k`
    bool saturates, counts_differences; // counts_differences: xor.popc
    bool is_sparse;
    uint32_t scales;     // for each row of A and column of B; 0 without block scaling
    TypeName scale_type; // ue8m0, or else e4m3
    // Set by matrix_product_new(), as is each fragment's slot:
    uint32_t extras;                // their first slot
    uint16_t *places[MATRIX_COUNT]; // the index in its matrix of each element of each lane
} MatrixProduct;

// NULL if the matrices are larger than any instruction's.
const MatrixProduct *matrix_product_new(MatrixProduct product);
