// Spare threads often clamp their index, load an element that is another thread's, and drop it at
// the bounds check that follows. No result can depend on that. With nothing between the load and
// that branch, the load has the same order at the branch, where it is known whether it counts.
#include "finding/exemption.h"
#include "gpu/analysis/analyzer.h"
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

static bool uses_value(const Values *values, const PtxInstruction *instruction)
{
    bool uses = instruction->guard && holds_value(values, instruction->guard);
    for (uint32_t i = flow_has_result(instruction); i < instruction->operand_count; i++)
        uses |= holds_value(values, &instruction->operands[i]);
    return uses;
}

// False if there is no room for it.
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

static uint32_t target_of(const Analyzer *analyzer, const PtxInstruction *branch)
{
    return analyzer->function->labels[branch->operands->index].position;
}

static bool is_branch(const PtxInstruction *instruction)
{
    return opcode_is(instruction->opcode, "bra") && instruction->operands->kind == PTX_LABEL;
}

// Whether a thread may use one of the values from `position` on, before it is back at the load.
static bool may_use(const Analyzer *analyzer, const Values *values, uint32_t load,
                    uint32_t position, uint32_t *visits)
{
    while (position < analyzer->count && position != load) {
        const PtxInstruction *instruction = &analyzer->function->instructions[position++];
        if (++*visits > MOST_VISITS || uses_value(values, instruction) ||
            opcode_is(instruction->opcode, "brx"))
            return true;
        if (opcode_is(instruction->opcode, "ret exit") && !instruction->guard)
            return false;
        if (is_branch(instruction) && !instruction->guard)
            position = target_of(analyzer, instruction);
        else if (is_branch(instruction) &&
                 may_use(analyzer, values, load, target_of(analyzer, instruction), visits))
            return true;
    }
    return false;
}

static bool only_computes(const Step *step)
{
    return step->kind == STEP_OTHER && !step->releases && !step->acquires &&
           flow_has_result(step->instruction) && !analysis_address_in(step->instruction) &&
           !opcode_is(step->instruction->opcode, "shfl vote redux match call");
}

static void put_off(const Analyzer *analyzer, uint32_t position, const bool *is_join)
{
    Step *steps = analyzer->result.steps, *load = &steps[position];
    Values values = {0};
    bool fits = add_result(&values, load->instruction->operands);
    uint32_t next = position + 1, end = MIN(analyzer->count - 1, position + FURTHEST_BRANCH);
    for (; fits && next < end && !is_join[next] && only_computes(&steps[next]); next++)
        if (uses_value(&values, steps[next].instruction))
            fits = add_result(&values, steps[next].instruction->operands);
    if (!fits || next > end || is_join[next])
        return;
    const PtxInstruction *branch = steps[next].instruction;
    if (!is_branch(branch) || !branch->guard || uses_value(&values, branch))
        return;
    bool if_taken =
        may_use(analyzer, &values, position, target_of(analyzer, branch), &(uint32_t){0});
    bool if_not = may_use(analyzer, &values, position, next + 1, &(uint32_t){0});
    if (exempt(EXEMPT_DROPPED_LOAD, if_taken != if_not)) {
        load->judged_at = &steps[next];
        load->is_used_if_taken = if_taken;
        steps[next].judges = load;
    }
}

void analyze_dropped_loads(Analyzer *analyzer)
{
    bool *is_join = analysis_joins(analyzer->function);
    for (uint32_t i = 0; i < analyzer->count; i++) {
        const Step *step = &analyzer->result.steps[i];
        if (step->kind == STEP_ACCESS && step->is_judged && step->strength == STRENGTH_PLAIN &&
            !step->writes && !step->instruction->guard && !is_probe(step->instruction) &&
            step->space != PTX_SPACE_LOCAL)
            put_off(analyzer, i, is_join);
    }
    free(is_join);
}
