// Analyses of straight-line code, from one branch target to the next.
#include "gpu/analysis/analysis.h"

enum { SMALLEST_BATCH = 3 }; // loads

// --- Values from a load

typedef struct {
    uint32_t load; // plus one
    bool is_computed;
} LoadedValue;

static LoadedValue source_of(const LoadedValue *sources, const PtxOperand *operand, uint32_t since)
{
    bool is_known = operand->kind == PTX_REGISTER && sources[operand->index].load > since;
    return is_known ? sources[operand->index] : (LoadedValue){0};
}

// Whether any uninitialized operand poisons the result. Combining predicates may mask the poison.
static bool passes_on(const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    return opcode->operation == PTX_mov ||
           (opcode->operation == PTX_setp && instruction->operand_count == 3) ||
           (opcode->operation == PTX_not && opcode_type(opcode) == TYPE_pred);
}

static LoadedValue source_of_result(const Step *step, const LoadedValue *sources, uint32_t position,
                                    uint32_t since)
{
    const Instruction *instruction = step->instruction;
    const Opcode *opcode = instruction->opcode;
    if (step->kind == STEP_ACCESS)
        return (LoadedValue){
            step->writes || site_is_under_algorithm(instruction->site) ? 0 : position + 1, false};
    bool is_float = false;
    for (uint32_t i = 0; i < MOST_TYPES; i++)
        is_float |= opcode->types[i] == TYPE_f32 || opcode->types[i] == TYPE_f64;
    bool computes = OPCODE_IS(opcode, PTX_add, PTX_sub) ||
                    (is_float && OPCODE_IS(opcode, PTX_mul, PTX_fma, PTX_div, PTX_cvt));
    LoadedValue source = {0};
    for (uint32_t i = 1; i < instruction->operand_count && !source.load && !instruction->guard &&
                         (computes || passes_on(instruction));
         i++)
        source = source_of(sources, &instruction->operands[i], since);
    source.is_computed |= computes;
    return source;
}

static void find_poison_source(Analysis *analysis, Step *step, const LoadedValue *sources,
                               uint32_t since)
{
    const Instruction *instruction = step->instruction;
    LoadedValue stored = {0};
    bool adds =
        step->kind == STEP_ACCESS && step->updates && opcode_has(instruction->opcode, MOD_add);
    if (adds || (step->kind == STEP_ACCESS && !step->reads))
        stored = source_of(sources, ir_operand(instruction, 1 + (ir_result(instruction) != NULL)),
                           since);
    if (instruction->effect == EFFECT_BRANCH && instruction->guard)
        step->poison_source = source_of(sources, instruction->guard, since).load;
    if (step->poison_source) {
        step->kind = STEP_BRANCH;
        analysis->steps[step->poison_source - 1].may_poison = true;
    } else if (stored.load && (stored.is_computed || adds)) {
        Step *load = &analysis->steps[stored.load - 1];
        step->updates |= step->access.strength == STRENGTH_VOLATILE &&
                         load->access.strength == STRENGTH_VOLATILE &&
                         load->access.roots == step->access.roots &&
                         load->provenance.variable == step->provenance.variable;
        step->poison_source = stored.load;
        load->may_poison = true;
    }
}

void analyze_poison(Analysis *analysis, const Ir *ir)
{
    LoadedValue *sources = NEW_ARRAY(LoadedValue, arrlen(ir->registers));
    for (uint32_t i = 0, since = 0; i < analysis->count; i++) {
        Step *step = &analysis->steps[i];
        since = step->instruction->is_target ? i : since;
        find_poison_source(analysis, step, sources, since);
        FOR_RESULTS (item, step->instruction) {
            LoadedValue *source = &sources[item->index];
            *source = item == ir_result(step->instruction)
                          ? source_of_result(step, sources, i, since)
                          : (LoadedValue){0};
            if (source->load && source->is_computed)
                analysis->steps[source->load - 1].is_summed = true;
        }
    }
    free(sources);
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
