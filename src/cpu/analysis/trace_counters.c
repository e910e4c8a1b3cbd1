// Tells `for (i = 0; i < *n; i++)` from a wait: it would end though nobody changed `*n`.
#include "cpu/analysis/tracer.h"
#include "cpu/isa/compute.h"

enum { MOST_COPIES = 4 };

typedef struct {
    const Tracer *tracer;
    const Op *first, *last;
} Loop;

// Whether an operand is what `source` gave in this loop, as it is, converted or negated.
static bool takes(const Loop *loop, const Op *op, const Op *source, int copies_left)
{
    const Tracer *tracer = loop->tracer;
    for (int i = 0; i < op->inputs; i++) {
        uint32_t variable = variable_of(tracer, op->in[i]);
        FOR_EACH (position, variable == NO_VARIABLE ? NULL : tracer->setters[variable]) {
            const Op *setter = &tracer->ops[*position];
            bool is_copy = setter->kind <= OP_MOVE && setter->inputs == 1 &&
                           setter >= loop->first && setter <= loop->last;
            if (setter == source ||
                (is_copy && copies_left && takes(loop, setter, source, copies_left - 1)))
                return true;
        }
    }
    return false;
}

static bool computes(const Op *op, const char *form)
{
    return op->kind == OP_COMPUTE && starts_with(op->computation->forms, form);
}

static bool takes_counter(const Loop *loop, const Op *comparison)
{
    for (const Op *op = loop->first; op < loop->last; op++) {
        const Op *guard = loop->tracer->guards[op - loop->tracer->ops];
        bool is_in_every_round = !guard || guard < loop->first || guard->leaves_loop;
        if (computes(op, "add") && is_in_every_round && takes(loop, op, op, MOST_COPIES) &&
            takes(loop, comparison, op, MOST_COPIES))
            return true;
    }
    return false;
}

static bool ends(const Loop *loop, const Op *comparison)
{
    for (const Op *op = comparison; op <= loop->last; op++)
        if (op->kind == OP_BRANCH && (op == loop->last || op->leaves_loop) &&
            takes(loop, op, comparison, MOST_COPIES))
            return true;
    return false;
}

bool bounds_counter(const Tracer *tracer, const Graph *graph, const Op *load)
{
    const Op *repeat = loop_around(tracer, graph, (uint32_t)(load - tracer->ops));
    if (!repeat)
        return false;
    Loop loop = {tracer, tracer->ops + position_of(graph, repeat->label), repeat};
    for (const Op *op = load; op < repeat; op++)
        if (computes(op, "setp") && takes(&loop, op, load, MOST_COPIES))
            return ends(&loop, op) && takes_counter(&loop, op);
    return false;
}
