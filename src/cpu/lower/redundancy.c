// Does index arithmetic once: before the loops that do not change it, and not again where it
// recurs. -G code works out each address anew, from the thread's number up.
#include "cpu/lower/census.h"

static bool may_move(const Census *census, const Op *op)
{
    bool may = op_is_index_arithmetic(op);
    for (int i = 0; may && i < op->inputs; i++)
        may = census_is_steady(census, op->in[i]);
    for (int i = 0; may && i < op->outputs; i++)
        may = census_is_steady(census, op->out[i]);
    return may;
}

// --- Out of loops

static bool is_known_at(const Census *census, const Op *op, uint32_t position)
{
    for (int i = 0; i < op->inputs; i++)
        if (is_register(op->in[i]) && census_of(census, op->in[i])->defined_at > position)
            return false;
    return true;
}

// The top of the outermost of these loops that leaves the operation's inputs alone, or else `at`.
static uint32_t earliest_place(const Census *census, const Positions *loops, uint32_t at)
{
    FOR_EACH (loop, loops)
        if (is_known_at(census, &census->ops[at], loop->first))
            return loop->first;
    return at;
}

void hoist_invariants(Code *code)
{
    Census census = census_take(code);
    Op **before = NEW_ARRAY(Op *, arrlen(code->ops)); // stb_ds arrays, by the top of their loop
    bool *has_moved = NEW_ARRAY(bool, arrlen(code->ops));
    Positions *loops = NULL;
    for (uint32_t at = 0; at < arrlen(code->ops); at++) {
        const Op *op = &code->ops[at];
        Positions loop = census_loop_at(&census, at);
        while (arrlen(loops) && arrlast(loops).last < at)
            (void)arrpop(loops);
        if (loop.last > at && census_is_entered_at_top(&census, loop))
            arrput(loops, loop);
        uint32_t place = may_move(&census, op) ? earliest_place(&census, loops, at) : at;
        if (place == at)
            continue;
        has_moved[at] = true;
        arrput(before[place], *op);
        for (int i = 0; i < op->outputs; i++)
            census_of(&census, op->out[i])->defined_at = place;
    }
    Op *ops = NULL;
    for (uint32_t at = 0; at < arrlen(code->ops); at++) {
        FOR_EACH (op, before[at])
            arrput(ops, *op);
        arrfree(before[at]);
        if (!has_moved[at])
            arrput(ops, code->ops[at]);
    }
    arrfree(code->ops);
    code->ops = ops;
    arrfree(loops);
    free(before);
    free(has_moved);
    census_free(&census);
}

// --- Not again

typedef struct {
    const Computation *computation;
    Slot in[MAX_INPUTS];
} Expression;

typedef struct {
    Census census;
    HASH_MAP(Expression, uint32_t) positions; // of the operations that every path here has run
    uint32_t *in_order;                       // stb_ds array of the same positions
    Slot *same_as;                            // for each register; or 0
} Known;

static Expression expression_of(const Op *op)
{
    Expression expression = {.computation = op->computation};
    memcpy(expression.in, op->in, op->inputs * sizeof(Slot));
    return expression;
}

static void pass_label(Known *known, uint32_t at)
{
    const Census *census = &known->census;
    Positions jumps = census->labels[census->ops[at].label].jumps;
    if (!jumps.last)
        return;
    uint32_t parting = jumps.first;
    if (jumps.last > at && !census_is_entered_at_top(census, (Positions){at, jumps.last}))
        parting = 0;
    while (arrlen(known->in_order) && arrlast(known->in_order) >= parting) {
        Expression expression = expression_of(&census->ops[arrpop(known->in_order)]);
        (void)hmdel(known->positions, expression);
    }
}

static void pass_computation(Known *known, uint32_t at)
{
    const Op *op = &known->census.ops[at];
    Expression expression = expression_of(op);
    ptrdiff_t entry = hmgeti(known->positions, expression);
    if (entry < 0) {
        hmput(known->positions, expression, at);
        arrput(known->in_order, at);
        return;
    }
    const Slot *result = known->census.ops[known->positions[entry].value].out;
    for (int i = 0; i < op->outputs; i++)
        known->same_as[slot_index(op->out[i])] = result[i];
}

void reuse_results(Code *code)
{
    Known known = {census_take(code), .same_as = NEW_ARRAY(Slot, code->registers)};
    for (uint32_t at = 0; at < arrlen(code->ops); at++) {
        Op *op = &code->ops[at];
        op_rename_inputs(op, known.same_as);
        if (op->kind == OP_LABEL)
            pass_label(&known, at);
        else if (may_move(&known.census, op))
            pass_computation(&known, at);
    }
    hmfree(known.positions);
    arrfree(known.in_order);
    free(known.same_as);
    census_free(&known.census);
}
