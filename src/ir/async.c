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
    parts.tiles[0] =
        (MatrixTile){opcode->shape.m, depth >> is_sparse,
                     number_if(&operands, may_transpose && parts.a->kind != PTX_VECTOR)};
    parts.tiles[1] = (MatrixTile){opcode->shape.n, depth, number_if(&operands, may_transpose)};
    return parts;
}

int64_t ir_map_argument(const Ir *ir, const PtxOperand *tensor)
{
    Provenance place = ir_provenance(ir, tensor->items);
    const PtxVariable *variable = place.is_indexed ? NULL : provenance_variable(place);
    return variable && variable->space == PTX_SPACE_PARAM
               ? (int64_t)variable->offset + place.offset + tensor->integer
               : -1;
}

MapField ir_map_field(const Instruction *replace)
{
#define FIELD(modifier, member, count)                                                           \
    {                                                                                            \
        modifier, offsetof(TensorMap, member), sizeof(((TensorMap *)0)->member) / (count), count \
    }
    static const struct Field {
        Modifier modifier;
        uint32_t offset, bytes, count;
    } fields[] = {
        FIELD(MOD_global_address, address, 1),
        FIELD(MOD_global_stride, strides, TENSOR_MAX_RANK - 1),
        FIELD(MOD_global_dim, sizes, TENSOR_MAX_RANK),
        FIELD(MOD_box_dim, box, TENSOR_MAX_RANK),
        FIELD(MOD_element_stride, steps, TENSOR_MAX_RANK),
        FIELD(MOD_rank, last_dimension, 1),
        FIELD(MOD_elemtype, type, 1),
        FIELD(MOD_interleave_layout, interleave, 1),
        FIELD(MOD_swizzle_mode, swizzle, 1),
        FIELD(MOD_swizzle_atomicity, atomicity, 1),
        FIELD(MOD_fill_mode, fills_nan, 1),
    };
#undef FIELD
    for (const struct Field *field = fields; field < fields + COUNT_OF(fields); field++) {
        uint64_t ordinal = field->count > 1 ? (uint64_t)ir_operand(replace, 1)->integer : 0;
        if (opcode_has(replace->opcode, field->modifier) && ordinal < field->count)
            return (MapField){field->offset + (uint32_t)ordinal * field->bytes, field->bytes,
                              ir_operand(replace, 1 + (field->count > 1))};
    }
    return (MapField){0};
}
