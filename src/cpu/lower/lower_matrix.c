// Matrix instructions. Their loads and stores become each lane's own, and so are checked as any
// are. The whole warp takes part in each, which orders its lanes as __syncwarp does.
#include "cpu/lower/lower.h"

#include "cpu/isa/matrix.h"
#include "finding/exemption.h"

static void emit_for_warp(Lowering *lowering, const Collective *collective, uint32_t mode)
{
    Op *op = emit(lowering, OP_COLLECTIVE, run_collective);
    add_inputs(op, constant(lowering, ALL_LANES));
    op->data = collective;
    op->mode = (uint8_t)mode;
}

static void emit_warp_sync(Lowering *lowering)
{
    exempt(EXEMPT_MATRIX_IN_WARP, true);
    emit_for_warp(lowering, &COLLECTIVE_SYNC, 0);
}

static Value lane_number(Lowering *lowering)
{
    return word_value(decoder_input(lowering->decoder, (Input){INPUT_SPECIAL, SPECIAL_LANE}));
}

// --- The opcode

static Shape take_shape(Lowering *lowering)
{
    char *start = strstr(lowering->opcode, ".m"), *end = start;
    if (!start)
        lower_unsupported(lowering);
    uint32_t sizes[3] = {0};
    end++;
    for (uint32_t i = 0; i < 3 && *end == "mnk"[i]; i++)
        sizes[i] = (uint32_t)strtoul(end + 1, &end, 10);
    if (!sizes[0] || !sizes[1] || (sizes[0] | sizes[1]) % 8 || sizes[2] % 4)
        lower_unsupported(lowering);
    memmove(start, end, strlen(end) + 1);
    return (Shape){sizes[0], sizes[1], sizes[2]};
}

// The first modifier that is left, which must be one of a list.
static int take_next(Lowering *lowering, const char *const *names, int count)
{
    char *dot = strchr(lowering->opcode, '.');
    size_t length = dot ? strcspn(dot + 1, ".") : 0;
    for (int i = 0; dot && i < count; i++) {
        if (strncmp(dot + 1, names[i], length) == 0 && !names[i][length]) {
            memmove(dot, dot + 1 + length, strlen(dot + 1 + length) + 1);
            return i;
        }
    }
    lower_unsupported(lowering);
}

static Element take_element(Lowering *lowering)
{
#define X(name, text, bits) text,
    static const char *const names[] = {MATRIX_ELEMENTS(X)};
#undef X
    return (Element)take_next(lowering, names, ELEMENT_COUNT);
}

static bool take_is_column_major(Lowering *lowering)
{
    return take_next(lowering, (const char *const[]){"row", "col"}, 2);
}

// --- Fragments

static const PtxOperand *register_of(Lowering *lowering, const PtxOperand *fragment, uint32_t index)
{
    if (index >= (fragment->kind == PTX_VECTOR ? fragment->count : 1))
        lower_unsupported(lowering);
    return fragment->kind == PTX_VECTOR ? &fragment->items[index] : fragment;
}

static PtxType register_type(Fragment fragment)
{
    return (PtxType){fragment.element == ELEMENT_F64 || fragment.element == ELEMENT_F32 ? 'f' : 'b',
                     fragment.element == ELEMENT_F64 ? 8 : 4};
}

static uint32_t register_count(Fragment fragment)
{
    return fragment_words(fragment) * 4 / register_type(fragment).bytes;
}

// --- Products

