// Adds the operations of cpu/check/local_pointers.h where the address of one of the user's local
// variables may leave its thread, and where it may arrive in another.
#include "cpu/lower/lower.h"

#include "cpu/check/local_pointers.h"

static bool may_be_local_address(const Ir *ir, const PtxOperand *value)
{
    const PtxVariable *variable = ir_provenance(ir, value).variable;
    return variable && variable->is_from_depot;
}

// A load or store of 64-bit elements, outside the thread's own memory as far as is known.
static bool may_move_pointers(const Ir *ir, const Instruction *transfer)
{
    return ir_accesses_memory(transfer) && OPCODE_IS(transfer->opcode, PTX_ld, PTX_st) &&
           transfer->access.element.bytes == sizeof(void *) && !transfer->access.element.is_float &&
           !as_stack_variable(provenance_variable(ir_provenance(ir, ir_address(transfer))));
}

static bool may_publish(const Ir *ir, const Instruction *store)
{
    return store->effect == EFFECT_STORE && may_move_pointers(ir, store) &&
           may_be_local_address(ir, ir_operand(store, 1));
}

bool publishes_local_pointers(const Ir *ir)
{
    FOR_EACH (instruction, ir->code)
        if (may_publish(ir, instruction))
            return true;
    return false;
}

static Op *emit_at_element(Lowering *lowering, Handler *run, Value value, uint32_t element)
{
    const PtxOperand *place = ir_address(lowering->instruction);
    Value address = read_address(lowering, place->items, lowering->instruction->opcode->space);
    Op *op = emit(lowering, OP_EFFECT, run);
    add_inputs(op, address);
    add_inputs(op, word_value(value.word[2 * element + 1]));
    op->offset = place->integer + (int64_t)(element * sizeof(void *));
    return op;
}

void publish_pointers(Lowering *lowering, Value stored)
{
    if (lowering->publishes_pointers && may_publish(lowering->ir, lowering->instruction))
        for (uint32_t i = 0; i < stored.count / 2; i++)
            emit_at_element(lowering, run_publish_pointer, stored, i);
}

Value receive_pointers(Lowering *lowering, Value loaded)
{
    if (lowering->publishes_pointers && may_move_pointers(lowering->ir, lowering->instruction))
        for (uint32_t i = 0; i < loaded.count / 2; i++) {
            Op *op = emit_at_element(lowering, run_receive_pointer, loaded, i);
            loaded.word[2 * i + 1] = add_outputs(lowering, op, 1).word[0];
        }
    return loaded;
}

// The shuffle is made again, with the lanes' numbers, to learn where each word came from.
Value receive_shuffled(Lowering *lowering)
{
    Value result = word_value(mailbox(COLLECTIVE_RESULT));
    if (!may_be_local_address(lowering->ir, operand_at(lowering, 1)))
        return result;
    Op shuffle = arrlast(lowering->code->ops);
    Value word = new_value(lowering, 1);
    emit_moves(lowering, word, result);
    emit_move(lowering, mailbox(0),
              decoder_input(lowering->decoder, (Input){INPUT_SPECIAL, SPECIAL_LANE}));
    arrput(lowering->code->ops, shuffle);
    Op *op = emit(lowering, OP_EFFECT, run_receive_shuffled);
    add_inputs(op, word);
    add_inputs(op, result);
    return add_outputs(lowering, op, 1);
}
