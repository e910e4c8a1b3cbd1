// Spare threads often clamp their index, load an element that is another thread's, and drop it at
// the bounds check that follows. No result can depend on that. If only arithmetic lies between
// the load and that branch, the race check can move to the branch, and skip threads that drop it.
#include "finding/exemption.h"
#include "gpu/analysis/analysis.h"
#include "gpu/instrument/probe.h"

enum { FURTHEST_BRANCH = 32, MOST_VALUES = 16, MOST_VISITS = 256 };

// A loaded value, and those that are computed from it.
typedef struct {
    uint32_t count, registers[MOST_VALUES];
} Values;

static bool holds_value(const Values *values, const PtxOperand *operand)
{
    for (uint32_t i = 0; operand->kind == PTX_REGISTER && i < values->count; i++)
        if (values->registers[i] == operand->index)
            return true;
    for (uint32_t i = 0; operand->kind >= PTX_ADDRESS && i < operand->count; i++)
        if (holds_value(values, &operand->items[i]))
            return true;
    return false;
}

static bool uses_value(const Values *values, const Instruction *instruction)
{
    bool uses = instruction->guard && holds_value(values, instruction->guard);
    for (uint32_t i = ir_result(instruction) != NULL; i < instruction->operand_count; i++)
        uses |= holds_value(values, &instruction->operands[i]);
    return uses;
}

// False if `values` is full.
static bool add_result(Values *values, const PtxOperand *result)
{
    if (result->kind == PTX_REGISTER && values->count < MOST_VALUES) {
        values->registers[values->count++] = result->index;
        return true;
    }
    bool fits = result->kind != PTX_REGISTER;
    for (uint32_t i = 0; result->kind > PTX_ADDRESS && i < result->count; i++)
        fits &= add_result(values, &result->items[i]);
    return fits;
}

// Whether a thread may use one of the values from `position` on, before it is back at the load.
static bool may_use(const Analysis *analysis, const Values *values, uint32_t load,
                    uint32_t position, uint32_t *visits)
{
    while (position < analysis->count && position != load) {
        const Instruction *instruction = analysis->steps[position++].instruction;
        if (++*visits > MOST_VISITS || uses_value(values, instruction) ||
            instruction->effect == EFFECT_CALL)
            return true;
        if (instruction->effect == EFFECT_STOP)
            return false;
        if (instruction->effect == EFFECT_BRANCH && !instruction->guard)
            position = instruction->target;
        else if (instruction->effect == EFFECT_BRANCH &&
                 may_use(analysis, values, load, instruction->target, visits))
            return true;
    }
    return false;
}

static void defer(const Analysis *analysis, uint32_t position)
{
    Step *steps = analysis->steps, *load = &steps[position];
    Values values = {0};
    bool fits = add_result(&values, load->instruction->operands);
    uint32_t next = position + 1, end = MIN(analysis->count - 1, position + FURTHEST_BRANCH);
    for (;
         fits && next < end && !steps[next].instruction->is_target &&
         steps[next].instruction->effect == EFFECT_COMPUTE && !ir_address(steps[next].instruction);
         next++)
        if (uses_value(&values, steps[next].instruction))
            fits = add_result(&values, steps[next].instruction->operands);
    if (!fits || next > end || steps[next].instruction->is_target)
        return;
    const Instruction *branch = steps[next].instruction;
    if (branch->effect != EFFECT_BRANCH || !branch->guard || uses_value(&values, branch))
        return;
    bool if_taken = may_use(analysis, &values, position, branch->target, &(uint32_t){0});
    bool if_not = may_use(analysis, &values, position, next + 1, &(uint32_t){0});
    if (exempt(EXEMPT_DROPPED_LOAD, if_taken != if_not)) {
        load->judged_at = &steps[next];
        load->is_used_if_taken = if_taken;
        steps[next].judges = load;
    }
}

void analyze_dropped_loads(Analysis *analysis)
{
    for (uint32_t i = 0; i < analysis->count; i++) {
        const Step *step = &analysis->steps[i];
        if (step->kind == STEP_ACCESS && step->is_judged &&
            step->access.strength == STRENGTH_PLAIN && !step->writes && !step->instruction->guard &&
            !is_probe(step->instruction) && step->space != PTX_SPACE_LOCAL)
            defer(analysis, i);
    }
}
