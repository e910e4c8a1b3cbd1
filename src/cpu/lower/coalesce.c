// Drops the copies that a compiler makes where paths join. Each path leaves a variable's value in
// one register, and the join copies that to another.
#include "cpu/lower/census.h"

enum { FARTHEST = 64 }; // in operations, from where a value is made to its copy

static bool is_copy(const Op *op)
{
    return op->kind == OP_MOVE && !op->mode && is_register(op->in[0]) && is_register(op->out[0]);
}

static bool reads(const Op *op, Slot slot)
{
    for (int i = 0; i < op->inputs; i++)
        if (op->in[i] == slot)
            return true;
    return false;
}

// --- The copy at the join

// NULL unless there is just one.
static const Op *successor(const Census *census, const Op *op)
{
    if (op->kind == OP_BRANCH && !op->inputs)
        return census->ops + census->labels[op->label].position;
    return op->kind <= OP_ATOMIC || op->kind == OP_LABEL ? op + 1 : NULL;
}

// The register to which the code goes on to copy this result, before anything reads the old copy.
static Slot copy_ahead(const Census *census, const Op *setter, Slot result)
{
    const Op *copy = setter->kind <= OP_UNSET ? setter + 1 : NULL;
    for (int steps = 0; copy && !(is_copy(copy) && copy->in[0] == result); steps++)
        copy = steps < FARTHEST ? successor(census, copy) : NULL;
    if (!copy || census_of(census, copy->out[0])->definitions != 1)
        return 0;
    for (const Op *op = setter + 1; op != copy; op = successor(census, op))
        if (reads(op, copy->out[0]))
            return 0;
    return copy->out[0];
}

// Where every value of a register is copied at once, the register can stand for its copy.
static void read_originals(Code *code)
{
    Census census = census_take(code);
    Slot *copies = NEW_ARRAY(Slot, code->registers), *originals = NEW_ARRAY(Slot, code->registers);
    uint32_t *agreeing = NEW_ARRAY(uint32_t, code->registers);
    FOR_EACH (op, code->ops)
        for (int i = 0; i < op->outputs; i++) {
            const RegisterCensus *own = census_of(&census, op->out[i]);
            Slot copy = own && own->definitions > 1 ? copy_ahead(&census, op, op->out[i]) : 0;
            uint32_t index = slot_index(op->out[i]);
            if (!copy || (copies[index] && copies[index] != copy))
                continue;
            copies[index] = copy;
            if (++agreeing[index] == own->definitions)
                originals[slot_index(copy)] = op->out[i];
        }
    // A branch on an uninitialized condition changes its register; see judge_branch().
    FOR_EACH (op, code->ops)
        if (op->kind != OP_BRANCH)
            op_rename_inputs(op, originals);
    free(copies);
    free(originals);
    free(agreeing);
    census_free(&census);
}

// --- The copy on the way there

// The operation that could write the copy's register itself, or NULL.
static Op *sole_supplier(const Census *census, Op *copy)
{
    const RegisterCensus *source = census_of(census, copy->in[0]);
    ptrdiff_t distance = copy - (census->ops + source->defined_at);
    if (source->definitions != 1 || source->uses != 1 || distance < 1 || distance > FARTHEST)
        return NULL;
    Op *supplier = copy - distance;
    for (const Op *op = supplier + 1; op < copy; op++)
        if (op->kind == OP_LABEL
                ? census->labels[op->label].jumps.last != 0
                : op->kind > OP_ATOMIC || reads(op, copy->out[0]) || op_sets(op, copy->out[0]))
            return NULL;
    bool may_overwrite_input = supplier->kind == OP_COMPUTE || is_copy(supplier);
    return may_overwrite_input && !op_sets(supplier, copy->out[0]) ? supplier : NULL;
}

static void write_to_copies(Code *code)
{
    Census census = census_take(code);
    FOR_EACH (op, code->ops) {
        Op *supplier = is_copy(op) ? sole_supplier(&census, op) : NULL;
        if (!supplier)
            continue;
        for (int i = 0; i < supplier->outputs; i++)
            supplier->out[i] = supplier->out[i] == op->in[0] ? op->out[0] : supplier->out[i];
        census_of(&census, op->out[0])->defined_at = (uint32_t)(supplier - code->ops);
        op->inputs = op->outputs = 0;
    }
    census_free(&census);
}

void coalesce_copies(Code *code)
{
    read_originals(code);
    drop_dead_code(code);
    write_to_copies(code);
    drop_dead_code(code);
}