static void lower_product(Lowering *lowering, Shape shape, bool may_omit_halves)
{
    MatrixProduct product = {.saturates = take(lowering, "satfinite"),
                             .counts_differences = take(lowering, "xor")};
    take(lowering, "and");
    take(lowering, "popc");
    take(lowering, "rn");
    Fragment *fragments = product.fragments;
    for (MatrixRole role = 0; role < MATRIX_COUNT; role++)
        fragments[role] = (Fragment){role, shape, ELEMENT_F16,
                                     role <= MATRIX_B && take_is_column_major(lowering)};
    fragments[MATRIX_D].element = take_element(lowering);
    bool names_factors =
        !may_omit_halves || strchr(lowering->opcode, '.') != strrchr(lowering->opcode, '.');
    for (MatrixRole role = names_factors ? MATRIX_A : MATRIX_C; role <= MATRIX_C; role++)
        fragments[role].element = take_element(lowering);
    Element result = fragments[MATRIX_D].element;
    const MatrixProduct *made = shape.k ? matrix_product_new(product) : NULL;
    if (!made || (product.saturates && result != ELEMENT_S32))
        lower_unsupported(lowering);

    for (MatrixRole role = MATRIX_A; role <= MATRIX_C; role++) {
        for (uint32_t i = 0, slot = MATRIX_SLOTS * role; i < register_count(fragments[role]); i++) {
            Value value =
                read_operand(lowering, register_of(lowering, operand_at(lowering, role + 1), i),
                             register_type(fragments[role]));
            for (uint32_t word = 0; word < value.count; word++)
                emit_move(lowering, mailbox(slot++), value.word[word]);
        }
    }
    emit_for_warp(lowering, &made->collective, 0);
    PtxType type = register_type(fragments[MATRIX_D]);
    for (uint32_t i = 0; i < register_count(fragments[MATRIX_D]); i++) {
        Slot first = mailbox(MATRIX_SLOTS * MATRIX_D + i * type.bytes / 4);
        write_operand(lowering, register_of(lowering, operand_at(lowering, 0), i),
                      type.bytes == 8 ? pair_value(first, first + 1) : word_value(first), type);
    }
}

void lower_mma(Lowering *lowering)
{
    take(lowering, "sync");
    take(lowering, "aligned");
    lower_product(lowering, take_shape(lowering), false);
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
    uint32_t bits = element_bits(tile->fragment.element);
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

// PTX wants each row aligned like a fragment. A row that is not gets a load that reports it.
static void check_row(Lowering *lowering, const Tile *tile, Value row)
{
    uint32_t bytes = MIN(16, 4 * fragment_words(tile->fragment)),
             is_aligned = lowering->code->labels++;
    Value low = COMPUTE(lowering, "add.u32", word_value(row.word[0]),
                        constant(lowering, (Word)tile->offset));
    Value excess = COMPUTE(lowering, "and.b32", low, constant(lowering, bytes - 1));
    emit_branch(lowering, COMPUTE(lowering, "setp.eq.u32", excess, constant(lowering, 0)), false,
                is_aligned);
    add_outputs(lowering,
                emit_access_at(lowering, OP_LOAD, row, tile->offset,
                               (MemoryAccess){.size = (uint8_t)bytes}),
                bytes / 4);
    arrput(lowering->code->ops, op_label(is_aligned));
}

static Tile take_tile(Lowering *lowering, bool stores)
{
    int letter = take_one_of(lowering, "a b c d");
    PtxSpace space = take_space(lowering);
    Shape shape = take_shape(lowering);
    if (letter < 0 || !shape.k)
        lower_unsupported(lowering);
    Tile tile = {.is_column_major = take_is_column_major(lowering)};
    tile.fragment = (Fragment){(MatrixRole)letter, shape, take_element(lowering), false};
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
                          tile->offset, (MemoryAccess){.size = (uint8_t)bytes});
}

// Of one access: a whole register where its elements lie side by side, and else one element.
static uint32_t piece_bytes(Lowering *lowering, const Tile *tile)
{
    uint32_t bits = element_bits(tile->fragment.element);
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
    const PtxOperand *registers = operand_at(lowering, 0);
    uint32_t count = register_count(tile.fragment), piece = piece_bytes(lowering, &tile),
             bits = element_bits(tile.fragment.element);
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
    for (uint32_t i = 0; values && i < MAX(registers->count, 1); i++)
        write_operand(lowering, register_of(lowering, registers, i), values[i % count], type);
    arrfree(values);
}

