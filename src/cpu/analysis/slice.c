// Backward slices, which pay no regard to the order of the operations.
#include "cpu/analysis/tracer.h"

uint32_t variable_of(const Tracer *tracer, Slot slot)
{
    switch (slot_tag(slot)) {
    case TAG_REGISTER:
        return slot_index(slot);
    case TAG_STACK:
        return tracer->decoder->code.registers + slot_index(slot);
    case TAG_MAILBOX:
        return tracer->variables - 1;
    default:
        return NO_VARIABLE;
    }
}

// A call passes 16 bits as 32.
int copies(const Tracer *tracer UNUSED, const Op *op)
{
    bool is_copy = op->kind == OP_MOVE ||
                   (op->kind == OP_COMPUTE && starts_with(op->computation->forms, "cvt.u32.u16"));
    return is_copy ? 0 : MAX_INPUTS;
}

int computations(const Tracer *tracer UNUSED, const Op *op)
{
    return op->kind <= OP_MOVE ? 0 : MAX_INPUTS;
}

int chosen_conditions(const Tracer *tracer, const Op *op)
{
    return tracer->is_chosen[op - tracer->ops] ? 0 : MAX_INPUTS;
}

static void include(const Tracer *tracer, bool *slice, uint32_t **pending, const Op *op, int first)
{
    for (int i = first; i < op->inputs; i++) {
        uint32_t variable = variable_of(tracer, op->in[i]);
        if (variable != NO_VARIABLE && !slice[variable]) {
            slice[variable] = true;
            arrput(*pending, variable);
        }
    }
}

static bool *take_slice(const Tracer *tracer, InputChoice *starts, InputChoice *follows,
                        bool follows_choices)
{
    bool *slice = NEW_ARRAY(bool, tracer->variables);
    uint32_t *pending = NULL;
    FOR_EACH (op, tracer->ops)
        include(tracer, slice, &pending, op, starts(tracer, op));
    while (arrlen(pending)) {
        const uint32_t *setters = tracer->setters[arrpop(pending)];
        bool is_chosen = follows_choices && arrlen(setters) > 1;
        FOR_EACH (setter, setters) {
            const Op *op = &tracer->ops[*setter],
                     *guard = is_chosen ? tracer->guards[*setter] : NULL;
            include(tracer, slice, &pending, op, follows(tracer, op));
            if (guard && tracer->in_loop[guard - tracer->ops])
                include(tracer, slice, &pending, guard, 0);
        }
    }
    arrfree(pending);
    return slice;
}

bool *slice_from(const Tracer *tracer, InputChoice *starts, InputChoice *follows)
{
    return take_slice(tracer, starts, follows, false);
}

bool *slice_through_choices(const Tracer *tracer, InputChoice *starts)
{
    return take_slice(tracer, starts, computations, true);
}

bool feeds(const Tracer *tracer, const bool *slice, const Op *op)
{
    for (int i = 0; i < op->outputs; i++)
        if (slice[variable_of(tracer, op->out[i])])
            return true;
    return false;
}
