#include "cpu/lower/census.h"

static void widen_to(Positions *stretch, uint32_t position)
{
    *stretch = (Positions){stretch->last ? stretch->first : position, position};
}

static void count(Census *census, uint32_t at)
{
    const Op *op = &census->ops[at];
    if (op->kind == OP_LABEL)
        census->labels[op->label].position = at;
    if (op->kind == OP_BRANCH)
        widen_to(&census->labels[op->label].jumps, at);
    for (int i = 0; i < op->inputs + op->outputs; i++) {
        bool is_read = i < op->inputs;
        RegisterCensus *own = census_of(census, is_read ? op->in[i] : op->out[i - op->inputs]);
        if (!own)
            continue;
        widen_to(&own->mentions, at);
        own->uses += is_read;
        own->definitions += !is_read;
        own->defined_at = is_read ? own->defined_at : at;
    }
}

static bool gives_unset(const Census *census, const Op *op)
{
    bool is_unset = op->kind == OP_UNSET;
    for (int i = 0; op->kind <= OP_MOVE && !is_stack_load(op) && i < op->inputs; i++)
        is_unset |= is_register(op->in[i]) ? census_of(census, op->in[i])->may_be_unset
                                           : slot_tag(op->in[i]) != TAG_INPUT;
    return is_unset;
}

Census census_take(const Code *code)
{
    Census census = {code->ops, NEW_ARRAY(RegisterCensus, code->registers),
                     NEW_ARRAY(LabelCensus, code->labels)};
    for (uint32_t at = 0; at < arrlen(code->ops); at++)
        count(&census, at);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        FOR_EACH (op, code->ops)
            for (int i = gives_unset(&census, op) ? op->outputs : 0; i-- > 0;) {
                RegisterCensus *own = census_of(&census, op->out[i]);
                if (own && !own->may_be_unset)
                    has_grown = own->may_be_unset = true;
            }
    }
    return census;
}

void census_free(Census *census)
{
    free(census->registers);
    free(census->labels);
}

bool census_is_entered_at_top(const Census *census, Positions loop)
{
    for (const Op *op = census->ops + loop.first; op <= census->ops + loop.last; op++) {
        Positions jumps = op->kind == OP_LABEL ? census->labels[op->label].jumps : (Positions){0};
        if (jumps.last && !lies_in(jumps, loop))
            return false;
    }
    return true;
}
