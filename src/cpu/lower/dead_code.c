// Drops operations that have no effect.
#include "cpu/lower/code.h"

static bool is_needed(const Op *op, const bool *is_used)
{
    for (int i = 0; i < op->outputs; i++)
        if (!is_register(op->out[i]) || is_used[slot_index(op->out[i])])
            return true;
    return op->kind > OP_UNSET;
}

// From the last operation back, so that only a loop's own variables take another round.
bool *find_used(const Code *code)
{
    bool *is_used = NEW_ARRAY(bool, code->registers);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = arrlenu(code->ops); i-- > 0;) {
            const Op *op = &code->ops[i];
            for (int k = is_needed(op, is_used) ? op->inputs : 0; k-- > 0;)
                if (is_register(op->in[k]) && !is_used[slot_index(op->in[k])])
                    has_grown = is_used[slot_index(op->in[k])] = true;
        }
    }
    return is_used;
}

void drop_unused(Code *code, const bool *is_used)
{
    size_t kept = 0;
    FOR_EACH (op, code->ops)
        if (is_needed(op, is_used))
            code->ops[kept++] = *op;
    arrsetlen(code->ops, kept);
}

void drop_dead_code(Code *code)
{
    bool *is_used = find_used(code);
    drop_unused(code, is_used);
    free(is_used);
}

void drop_overwritten(Code *code)
{
    uint32_t *set_in = NEW_ARRAY(uint32_t, code->registers), stretch = 1;
    size_t first_kept = arrlenu(code->ops);
    for (size_t i = first_kept; i-- > 0;) {
        const Op *op = &code->ops[i];
        stretch += op->kind == OP_BRANCH || op->kind == OP_STOP;
        if ((op->kind == OP_MOVE || op->kind == OP_UNSET) && is_register(op->out[0])) {
            if (set_in[slot_index(op->out[0])] == stretch)
                continue;
            set_in[slot_index(op->out[0])] = stretch;
        }
        for (int k = 0; k < op->inputs; k++)
            if (is_register(op->in[k]))
                set_in[slot_index(op->in[k])] = 0;
        code->ops[--first_kept] = *op;
    }
    arrdeln(code->ops, 0, first_kept);
    free(set_in);
}

void drop_idle_branches(Code *code)
{
    size_t kept = 0;
    FOR_EACH (op, code->ops) {
        bool is_idle = op->kind == OP_BRANCH && (!op->inputs || slot_tag(op->in[0]) == TAG_INPUT) &&
                       op < &arrlast(code->ops) && op[1].kind == OP_LABEL &&
                       op[1].label == op->label;
        if (!is_idle)
            code->ops[kept++] = *op;
    }
    arrsetlen(code->ops, kept);
}
