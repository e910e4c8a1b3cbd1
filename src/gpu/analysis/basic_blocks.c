// What can be told within straight code, where no other path joins.
#include "gpu/analysis/analyzer.h"

enum { SMALLEST_BATCH = 3 }; // loads

bool *analysis_joins(const PtxFunction *function)
{
    bool *is_join = NEW_ARRAY(bool, arrlen(function->instructions) + 1);
    FOR_EACH (instruction, function->instructions)
        if (opcode_is(instruction->opcode, "bra") && instruction->operands->kind == PTX_LABEL)
            is_join[function->labels[instruction->operands->index].position] = true;
    FOR_EACH (label, function->labels)
        FOR_EACH (target, label->targets)
            is_join[function->labels[*target].position] = true;
    return is_join;
}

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

// Whether the result is as unknown as any of its operands. One that joins predicates may not be.
static bool passes_on(const PtxInstruction *instruction)
{
    return opcode_is(instruction->opcode, "mov") ||
           (opcode_is(instruction->opcode, "setp") && instruction->operand_count == 3) ||
           (opcode_is(instruction->opcode, "not") && opcode_has(instruction->opcode, "pred"));
}

static LoadedValue source_of_result(const Analyzer *analyzer, const LoadedValue *sources,
                                    uint32_t position, uint32_t since)
{
    const Step *step = &analyzer->result.steps[position];
    const PtxInstruction *instruction = step->instruction;
    if (step->kind == STEP_ACCESS)
        return (LoadedValue){
            step->writes || analysis_is_in_algorithm(instruction->site) ? 0 : position + 1, false};
    bool is_float =
        opcode_has(instruction->opcode, "f32") || opcode_has(instruction->opcode, "f64");
    bool computes =
        opcode_is(instruction->opcode, is_float ? "add sub mul fma div cvt" : "add sub");
    LoadedValue source = {0};
    for (uint32_t i = 1; i < instruction->operand_count && !source.load && !instruction->guard &&
                         (computes || passes_on(instruction));
         i++)
        source = source_of(sources, &instruction->operands[i], since);
    source.is_computed |= computes;
    return source;
}

static void find_poison_source(Analyzer *analyzer, Step *step, const LoadedValue *sources,
                               uint32_t since)
{
    const PtxInstruction *instruction = step->instruction;
    LoadedValue stored = {0};
    bool adds =
        step->kind == STEP_ACCESS && step->updates && opcode_has(instruction->opcode, "add");
    if (adds || (step->kind == STEP_ACCESS && !step->reads))
        stored = source_of(sources, &instruction->operands[instruction->operand_count - 1], since);
    if (opcode_is(instruction->opcode, "bra") && instruction->guard)
        step->poison_source = source_of(sources, instruction->guard, since).load;
    if (step->poison_source) {
        step->kind = STEP_BRANCH;
        analyzer->result.steps[step->poison_source - 1].may_poison = true;
    } else if (stored.load && (stored.is_computed || adds)) {
        Step *load = &analyzer->result.steps[stored.load - 1];
        step->updates |= step->strength == STRENGTH_VOLATILE &&
                         load->strength == STRENGTH_VOLATILE &&
                         load->provenance.parameters == step->provenance.parameters &&
                         load->provenance.variable == step->provenance.variable;
        step->poison_source = stored.load;
        load->may_poison = true;
    }
}

void analyze_poison(Analyzer *analyzer)
{
    LoadedValue *sources = NEW_ARRAY(LoadedValue, arrlen(analyzer->function->registers));
    bool *is_join = analysis_joins(analyzer->function);
    for (uint32_t i = 0, since = 0; i < analyzer->count; i++) {
        Step *step = &analyzer->result.steps[i];
        const PtxInstruction *instruction = step->instruction;
        since = is_join[i] ? i : since;
        find_poison_source(analyzer, step, sources, since);
        const PtxOperand *result = flow_has_result(instruction) ? instruction->operands : NULL;
        if (result && result->kind == PTX_REGISTER)
            sources[result->index] = source_of_result(analyzer, sources, i, since);
        for (uint32_t k = 0; result && result->kind >= PTX_VECTOR && k < result->count; k++)
            if (result->items[k].kind == PTX_REGISTER)
                sources[result->items[k].index] = (LoadedValue){0};
    }
    free(sources);
    free(is_join);
}

// --- Batches

// A load of shared memory that cannot race, from a register that is not among those set so far.
static bool suits_batch(const Analysis *analysis, const Step *step, const uint32_t *set_at,
                        uint32_t start)
{
    if (step->kind != STEP_ACCESS || step->writes || step->is_judged || step->acquires ||
        step->instruction->guard || !opcode_has(step->instruction->opcode, "shared") ||
        analysis_shared_array(analysis, step) < 0)
        return false;
    const PtxOperand *base = analysis_address_in(step->instruction)->items;
    return base->kind == PTX_VARIABLE ||
           (base->kind == PTX_REGISTER && set_at[base->index] <= start);
}

void analyze_batches(Analyzer *analyzer)
{
    Step *steps = analyzer->result.steps;
    uint32_t *set_at = NEW_ARRAY(uint32_t, arrlen(analyzer->function->registers)); // plus one
    bool *is_join = analysis_joins(analyzer->function);
    for (uint32_t i = 0, start = 0, members = 0; i < analyzer->count; i++) {
        const PtxInstruction *instruction = steps[i].instruction;
        bool is_plain = steps[i].kind == STEP_OTHER && !steps[i].releases && !steps[i].acquires &&
                        !opcode_is(instruction->opcode, "bra brx call") &&
                        !opcode_has(instruction->opcode, "param");
        if (is_join[i] || (!is_plain && !suits_batch(&analyzer->result, &steps[i], set_at, start)))
            members = 0;
        start = members ? start : i;
        if (suits_batch(&analyzer->result, &steps[i], set_at, start) && ++members >= SMALLEST_BATCH)
            steps[start].batch = i + 1 - start;
        const PtxOperand *result = flow_has_result(instruction) ? instruction->operands : NULL;
        for (uint32_t k = 0; result && k < MAX(result->count, 1); k++) {
            const PtxOperand *item = result->count ? &result->items[k] : result;
            if (item->kind == PTX_REGISTER)
                set_at[item->index] = i + 1;
        }
    }
    free(set_at);
    free(is_join);
}
