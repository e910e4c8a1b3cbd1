// Where paths join, what was set since they parted is forgotten. At the top of a loop, all is.
#include "cpu/lower/known_stack.h"

#include "cpu/memory/local.h"

#define NO_JUMP UINT32_MAX

KnownStack known_stack_new(const Decoder *decoder)
{
    const Code *code = &decoder->code;
    KnownStack stack = {
        .decoder = decoder,
        .words = NEW_ARRAY(Slot, decoder->stack_words + 1),
        .first_jump = NEW_ARRAY(uint32_t, code->labels),
        .is_reached_late = NEW_ARRAY(bool, code->labels),
        .is_reachable = true,
    };
    memset(stack.first_jump, 0xff, code->labels * sizeof(uint32_t));
    bool *is_placed = NEW_ARRAY(bool, code->labels);
    FOR_EACH (op, code->ops) {
        if (op->kind == OP_LABEL)
            is_placed[op->label] = true;
        if (op->kind == OP_BRANCH)
            stack.is_reached_late[op->label] |= is_placed[op->label];
    }
    free(is_placed);
    stack.is_reached_late[decoder->entry_label] = true;
    FOR_EACH (callee, decoder->kernel->callees)
        stack.is_reached_late[callee->label] = true;
    return stack;
}

void known_stack_free(KnownStack *stack)
{
    free(stack->words);
    arrfree(stack->changed);
    free(stack->first_jump);
    free(stack->is_reached_late);
}

Slot known_stack_read(const KnownStack *stack, Slot slot)
{
    return slot_tag(slot) == TAG_STACK ? stack->words[slot_index(slot)] ?: slot : slot;
}

static void forget_since(KnownStack *stack, uint32_t position)
{
    for (size_t i = MAX(position, stack->forgotten); i < arrlenu(stack->changed); i++)
        stack->words[stack->changed[i]] = 0;
    if (position <= stack->forgotten)
        stack->forgotten = (uint32_t)arrlen(stack->changed);
}

static bool may_write_stack(const Op *op)
{
    return op->run == run_call || op->run == run_call_pointer ||
           (op->kind == OP_STORE && op->access.space != PTX_SPACE_GLOBAL &&
            op->access.space != PTX_SPACE_SHARED);
}

static void open_frame(KnownStack *stack, const Op *op)
{
    Word name = 0;
    const LocalFrame *frame = decoder_is_constant(stack->decoder, op->in[0], &name)
                                  ? local_frame_named(stack->decoder->kernel, name)
                                  : NULL;
    if (frame)
        memset(stack->words + frame->first_word, 0, ROUND_UP(frame->size, sizeof(Slot)));
    else
        forget_since(stack, 0);
}

void known_stack_pass(KnownStack *stack, const Op *op)
{
    if (op->kind == OP_LABEL) {
        uint32_t parted = stack->is_reached_late[op->label] ? 0 : stack->first_jump[op->label];
        stack->is_reachable |= parted != NO_JUMP;
        forget_since(stack, parted);
    } else if (op->kind == OP_BRANCH) {
        stack->first_jump[op->label] =
            MIN(stack->first_jump[op->label], (uint32_t)arrlen(stack->changed));
        stack->is_reachable = op->inputs;
    } else if (op->run == run_open_frame) {
        open_frame(stack, op);
    } else if (may_write_stack(op)) {
        forget_since(stack, 0);
    }
    for (int i = 0; i < op->outputs; i++)
        if (slot_tag(op->out[i]) == TAG_STACK) {
            bool is_known = op->kind == OP_MOVE && slot_tag(op->in[0]) == TAG_INPUT;
            stack->words[slot_index(op->out[i])] = is_known ? op->in[0] : 0;
            arrput(stack->changed, slot_index(op->out[i]));
        }
}
