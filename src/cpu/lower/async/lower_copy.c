// cp.async: a load, and a store that stays in flight.
#include "cpu/lower/lower.h"

#include "cpu/memory/async_copy.h"

static Value load(Lowering *lowering, Value address, int64_t offset, uint32_t bytes)
{
    MemoryAccess access = ir_copy_source(lowering->ir, lowering->instruction);
    access.size = (uint8_t)bytes;
    Op *op = emit_access_at(lowering, OP_LOAD, address, offset, access);
    return add_outputs(lowering, op, (bytes + 3) / 4);
}

static Value load_whole(Lowering *lowering, Value address, int64_t offset, uint32_t bytes)
{
    Value value = load(lowering, address, offset, bytes);
    Roots roots = ir_copy_source(lowering->ir, lowering->instruction).roots;
    if (lowering->ir->traits.written & ~ROOT_PRIVATE &
        (roots & ROOT_UNKNOWN ? ~0ULL : roots | ROOT_UNKNOWN)) {
        Op *note = emit(lowering, OP_EFFECT, run_note_copy_source);
        add_inputs(note, address);
        add_inputs(note, value);
        note->offset = offset;
    }
    return value;
}

static void skip_unless(Lowering *lowering, const char *test, Value wanted, uint32_t bytes,
                        uint32_t label)
{
    emit_branch(lowering, COMPUTE(lowering, test, wanted, constant(lowering, bytes)), true, label);
}

// Bytes beyond src-size are zeros, and their source is not read. A misaligned source is loaded
// whole, so that the load reports it.
static Value load_part(Lowering *lowering, Value address, int64_t offset, uint32_t bytes,
                       Value wanted)
{
    uint32_t partly = lowering->code->labels++, done = lowering->code->labels++;
    Value value = new_value(lowering, bytes / 4);
    for (uint32_t i = 0; i < value.count; i++)
        emit_move(lowering, value.word[i], constant(lowering, 0).word[0]);
    skip_unless(lowering, "setp.ne.u32", wanted, 0, done);
    Value low = low_word_at(lowering, address, offset);
    Value excess = COMPUTE(lowering, "and.b32", low, constant(lowering, bytes - 1));
    Value reach = COMPUTE(lowering, "mad.lo.u32", excess, constant(lowering, bytes), wanted);
    skip_unless(lowering, "setp.ge.u32", reach, bytes, partly);
    emit_moves(lowering, value, load_whole(lowering, address, offset, bytes));
    arrput(lowering->code->ops, op_jump(done, lowering->instruction->site));

    arrput(lowering->code->ops, op_label(partly));
    for (uint32_t byte = 0; byte + 1 < bytes; byte++) {
        skip_unless(lowering, "setp.gt.u32", wanted, byte, done);
        Value word = word_value(value.word[byte / 4]),
              loaded = load(lowering, address, offset + byte, 1);
        emit_moves(lowering, word, with_field(lowering, word, loaded, byte % 4 * 8, 8));
    }
    arrput(lowering->code->ops, op_label(done));
    return value;
}

void lower_copy(Lowering *lowering)
{
    bool has_policy = take(lowering, MOD_cache_policy);
    const PtxOperand *size = operand_at(lowering, 2), *source = address_at(lowering, 1);
    uint32_t bytes = (uint32_t)size->integer;
    PtxSpace to = take_space(lowering), from = take_space(lowering);
    if (to != PTX_SPACE_SHARED || from != PTX_SPACE_GLOBAL || size->kind != PTX_INTEGER ||
        (bytes != 4 && bytes != 8 && bytes != 16))
        lower_unsupported(lowering);

    Value address = read_address(lowering, source->items, PTX_SPACE_GLOBAL), value;
    const PtxOperand *limit =
        lowering->instruction->operand_count > 3U + has_policy ? operand_at(lowering, 3) : NULL;
    if (!limit || (limit->kind == PTX_INTEGER && limit->integer == bytes)) {
        value = load_whole(lowering, address, source->integer, bytes);
    } else {
        Value wanted = read_operand(lowering, limit, TYPE_B32);
        if (limit->kind == PTX_REGISTER && lowering->ir->registers[limit->index].class == 'p')
            wanted = COMPUTE(lowering, "selp.b32", constant(lowering, 0), constant(lowering, bytes),
                             wanted);
        value = load_part(lowering, address, source->integer, bytes, wanted);
    }
    Op *store =
        emit_access(lowering, OP_STORE, address_at(lowering, 0), access_of(lowering, bytes));
    add_inputs(store, value);
    store->mode = STORE_IS_ASYNCHRONOUS;
}

void lower_copy_group(Lowering *lowering)
{
    if (lowering->opcode.operation == PTX_cp_async_commit_group)
        emit(lowering, OP_EFFECT, run_commit_copies);
    else if (lowering->opcode.operation == PTX_cp_async_wait_all)
        emit(lowering, OP_EFFECT, run_wait_for_copies)->offset = WAIT_FOR_ALL_COPIES;
    else
        emit(lowering, OP_EFFECT, run_wait_for_copies)->offset = operand_at(lowering, 0)->integer;
}
