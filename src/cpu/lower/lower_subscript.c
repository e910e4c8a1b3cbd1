// A Numba subscript has more operands than an operation has inputs, so it becomes several.
#include "cpu/check/subscript_check.h"
#include "cpu/lower/lower.h"

void lower_subscript(Lowering *lowering)
{
    const Subscript *subscript = lowering->instruction->subscript;
    if (!subscript->checked)
        return;
    Value values[SUBSCRIPT_MAX_VALUES];
    uint32_t count = 1 + VALUES_PER_AXIS * subscript->rank;
    for (uint32_t i = 0; i < count; i++)
        values[i] = read_at(lowering, SUBSCRIPT_DATA + i, TYPE_B64);
    Op *op = emit(lowering, OP_EFFECT, run_subscript);
    op->data = NEW_WITH(SubscriptCheck, .subscript = subscript);
    for (uint32_t i = 0; i < count; i++) {
        if (i % VALUES_PER_AXIS == 1)
            op = emit(lowering, OP_EFFECT, run_subscript);
        add_inputs(op, values[i]);
    }
}
