// Which optional operands an instruction has follows from its modifiers and types.
#include "ir/async.h"

typedef struct {
    const Instruction *instruction;
    uint32_t taken;
} Operands;

static const PtxOperand *next_if(Operands *operands, bool is_present)
{
    return is_present ? ir_operand(operands->instruction, operands->taken++) : NULL;
}

static BoxMode mode_of(const Opcode *opcode)
{
    if (opcode_has(opcode, MOD_im2col) || opcode_has(opcode, MOD_im2col_no_offs))
        return BOX_IM2COL;
    return opcode_has(opcode, MOD_gather) || opcode_has(opcode, MOD_scatter) ? BOX_FOUR_ROWS
                                                                             : BOX_TILE;
}

BulkCopy ir_bulk_copy(const Instruction *copy)
{
    static const Modifier ranks[TENSOR_MAX_RANK] = {MOD_1d, MOD_2d, MOD_3d, MOD_4d, MOD_5d};
    const Opcode *opcode = copy->opcode;
    bool is_tensor = opcode_has(opcode, MOD_tensor);
    Operands operands = {copy, 0};
    BulkCopy bulk = {.mode = mode_of(opcode)};
    bulk.target = next_if(&operands, true);
    bulk.source = next_if(&operands, true);
    bulk.size = next_if(&operands, !is_tensor);
    bulk.barrier = next_if(&operands, opcode_has(opcode, MOD_complete_tx));
    bulk.offsets = next_if(&operands, opcode_has(opcode, MOD_im2col));
    bulk.blocks = next_if(&operands, opcode_has(opcode, MOD_multicast));
    next_if(&operands, opcode_has(opcode, MOD_cache_policy));
    bulk.bytes = next_if(&operands, opcode_has(opcode, MOD_cp_mask));
    if (is_tensor)
        bulk.tensor = opcode->space == PTX_SPACE_GLOBAL ? bulk.target : bulk.source;
    for (uint32_t i = 0; i < TENSOR_MAX_RANK; i++)
        bulk.rank = opcode_has(opcode, ranks[i]) ? i + 1 : bulk.rank;
    return bulk;
}

static int64_t number_if(Operands *operands, bool is_present)
{
    return is_present ? next_if(operands, true)->integer : 0;
}

WarpgroupProduct ir_warpgroup_product(const Instruction *product)
{
    const Opcode *opcode = product->opcode;
    bool is_sparse = opcode->operation == PTX_wgmma_sparse;
    const TypeRow *factor = &TYPES[opcode->types[1]];
    Operands operands = {product, 0};
    WarpgroupProduct parts = {.types = {opcode->types[0], opcode->types[1], opcode->types[2]}};
    parts.accumulators = next_if(&operands, true);
    parts.a = next_if(&operands, true);
    parts.b = next_if(&operands, true);
    parts.metadata = next_if(&operands, is_sparse);
    parts.selector = (uint32_t)number_if(&operands, is_sparse);
    parts.accumulates = next_if(&operands, true);
    for (int i = 0; i < 2; i++)
        parts.negates ^= number_if(&operands, factor->type.class == 'f') < 0;
    uint32_t depth = opcode->shape.k * factor->bits / 8;
    bool may_transpose = factor->bits == 16;
    parts.tiles[0] = (MatrixTile){opcode->shape.m, depth >> is_sparse,
                                  number_if(&operands, may_transpose && parts.a->kind != PTX_VECTOR)};
    parts.tiles[1] = (MatrixTile){opcode->shape.n, depth, number_if(&operands, may_transpose)};
    return parts;
}
