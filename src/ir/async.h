// The operands of the instructions that asynchronous units carry out: bulk and tensor copies, and
// warpgroup products. An operand that the instruction does not have is NULL.
#pragma once

#include "ir/ir.h"
#include "model/matrix_descriptor.h"
#include "model/tensor_map.h"

typedef struct {
    const PtxOperand *target, *source; // in brackets; a tensor's is [map, {coordinates}]
    const PtxOperand *tensor;          // whichever of the two that is
    const PtxOperand *size;
    const PtxOperand *barrier; // without one, the copy joins its thread's bulk group
    const PtxOperand *offsets; // of im2col
    const PtxOperand *blocks;  // of a multicast: a bit for each rank
    const PtxOperand *bytes;   // of .cp_mask: a bit for each byte of 16
    BoxMode mode;
    uint32_t rank;
} BulkCopy;

typedef struct {
    const PtxOperand *accumulators;
    const PtxOperand *a, *b; // descriptors, or for A a vector of registers
    const PtxOperand *metadata;
    const PtxOperand *accumulates; // if false, the accumulators' old values are not read
    uint32_t selector;             // of the lanes that hold the metadata
    bool negates;
    TypeName types[3];   // of D, A and B
    MatrixTile tiles[2]; // of A and B, where they are in shared memory
} WarpgroupProduct;

static inline bool ir_is_bulk_copy(const Instruction *instruction)
{
    return OPCODE_IS(instruction->opcode, PTX_bulk_copy, PTX_bulk_reduce);
}

// Its first operand is both read and set.
static inline bool ir_is_warpgroup_product(const Instruction *instruction)
{
    return OPCODE_IS(instruction->opcode, PTX_wgmma, PTX_wgmma_sparse);
}

BulkCopy ir_bulk_copy(const Instruction *copy);
// The read that it makes. Its own `access` is the write. Neither has a size.
MemoryAccess ir_bulk_source(const Ir *ir, const Instruction *copy);
WarpgroupProduct ir_warpgroup_product(const Instruction *product);
// Where the map of a tensor's operand surely lies among the kernel's arguments, or -1.
int64_t ir_map_argument(const Ir *ir, const PtxOperand *tensor);

// The part of a TensorMap that a tensormap.replace sets. It has no bytes if there is no such part.
typedef struct {
    uint32_t offset, bytes;
    const PtxOperand *value;
} MapField;

MapField ir_map_field(const Instruction *replace);
