// Branches, calls, frames, and the ways in which a thread ends. A callee gets its arguments and
// gives its results through the mailbox.
#include "cpu/lower/lower.h"

#include "cpu/check/taint.h"
#include "cpu/isa/builtin.h"
#include "cpu/memory/local.h"

void lower_branch(Lowering *lowering)
{
    const Instruction *branch = lowering->instruction;
    Value predicate = {0};
    if (branch->guard) {
        PtxOperand guard = *branch->guard;
        guard.negated = false;
        predicate = read_operand(lowering, &guard, TYPE_B32);
    }
    emit_branch(lowering, predicate, branch->guard && branch->guard->negated, branch->target);
    if (lowering->ir->code + branch->target <= branch)
        arrlast(lowering->code->ops).loop = branch->loop;
    else
        arrlast(lowering->code->ops).leaves_loop = branch->leaves_loop;
}

void lower_exit(Lowering *lowering)
{
    emit(lowering, OP_STOP, run_exit);
}

void lower_trap(Lowering *lowering)
{
    emit(lowering, OP_STOP, run_trap);
}

// --- The start of a function

// A register that may be read before it is set is marked uninitialized, but only in the user's own
// code: libraries leave unused values unset on purpose.
void lower_unset(Lowering *lowering)
{
    const PtxOperand *unset = operand_at(lowering, 0);
    Value words = read_operand(lowering, unset, lowering->ir->registers[unset->index]);
    for (uint32_t i = 0; i < words.count; i++) {
        emit_move(lowering, words.word[i], constant(lowering, 0).word[0]);
        if (!site_is_in_algorithm(lowering->instruction->site)) {
            arrlast(lowering->code->ops).kind = OP_UNSET;
            arrlast(lowering->code->ops).run = run_unset;
        }
    }
}

static uint32_t frame_number(Lowering *lowering, LocalFrame frame)
{
    Kernel *kernel = lowering->decoder->kernel;
    if (hmgeti(lowering->frame_numbers, frame) < 0) {
        if (arrlen(kernel->frames) == MAX_FRAMES)
            decoder_refuse(lowering->decoder, "it has more than 65536 stack frames");
        hmput(lowering->frame_numbers, frame, (uint32_t)arrlen(kernel->frames));
        arrput(kernel->frames, frame);
    }
    return (kernel->first_frame + hmget(lowering->frame_numbers, frame)) % MAX_FRAMES;
}

void lower_frame(Lowering *lowering)
{
    const StackVariable *frame = ir_stack_variable(operand_at(lowering, 0));
    const PtxVariable *variable = &frame->variable;
    uint32_t number = frame_number(
        lowering,
        (LocalFrame){variable->name, variable->source_name, (uint32_t)variable->offset / 4,
                     (uint32_t)variable->size, variable->lead, variable->is_from_depot,
                     .may_be_outlived = frame->may_be_outlived});
    Slot name = slot_new(TAG_REGISTER, lowering->variable_words[variable->number]);
    emit_move(lowering, name, constant(lowering, HIGH_LOCAL | number << FRAME_SHIFT).word[0]);
    if (frame->callee) { // its address moves with the depth of calls
        arrlast(lowering->code->ops).kind = OP_EFFECT;
        arrlast(lowering->code->ops).run = run_name_frame;
    }
    Op *op = emit(lowering, OP_EFFECT, run_open_frame);
    add_inputs(op, word_value(name));
    op->mode = site_is_in_algorithm(lowering->instruction->site);
}

// --- Calls

// Moves arguments or results from the mailbox, or to it. Returns the number of words.
static uint32_t through_mailbox(Lowering *lowering, const PtxOperand *list, bool sets)
{
    uint32_t index = 0;
    FOR_ITEMS (item, list) {
        for (uint32_t word = 0; 4 * word < ir_passed_bytes(lowering->ir, item); word++, index++) {
            Slot own = item->kind == PTX_REGISTER
                           ? slot_new(TAG_REGISTER, lowering->first_word[item->index] + word)
                           : passed_words(lowering, item->variable, 4 * word, 4, sets).word[0];
            emit_move(lowering, sets ? own : mailbox(index), sets ? mailbox(index) : own);
        }
    }
    return index;
}

void lower_call(Lowering *lowering)
{
    const Instruction *call = lowering->instruction;
    take(lowering, MOD_uni);
    Value pointer = call->callee ? (Value){0} : read_at(lowering, 2, TYPE_B64);
    uint32_t words = through_mailbox(lowering, operand_at(lowering, 1), false);
    Op *op = emit(lowering, OP_EFFECT, call->callee ? run_call : run_call_pointer);
    add_inputs(op, pointer);
    op->label = hmget(lowering->callee_numbers, call->callee);
    op->data = call->print;
    if (call->callee && !call->callee->has_body)
        builtin_bind(op, call->callee, words);
    through_mailbox(lowering, operand_at(lowering, 0), true);
}

void lower_enter(Lowering *lowering)
{
    uint32_t number = hmget(lowering->callee_numbers, lowering->instruction->callee);
    lowering->decoder->kernel->callees[number].label = lowering->code->labels;
    arrput(lowering->code->ops, op_label(lowering->code->labels++));
    emit(lowering, OP_EFFECT, run_enter)->label = number;
    through_mailbox(lowering, operand_at(lowering, 0), true);
}

void lower_leave(Lowering *lowering)
{
    through_mailbox(lowering, operand_at(lowering, 0), false);
    emit(lowering, OP_STOP, run_leave)->label =
        hmget(lowering->callee_numbers, lowering->instruction->callee);
}
