// ldmatrix, stmatrix and movmatrix. Each row is an ordinary access by the lane that has its
// address.
#include "cpu/lower/lower_matrix.h"

#include "cpu/isa/matrix_move.h"

enum { ROWS_IN_WORD = 8 }; // of memory, for each word of a fragment

static bool is_shape(Shape shape, uint32_t m, uint32_t n)
{
    return shape.m == m && shape.n == n && !shape.k;
}

static uint32_t take_count(Lowering *lowering)
{
    int doublings = TAKE_ONE_OF(lowering, MOD_x1, MOD_x2, MOD_x4);
    return 1U << MAX(doublings, 0);
}

static const Collective *take_dealing(Lowering *lowering, Shape shape, bool is_transposed)
{
    bool is_bytes = is_shape(shape, is_transposed ? 16 : 8, 16);
    if (is_bytes && take(lowering, MOD_b8x16)) {
        int source = TAKE_ONE_OF(lowering, MOD_b6x16_p32, MOD_b4x16_p64);
        if (source >= 0)
            return source ? &COLLECTIVE_DEAL_4_BITS : &COLLECTIVE_DEAL_6_BITS;
    }
    TypeName type = take_type_name(lowering);
    if (type == TYPE_b8 ? !is_bytes : type != TYPE_b16 || !is_shape(shape, 8, 8))
        lower_unsupported(lowering);
    return type == TYPE_b8 ? &COLLECTIVE_DEAL_BYTES : &COLLECTIVE_DEAL_HALVES;
}

// A lane that supplies no row address repeats the address of another lane.
static Value repeat_addresses(Lowering *lowering, Value address, uint32_t rows)
{
    Value source =
        COMPUTE(lowering, "and.b32", lane_number(lowering), constant(lowering, rows - 1));
    Slot last_lane = constant(lowering, WARP_SIZE - 1).word[0];
    emit_to_mailbox(lowering, 0, (Value){3, {address.word[0], source.word[0], last_lane}});
    emit_for_warp(lowering, &COLLECTIVE_SHUFFLE, SHUFFLE_INDEX);
    address = pair_value(new_value(lowering, 1).word[0], constant(lowering, HIGH_SHARED).word[0]);
    emit_move(lowering, address.word[0], mailbox(COLLECTIVE_RESULT));
    return address;
}

void lower_load_matrix(Lowering *lowering)
{
    Shape shape = take_shape(lowering);
    bool is_transposed = take(lowering, MOD_trans);
    const Collective *dealing = take_dealing(lowering, shape, is_transposed);
    uint32_t words = take_count(lowering) * shape.m / ROWS_IN_WORD;
    if (words > ROW_WORDS)
        lower_unsupported_part(lowering, "`.x4`");
    const PtxOperand *place = address_at(lowering, 1);
    Value address = read_address(lowering, place->items, take_space(lowering));
    emit_warp_sync(lowering);
    if (ROWS_IN_WORD * words < WARP_SIZE)
        address = repeat_addresses(lowering, address, ROWS_IN_WORD * words);
    Op *load = emit_access_at(lowering, OP_LOAD, address, place->integer,
                              access_of(lowering, 4 * ROW_WORDS));
    emit_to_mailbox(lowering, 0, add_outputs(lowering, load, ROW_WORDS));
    emit_for_warp(lowering, dealing, words + is_transposed * MOVE_TRANSPOSED);
    emit_warp_sync(lowering);
    for (uint32_t i = 0; i < words; i++)
        write_operand(lowering, register_at(lowering, 0, i), word_value(mailbox(MOVED_SLOT + i)),
                      TYPE_B32);
}

void lower_store_matrix(Lowering *lowering)
{
    Shape shape = take_shape(lowering);
    bool is_transposed = take(lowering, MOD_trans);
    TypeName type = take_type_name(lowering);
    if (type == TYPE_b8 ? !is_shape(shape, 16, 8) || !is_transposed
                        : type != TYPE_b16 || !is_shape(shape, 8, 8))
        lower_unsupported(lowering);
    uint32_t words = take_count(lowering), past = lowering->code->labels++;
    const PtxOperand *place = address_at(lowering, 0);
    Value address = read_address(lowering, place->items, take_space(lowering));
    for (uint32_t i = 0; i < words; i++)
        emit_to_mailbox(lowering, i, read_operand(lowering, register_at(lowering, 1, i), TYPE_B32));
    emit_warp_sync(lowering);
    emit_for_warp(lowering,
                  type == TYPE_b8 ? &COLLECTIVE_COLLECT_BYTES : &COLLECTIVE_COLLECT_HALVES,
                  ROW_WORDS + is_transposed * MOVE_TRANSPOSED);

    Value row = new_value(lowering, ROW_WORDS);
    for (uint32_t i = 0; i < ROW_WORDS; i++)
        emit_move(lowering, row.word[i], mailbox(MOVED_SLOT + i));
    if (ROWS_IN_WORD * words < WARP_SIZE)
        emit_branch(lowering,
                    COMPUTE(lowering, "setp.ge.u32", lane_number(lowering),
                            constant(lowering, ROWS_IN_WORD * words)),
                    false, past);
    add_inputs(emit_access_at(lowering, OP_STORE, address, place->integer,
                              access_of(lowering, 4 * ROW_WORDS)),
               row);
    arrput(lowering->code->ops, op_label(past));
    emit_warp_sync(lowering);
}

void lower_move_matrix(Lowering *lowering)
{
    if (!is_shape(take_shape(lowering), 8, 8) || take_type_name(lowering) != TYPE_b16)
        lower_unsupported(lowering);
    take(lowering, MOD_trans);
    emit_to_mailbox(lowering, 0, read_at(lowering, 1, TYPE_B32));
    emit_for_warp(lowering, &COLLECTIVE_TRANSPOSE, 1);
    write_at(lowering, 0, word_value(mailbox(MOVED_SLOT)), TYPE_B32);
}
