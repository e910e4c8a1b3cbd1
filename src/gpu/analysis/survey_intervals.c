// Looks at what can run between one barrier and the next.
#include "gpu/analysis/surveyor.h"

static void add_successors(const Surveyor *surveyor, uint32_t position, uint32_t **pending)
{
    const PtxFunction *function = surveyor->function;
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
                surveyor->result.steps[position].kind == STEP_BARRIER;
    if (!ends || instruction->guard)
        arrput(*pending, position + 1);
}

// The instructions that can run from `start` on before a barrier is passed, as an stb_ds array.
static uint32_t *interval_from(const Surveyor *surveyor, uint32_t start, uint32_t *visits)
{
    uint32_t *found = NULL, *pending = NULL;
    for (arrput(pending, start); arrlen(pending);) {
        uint32_t position = arrpop(pending);
        if (position < surveyor->count && visits[position] != start + 1) {
            visits[position] = start + 1;
            arrput(found, position);
            add_successors(surveyor, position, &pending);
        }
    }
    arrfree(pending);
    return found;
}

static uint64_t arrays_touched(const Survey *survey, const Step *step)
{
    if (step->kind != STEP_ACCESS ||
        (step->space != PTX_SPACE_SHARED && step->space != PTX_SPACE_GENERIC))
        return 0;
    int array = survey_shared_array(survey, step);
    return array < 0 ? UINT64_MAX : 1ULL << array % 64;
}

// A shared array that an interval only reads, or only uses atomically, has no race in it. A barrier
// is compared if threads may part ways in an interval that has more than one end.
static void survey_interval(Surveyor *surveyor, const uint32_t *interval)
{
    Step *steps = surveyor->result.steps;
    uint64_t written = 0, plain = 0;
    uint32_t ends = 0;
    bool may_part = false;
    FOR_EACH (position, interval) {
        const Step *step = &steps[*position];
        written |= step->writes ? arrays_touched(&surveyor->result, step) : 0;
        plain |=
            step->strength < STRENGTH_BLOCK_ATOMIC ? arrays_touched(&surveyor->result, step) : 0;
        ends += step->kind == STEP_BARRIER;
        may_part |= step->instruction->guard &&
                    flow_marks_of(surveyor->marks, step->instruction->guard) & FLOW_VARIES;
    }
    FOR_EACH (position, interval) {
        Step *step = &steps[*position];
        const char *opcode = step->instruction->opcode;
        step->is_judged |= (arrays_touched(&surveyor->result, step) & written & plain) != 0;
        step->is_compared |= step->kind == STEP_BARRIER && ends > 1 && may_part &&
                             (opcode_is(opcode, "bar") || opcode_has(opcode, "aligned"));
    }
}

void survey_intervals(Surveyor *surveyor)
{
    Step *steps = surveyor->result.steps;
    uint32_t *visits = NEW_ARRAY(uint32_t, surveyor->count);
    for (uint32_t i = 0; i < surveyor->count; i++)
        steps[i].is_judged &= steps[i].space != PTX_SPACE_SHARED;
    for (uint32_t start = 0; start < surveyor->count && !surveyor->result.trusts_blocks; start++) {
        if (start && steps[start - 1].kind != STEP_BARRIER)
            continue;
        uint32_t *interval = interval_from(surveyor, start, visits);
        survey_interval(surveyor, interval);
        arrfree(interval);
    }
    for (uint32_t i = 0; i < surveyor->count; i++)
        surveyor->result.judges_shared |=
            steps[i].is_judged && arrays_touched(&surveyor->result, &steps[i]);
    free(visits);
}
