// Looks at what can run between one barrier and the next.
#include "gpu/analysis/analyzer.h"

static void add_successors(const Analyzer *analyzer, uint32_t position, uint32_t **pending)
{
    const PtxFunction *function = analyzer->function;
    const PtxInstruction *instruction = &function->instructions[position];
    for (uint32_t i = 0;
         opcode_is(instruction->opcode, "bra brx") && i < instruction->operand_count; i++) {
        if (instruction->operands[i].kind != PTX_LABEL)
            continue;
        const PtxLabel *label = &function->labels[instruction->operands[i].index];
        arrput(*pending, label->position);
        FOR_EACH (target, label->targets)
            arrput(*pending, function->labels[*target].position);
    }
    bool ends = opcode_is(instruction->opcode, "bra brx ret exit trap") ||
                analyzer->result.steps[position].kind == STEP_BARRIER;
    if (!ends || instruction->guard)
        arrput(*pending, position + 1);
}

// The instructions that can run from `start` on before a barrier is passed, as an stb_ds array.
static uint32_t *interval_from(const Analyzer *analyzer, uint32_t start, uint32_t *visits)
{
    uint32_t *found = NULL, *pending = NULL;
    for (arrput(pending, start); arrlen(pending);) {
        uint32_t position = arrpop(pending);
        if (position < analyzer->count && visits[position] != start + 1) {
            visits[position] = start + 1;
            arrput(found, position);
            add_successors(analyzer, position, &pending);
        }
    }
    arrfree(pending);
    return found;
}

static uint64_t arrays_touched(const Analysis *analysis, const Step *step)
{
    if (step->kind != STEP_ACCESS ||
        (step->space != PTX_SPACE_SHARED && step->space != PTX_SPACE_GENERIC))
        return 0;
    int array = analysis_shared_array(analysis, step);
    return array < 0 ? UINT64_MAX : 1ULL << array % 64;
}

// A shared array that an interval only reads, or only uses atomically, has no race in it. A barrier
// is compared if threads may part ways in an interval that has more than one end.
static void analyze_interval(Analyzer *analyzer, const uint32_t *interval)
{
    Step *steps = analyzer->result.steps;
    uint64_t written = 0, plain = 0;
    uint32_t ends = 0;
    bool may_part = false;
    FOR_EACH (position, interval) {
        const Step *step = &steps[*position];
        written |= step->writes ? arrays_touched(&analyzer->result, step) : 0;
        plain |=
            step->strength < STRENGTH_BLOCK_ATOMIC ? arrays_touched(&analyzer->result, step) : 0;
        ends += step->kind == STEP_BARRIER;
        may_part |= step->instruction->guard &&
                    flow_marks_of(analyzer->marks, step->instruction->guard) & FLOW_VARIES;
    }
    FOR_EACH (position, interval) {
        Step *step = &steps[*position];
        const char *opcode = step->instruction->opcode;
        step->is_judged |= (arrays_touched(&analyzer->result, step) & written & plain) != 0;
        step->is_compared |= step->kind == STEP_BARRIER && ends > 1 && may_part &&
                             (opcode_is(opcode, "bar") || opcode_has(opcode, "aligned"));
    }
}

void analyze_intervals(Analyzer *analyzer)
{
    Step *steps = analyzer->result.steps;
    uint32_t *visits = NEW_ARRAY(uint32_t, analyzer->count);
    for (uint32_t i = 0; i < analyzer->count; i++)
        steps[i].is_judged &= steps[i].space != PTX_SPACE_SHARED;
    for (uint32_t start = 0; start < analyzer->count && !analyzer->result.trusts_blocks; start++) {
        if (start && steps[start - 1].kind != STEP_BARRIER)
            continue;
        uint32_t *interval = interval_from(analyzer, start, visits);
        analyze_interval(analyzer, interval);
        arrfree(interval);
    }
    for (uint32_t i = 0; i < analyzer->count; i++)
        analyzer->result.judges_shared |=
            steps[i].is_judged && arrays_touched(&analyzer->result, &steps[i]);
    free(visits);
}
