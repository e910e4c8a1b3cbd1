// Analyses of straight-line code, from one branch target to the next.
#include "gpu/analysis/analysis.h"

enum { SMALLEST_BATCH = 3 }; // loads

// --- Values from a load

typedef struct {
    Sources sources;
    bool is_computed;
} LoadedValue;

static LoadedValue value_of(const LoadedValue *values, const PtxOperand *operand, uint32_t since)
{
    const LoadedValue *value = operand->kind == PTX_REGISTER ? &values[operand->index] : NULL;
    return value && value->sources.count && value->sources.loads[0] >= since ? *value
                                                                             : (LoadedValue){0};
}

// In a long sum, a further array takes the place of a second load from another.
static void add_source(Sources *sources, const Step *steps, uint32_t load)
{
    uint32_t place = sources->count;
    bool is_new_array = true;
    for (uint32_t i = 0; i < sources->count; i++) {
        const Step *known = &steps[sources->loads[i]];
        if (known == &steps[load])
            return;
        is_new_array &= !steps_share_an_array(known, &steps[load]);
        for (uint32_t before = 0; before < i && sources->count == MOST_SOURCES; before++)
            place = steps_share_an_array(known, &steps[sources->loads[before]]) ? i : place;
    }
    if (sources->count < MOST_SOURCES)
        sources->loads[sources->count++] = load;
    else if (is_new_array && place < MOST_SOURCES)
        sources->loads[place] = load;
}

// Whether any uninitialized operand poisons the result. Combining predicates may mask the poison.
static bool passes_on(const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    return opcode->operation == PTX_mov ||
           (opcode->operation == PTX_setp && instruction->operand_count == 3) ||
           (opcode->operation == PTX_not && opcode_type(opcode) == TYPE_pred);
}

static LoadedValue value_of_result(const Step *steps, const LoadedValue *values, uint32_t position,
                                   uint32_t since)
{
    const Step *step = &steps[position];
    const Instruction *instruction = step->instruction;
    const Opcode *opcode = instruction->opcode;
    if (step->kind == STEP_ACCESS)
        return (LoadedValue){
            {!step->writes && !site_is_under_algorithm(instruction->site), {position}}, false};
    bool is_float = false;
    for (uint32_t i = 0; i < MOST_TYPES; i++)
        is_float |= opcode->types[i] == TYPE_f32 || opcode->types[i] == TYPE_f64;
    bool computes = OPCODE_IS(opcode, PTX_add, PTX_sub) ||
                    (is_float && OPCODE_IS(opcode, PTX_mul, PTX_fma, PTX_div, PTX_cvt));
    LoadedValue result = {.is_computed = computes};
    for (uint32_t i = 1; i < instruction->operand_count && !instruction->guard &&
                         (computes || passes_on(instruction));
         i++) {
        LoadedValue operand = value_of(values, &instruction->operands[i], since);
        result.is_computed |= operand.is_computed;
        for (uint32_t k = 0; k < operand.sources.count; k++)
            add_source(&result.sources, steps, operand.sources.loads[k]);
    }
    return result;
}

static void find_sources(Step *steps, Step *step, const LoadedValue *values, uint32_t since)
{
    const Instruction *instruction = step->instruction;
    bool adds =
        step->kind == STEP_ACCESS && step->updates && opcode_has(instruction->opcode, MOD_add);
    if (adds || (step->kind == STEP_ACCESS && !step->reads)) {
        LoadedValue stored =
            value_of(values, ir_operand(instruction, 1 + (ir_result(instruction) != NULL)), since);
        step->sources = stored.is_computed || adds ? stored.sources : step->sources;
    } else if (instruction->effect == EFFECT_BRANCH && instruction->guard) {
        step->sources = value_of(values, instruction->guard, since).sources;
        step->kind = step->sources.count ? STEP_BRANCH : step->kind;
    }
    for (uint32_t i = 0; i < step->sources.count; i++) {
        Step *load = &steps[step->sources.loads[i]];
        load->may_poison = true;
        step->updates |= step->access.strength == STRENGTH_VOLATILE &&
                         load->access.strength == STRENGTH_VOLATILE &&
                         load->access.roots == step->access.roots &&
                         load->provenance.variable == step->provenance.variable;
    }
}

void analyze_poison(Analysis *analysis, const Ir *ir)
{
    Step *steps = analysis->steps;
    LoadedValue *values = NEW_ARRAY(LoadedValue, arrlen(ir->registers));
    for (uint32_t i = 0, since = 0; i < analysis->count; i++) {
        const Instruction *instruction = steps[i].instruction;
        since = instruction->is_target ? i : since;
        find_sources(steps, &steps[i], values, since);
        FOR_RESULTS (item, instruction) {
            LoadedValue *value = &values[item->index];
            *value = item == ir_result(instruction) ? value_of_result(steps, values, i, since)
                                                    : (LoadedValue){0};
            for (uint32_t k = 0; k < value->sources.count && value->is_computed; k++)
                steps[value->sources.loads[k]].is_summed = true;
        }
    }
    free(values);
}

// --- Batches

// A load of shared memory that cannot race, and whose address register is set before `start`.
static bool suits_batch(const Ir *ir, const Step *step, const uint32_t *set_at, uint32_t start)
{
    if (step->kind != STEP_ACCESS || step->writes || step->is_judged || step->acquires ||
        step->instruction->guard || step->access.space != PTX_SPACE_SHARED ||
        ir_shared_array(ir, step->provenance) < 0)
        return false;
    const PtxOperand *base = ir_address(step->instruction)->items;
    return base->kind == PTX_VARIABLE ||
           (base->kind == PTX_REGISTER && set_at[base->index] <= start);
}

void analyze_batches(Analysis *analysis, const Ir *ir)
{
    Step *steps = analysis->steps;
    uint32_t *set_at = NEW_ARRAY(uint32_t, arrlen(ir->registers)); // plus one
    for (uint32_t i = 0, start = 0, members = 0; i < analysis->count; i++) {
        const Instruction *instruction = steps[i].instruction;
        bool is_plain =
            instruction->effect <= EFFECT_DECLARE || instruction->effect == EFFECT_COLLECTIVE;
        if (instruction->is_target || (!is_plain && !suits_batch(ir, &steps[i], set_at, start)))
            members = 0;
        start = members ? start : i;
        if (suits_batch(ir, &steps[i], set_at, start) && ++members >= SMALLEST_BATCH)
            steps[start].batch = i + 1 - start;
        FOR_RESULTS (item, instruction)
            set_at[item->index] = i + 1;
    }
    free(set_at);
}
