// Branches, calls, and the ways in which a thread ends.
#include "cpu/lower/lower.h"

#include "cpu/exec/warp.h"
#include "cpu/isa/builtin.h"

static uint32_t label_of(uint32_t ptx_label)
{
    return RETURN_LABEL + 1 + ptx_label;
}

static uint32_t label_at(Lowering *lowering, uint32_t index)
{
    const PtxOperand *target = operand_at(lowering, index);
    if (target->kind != PTX_LABEL)
        lower_unsupported(lowering);
    return target->index;
}

void lower_branch(Lowering *lowering)
{
    take(lowering, "uni");
    const PtxOperand *guard = lowering->instruction->guard;
    Value predicate = guard ? read_operand(lowering, guard, TYPE_B32) : (Value){0};
    emit_branch(lowering, predicate, false, label_of(label_at(lowering, 0)));
}

void lower_branch_table(Lowering *lowering)
{
    take(lowering, "idx");
    take(lowering, "uni");
    Value index = read_at(lowering, 0, TYPE_B32);
    const uint32_t *targets = lowering->function->labels[label_at(lowering, 1)].targets;
    for (uint32_t i = 0; i < arrlen(targets); i++) {
        Value is_chosen = COMPUTE(lowering, "setp.eq.u32", index, constant(lowering, i));
        emit_branch(lowering, is_chosen, false, label_of(targets[i]));
    }
    emit(lowering, OP_STOP, run_trap);
}

void lower_return(Lowering *lowering)
{
    take(lowering, "uni");
    emit_branch(lowering, (Value){0}, false, lowering->exit_label);
}

void lower_exit(Lowering *lowering)
{
    emit(lowering, OP_STOP, run_exit);
}

void lower_trap(Lowering *lowering)
{
    emit(lowering, OP_STOP, run_trap);
}

// The words of a list of arguments or results, as an stb_ds array.
static Slot *words_of_list(Lowering *lowering, const PtxOperand *list)
{
    Slot *words = NULL;
    for (uint32_t i = 0; list && i < list->count; i++) {
        const PtxOperand *item = &list->items[i];
        if (item->kind == PTX_VARIABLE) {
            RegisterRange span = hmget(lowering->variables, item->variable);
            for (uint32_t k = 0; k < span.count; k++)
                arrput(words, slot_new(TAG_REGISTER, span.first + k));
        } else {
            PtxType type =
                item->kind == PTX_REGISTER ? lowering->function->registers[item->index] : TYPE_B32;
            Value value = read_operand(lowering, item, type);
            for (uint32_t k = 0; k < value.count; k++)
                arrput(words, value.word[k]);
        }
    }
    return words;
}

static const PtxOperand *list_at(Lowering *lowering, uint32_t index)
{
    const PtxInstruction *call = lowering->instruction;
    return index < call->operand_count && call->operands[index].kind == PTX_LIST
               ? &call->operands[index]
               : NULL;
}

// call (results), function, (arguments), prototype; of which only the function must be there.
void lower_call(Lowering *lowering)
{
    take(lowering, "uni");
    uint32_t position = list_at(lowering, 0) ? 1 : 0;
    const PtxOperand *target = operand_at(lowering, position);
    Call call = {0};
    Value address = {0};
    if (target->kind == PTX_SYMBOL)
        call.callee = ptx_resolve(lowering->decoder->kernel->program, lowering->function->module,
                                  target->name)
                          .function;
    if (!call.callee)
        address = read_operand(lowering, target, TYPE_B64);

    Slot *arguments = words_of_list(lowering, list_at(lowering, position + 1));
    Slot *results = words_of_list(lowering, list_at(lowering, 0));
    call.arguments = new_registers(lowering, (uint32_t)arrlen(arguments));
    call.results = new_registers(lowering, (uint32_t)arrlen(results));

    for (uint32_t i = 0; i < call.arguments.count; i++)
        emit_move(lowering, slot_new(TAG_REGISTER, call.arguments.first + i), arguments[i]);
    Op *op = emit(lowering, OP_CALL, NULL);
    add_inputs(op, address);
    op->data = memcpy(NEW(Call), &call, sizeof call);
    for (uint32_t i = 0; i < call.results.count; i++)
        emit_move(lowering, results[i], slot_new(TAG_REGISTER, call.results.first + i));
    arrfree(arguments);
    arrfree(results);
}