static void lower_tile_store(Lowering *lowering)
{
    Tile tile = take_tile(lowering, true);
    PtxType type = register_type(tile.fragment);
    uint32_t piece = piece_bytes(lowering, &tile), bits = element_bits(tile.fragment.element);
    for (uint32_t byte = 0; byte < 4 * fragment_words(tile.fragment); byte += piece) {
        Value value = read_operand(
            lowering, register_of(lowering, operand_at(lowering, 1), byte / type.bytes), type);
        value = field_of(lowering, value, byte % 4 * 8);
        add_inputs(emit_element_access(lowering, &tile, OP_STORE, byte * 8 / bits, piece), value);
    }
}

void lower_wmma(Lowering *lowering)
{
    take(lowering, "sync");
    take(lowering, "aligned");
    int action = take_one_of(lowering, "mma load store");
    if (action <= 0) {
        lower_product(lowering, take_shape(lowering), true);
        return;
    }
    emit_warp_sync(lowering);
    (action == 1 ? lower_tile_load : lower_tile_store)(lowering);
    emit_warp_sync(lowering);
}

// --- ldmatrix and movmatrix

static void take_eight_by_eight(Lowering *lowering)
{
    take(lowering, "sync");
    take(lowering, "aligned");
    if (!take(lowering, "m8n8") || !take(lowering, "b16"))
        lower_unsupported(lowering);
}

// The lanes that name no row repeat one of those that do.
void lower_load_matrix(Lowering *lowering)
{
    take_eight_by_eight(lowering);
    int doublings = take_one_of(lowering, "x1 x2 x4");
    uint32_t count = 1U << MAX(doublings, 0);
    const PtxOperand *place = address_at(lowering, 1);
    Value address = read_address(lowering, place->items, take_space(lowering));
    emit_warp_sync(lowering);
    if (8 * count < WARP_SIZE) {
        emit_move(lowering, mailbox(0), address.word[0]);
        emit_move(
            lowering, mailbox(1),
            COMPUTE(lowering, "and.b32", lane_number(lowering), constant(lowering, 8 * count - 1))
                .word[0]);
        emit_move(lowering, mailbox(2), constant(lowering, WARP_SIZE - 1).word[0]);
        emit_for_warp(lowering, &COLLECTIVE_SHUFFLE, SHUFFLE_INDEX);
        address = pair_value(slot_new(TAG_REGISTER, new_registers(lowering, 1).first),
                             constant(lowering, HIGH_SHARED).word[0]);
        emit_move(lowering, address.word[0], mailbox(COLLECTIVE_RESULT));
    }
    Value row = add_outputs(
        lowering,
        emit_access_at(lowering, OP_LOAD, address, place->integer, (MemoryAccess){.size = 16}), 4);
    for (uint32_t word = 0; word < row.count; word++)
        emit_move(lowering, mailbox(word), row.word[word]);
    emit_for_warp(lowering, &COLLECTIVE_DEAL_ROWS,
                  count + (take(lowering, "trans") ? MATRIX_TRANSPOSED : 0));
    emit_warp_sync(lowering);
    for (uint32_t i = 0; i < count; i++)
        write_operand(lowering, register_of(lowering, operand_at(lowering, 0), i),
                      word_value(mailbox(MATRIX_SLOTS + i)), TYPE_B32);
}

void lower_move_matrix(Lowering *lowering)
{
    take_eight_by_eight(lowering);
    take(lowering, "trans");
    emit_move(lowering, mailbox(0), read_at(lowering, 1, TYPE_B32).word[0]);
    emit_for_warp(lowering, &COLLECTIVE_TRANSPOSE, 1 + MATRIX_TRANSPOSED);
    write_at(lowering, 0, word_value(mailbox(MATRIX_SLOTS)), TYPE_B32);
}
