// Matrix instructions. Their loads and stores become ordinary accesses by each lane, and get the
// usual checks. The whole warp takes part in each, which orders its lanes as __syncwarp does.
#include "cpu/lower/lower_matrix.h"

#include "cpu/isa/matrix.h"
#include "finding/exemption.h"

void emit_for_warp(Lowering *lowering, const Collective *collective, uint32_t mode)
{
    emit_collective(lowering, collective, mode, constant(lowering, ALL_LANES));
}

void emit_warp_sync(Lowering *lowering)
{
    exempt(EXEMPT_MATRIX_IN_WARP, true);
    emit_for_warp(lowering, &COLLECTIVE_SYNC, 0);
}

Value lane_number(Lowering *lowering)
{
    return word_value(decoder_input(lowering->decoder, (Input){INPUT_SPECIAL, SPECIAL_LANE}));
}

// --- The opcode

Shape take_shape(Lowering *lowering)
{
    Shape shape = lowering->opcode.shape;
    if (!shape.m || (shape.m | shape.n) % 8 || shape.k % 4)
        lower_unsupported(lowering);
    lowering->opcode.shape = (Shape){0};
    take(lowering, MOD_sync);
    take(lowering, MOD_aligned);
    return shape;
}

static TypeName take_element(Lowering *lowering)
{
    static const bool is_element[TYPE_COUNT] = {
        [TYPE_f16] = true, [TYPE_bf16] = true, [TYPE_tf32] = true, [TYPE_f32] = true,
        [TYPE_f64] = true, [TYPE_e4m3] = true, [TYPE_e5m2] = true, [TYPE_s32] = true,
        [TYPE_s8] = true,  [TYPE_u8] = true,   [TYPE_s4] = true,   [TYPE_u4] = true,
        [TYPE_b1] = true,  [TYPE_e3m2] = true, [TYPE_e2m3] = true, [TYPE_e2m1] = true};
    TypeName type = take_type_name(lowering);
    if (!is_element[type])
        lower_unsupported(lowering);
    return type;
}

// --- Fragments

const PtxOperand *register_at(Lowering *lowering, uint32_t operand, uint32_t index)
{
    const PtxOperand *fragment = operand_at(lowering, operand);
    if (index >= (fragment->kind == PTX_VECTOR ? fragment->count : 1))
        lower_unsupported(lowering);
    return fragment->kind == PTX_VECTOR ? &fragment->items[index] : fragment;
}

static PtxType register_type(Fragment fragment)
{
    return (PtxType){fragment.element == TYPE_f64 || fragment.element == TYPE_f32 ? 'f' : 'b',
                     fragment.element == TYPE_f64 ? 8 : 4};
}

static uint32_t register_count(Fragment fragment)
{
    return fragment_words(fragment) * 4 / register_type(fragment).bytes;
}

// --- Products

// The types are those of d, a, b and c. wmma omits the middle two if they are halves.
static void take_fragments(Lowering *lowering, MatrixProduct *product)
{
    Shape shape = take_shape(lowering);
    Fragment *fragments = product->fragments;
    for (MatrixRole role = 0; role < MATRIX_COUNT; role++)
        fragments[role] = (Fragment){role, shape, TYPE_f16,
                                     .is_column_major = role <= MATRIX_B &&
                                                        lowering->opcode.is_column_major[role]};
    fragments[MATRIX_C].element = take_element(lowering);
    if (lowering->opcode.operation == PTX_mma || opcode_type_count(&lowering->opcode) > 1) {
        fragments[MATRIX_B].element = take_element(lowering);
        fragments[MATRIX_A].element = take_element(lowering);
    }
    fragments[MATRIX_D].element = take_element(lowering);
    fragments[MATRIX_A].shape.k >>= product->is_sparse;
}

// .kind says how narrow floats are packed, and how many scales a row has if nothing else does.
static void take_kind(Lowering *lowering, MatrixProduct *product)
{
    bool has_bytes = TAKE_ONE_OF(lowering, MOD_f8f6f4, MOD_mxf8f6f4) >= 0;
    TAKE_ONE_OF(lowering, MOD_mxf4, MOD_mxf4nvf4);
    for (MatrixRole role = MATRIX_A; has_bytes && role <= MATRIX_B; role++)
        if (product->fragments[role].element == TYPE_e2m1)
            product->fragments[role].element = TYPE_e2m1_in_byte;
    if (!take(lowering, MOD_block_scale))
        return;
    int doublings = TAKE_ONE_OF(lowering, MOD_scales_1, MOD_scales_2, MOD_scales_4);
    product->scales = 1U << (doublings < 0 ? !has_bytes : doublings);
    product->scale_type = TAKE_ONE_OF(lowering, MOD_ue8m0, MOD_ue4m3) ? TYPE_e4m3 : TYPE_ue8m0;
}

// After d, a, b and c: {metadata, selector,} {scales of a, {byte, thread}, scales of b, {...}}
static void pass_extras(Lowering *lowering, const MatrixProduct *product)
{
    uint32_t operand = MATRIX_COUNT, extra = product->is_sparse ? EXTRA_METADATA : EXTRA_SCALES;
    for (uint32_t end = product->scales ? EXTRA_COUNT : EXTRA_SCALES; extra < end; operand++)
        FOR_ITEMS (item, operand_at(lowering, operand))
            emit_to_mailbox(lowering, product->extras + extra++,
                            read_operand(lowering, item, TYPE_B32));
}

void lower_product(Lowering *lowering)
{
    MatrixProduct described = {.saturates = take(lowering, MOD_satfinite),
                               .counts_differences = take(lowering, MOD_xor),
                               .is_sparse = TAKE_ONE_OF(lowering, MOD_sp, MOD_sp_ordered) >= 0};
    take(lowering, MOD_and);
    take(lowering, MOD_popc);
    int rounding = TAKE_ONE_OF(lowering, MOD_rn, MOD_rz, MOD_rm, MOD_rp);
    take_fragments(lowering, &described);
    take_kind(lowering, &described);
    Fragment result = described.fragments[MATRIX_D];
    const MatrixProduct *product = result.shape.k ? matrix_product_new(described) : NULL;
    if (!product || (described.saturates && result.element != TYPE_s32))
        lower_unsupported(lowering);

    for (MatrixRole role = MATRIX_A; role <= MATRIX_C; role++) {
        Fragment fragment = product->fragments[role];
        PtxType type = register_type(fragment);
        for (uint32_t i = 0; i < register_count(fragment); i++)
            emit_to_mailbox(lowering, fragment.slot + i * type.bytes / 4,
                            read_operand(lowering, register_at(lowering, role + 1, i), type));
    }
    pass_extras(lowering, product);
    emit_for_warp(lowering, &product->collective, MAX(rounding, 0));
    PtxType type = register_type(result);
    for (uint32_t i = 0; i < register_count(result); i++) {
        Slot first = mailbox(product->fragments[MATRIX_D].slot + i * type.bytes / 4);
        write_operand(lowering, register_at(lowering, 0, i),
                      type.bytes == 8 ? pair_value(first, first + 1) : word_value(first), type);
    }
}

// --- wmma.load and wmma.store

typedef struct {
    Fragment fragment;
    bool is_column_major;
    Value address; // of the lane's first element
    Value stride;  // in elements
    int64_t offset;
} Tile;

static Value advance(Lowering *lowering, const Tile *tile, Value address, Value elements)
{
    uint32_t bits = TYPES[tile->fragment.element].bits;
    if (bits < 8)
        elements = COMPUTE(lowering, "shr.s32", elements,
                           constant(lowering, (Word)__builtin_ctz(8 / bits)));
    Value moved =
        COMPUTE(lowering, "mad.wide.s32", elements, constant(lowering, MAX(bits / 8, 1)), address);
    return address.word[1] == constant(lowering, HIGH_SHARED).word[0]
               ? pair_value(moved.word[0], address.word[1])
               : moved;
}

static Value elements_to(Lowering *lowering, const Tile *tile, Value row, Value column)
{
    return COMPUTE(lowering, "mad.lo.s32", tile->is_column_major ? column : row, tile->stride,
                   tile->is_column_major ? row : column);
}

// PTX requires each row to be aligned like a fragment. If one is not, a load of it reports that.
static void check_row(Lowering *lowering, const Tile *tile, Value row)
{
    uint32_t bytes = MIN(16, 4 * fragment_words(tile->fragment));
    MemoryAccess row_access = access_of(lowering, bytes);
    row_access.touch = TOUCH_READ;
    uint32_t is_aligned = emit_branch_if_aligned(lowering, row, tile->offset, bytes);
    add_outputs(lowering, emit_access_at(lowering, OP_LOAD, row, tile->offset, row_access),
                bytes / 4);
    arrput(lowering->code->ops, op_label(is_aligned));
}

static Tile take_tile(Lowering *lowering, bool stores)
{
    int letter = TAKE_ONE_OF(lowering, MOD_a, MOD_b, MOD_c, MOD_d);
    PtxSpace space = take_space(lowering);
    Shape shape = take_shape(lowering);
    if (letter < 0 || !shape.k)
        lower_unsupported(lowering);
    Tile tile = {.is_column_major = lowering->opcode.is_column_major[0]};
    tile.fragment = (Fragment){(MatrixRole)letter, shape, .element = take_element(lowering)};
    uint32_t rows = letter == MATRIX_B ? shape.k : shape.m,
             columns = letter == MATRIX_A ? shape.k : shape.n;
    tile.stride = lowering->instruction->operand_count > 2
                      ? read_at(lowering, 2, TYPE_B32)
                      : constant(lowering, tile.is_column_major ? rows : columns);

    // A lane's elements lie as lane 0's do, moved by a step for each of its two coordinates.
    Position step = fragment_position(tile.fragment, 1, 0);
    Value across = field_of(lowering, lane_number(lowering), 2);
    Value along =
        COMPUTE(lowering, "mul.lo.u32",
                COMPUTE(lowering, "and.b32", lane_number(lowering), constant(lowering, 3)),
                constant(lowering, step.row + step.column));
    const PtxOperand *place = address_at(lowering, !stores);
    tile.offset = place->integer;
    Value start = read_address(lowering, place->items, space);
    check_row(lowering, &tile, start);
    check_row(lowering, &tile, advance(lowering, &tile, start, tile.stride));
    tile.address =
        advance(lowering, &tile, start,
                elements_to(lowering, &tile, step.row ? along : across, step.row ? across : along));
    return tile;
}

static Op *emit_element_access(Lowering *lowering, const Tile *tile, OpKind kind, uint32_t index,
                               uint32_t bytes)
{
    Position at = fragment_position(tile->fragment, 0, index);
    Value elements =
        elements_to(lowering, tile, constant(lowering, at.row), constant(lowering, at.column));
    return emit_access_at(lowering, kind, advance(lowering, tile, tile->address, elements),
                          tile->offset, access_of(lowering, bytes));
}

// The size of one access: a whole register if its elements are contiguous, or else one element.
static uint32_t piece_bytes(Lowering *lowering, const Tile *tile)
{
    uint32_t bits = TYPES[tile->fragment.element].bits;
    bool is_contiguous = tile->is_column_major == (tile->fragment.role == MATRIX_B);
    if (bits < 8 && !is_contiguous)
        lower_unsupported(lowering);
    return is_contiguous ? register_type(tile->fragment).bytes : bits / 8;
}

// Fragments of halves hold each element more than once.
static void lower_tile_load(Lowering *lowering)
{
    Tile tile = take_tile(lowering, false);
    PtxType type = register_type(tile.fragment);
    uint32_t count = register_count(tile.fragment), piece = piece_bytes(lowering, &tile),
             bits = TYPES[tile.fragment.element].bits;
    Value *values = NULL;
    for (uint32_t byte = 0; byte < count * type.bytes; byte += piece) {
        Value value = add_outputs(
            lowering, emit_element_access(lowering, &tile, OP_LOAD, byte * 8 / bits, piece),
            (piece + 3) / 4);
        if (byte % type.bytes)
            arrlast(values) = with_field(lowering, arrlast(values), value, byte % 4 * 8, piece * 8);
        else
            arrput(values, value);
    }
    for (uint32_t i = 0; values && i < MAX(operand_at(lowering, 0)->count, 1); i++)
        write_operand(lowering, register_at(lowering, 0, i), values[i % count], type);
    arrfree(values);
}

static void lower_tile_store(Lowering *lowering)
{
    Tile tile = take_tile(lowering, true);
    PtxType type = register_type(tile.fragment);
    uint32_t piece = piece_bytes(lowering, &tile), bits = TYPES[tile.fragment.element].bits;
    for (uint32_t byte = 0; byte < 4 * fragment_words(tile.fragment); byte += piece) {
        Value value = read_operand(lowering, register_at(lowering, 1, byte / type.bytes), type);
        value = field_of(lowering, value, byte % 4 * 8);
        add_inputs(emit_element_access(lowering, &tile, OP_STORE, byte * 8 / bits, piece), value);
    }
}

void lower_tile_access(Lowering *lowering)
{
    emit_warp_sync(lowering);
    (lowering->opcode.operation == PTX_wmma_load ? lower_tile_load : lower_tile_store)(lowering);
    emit_warp_sync(lowering);
}
