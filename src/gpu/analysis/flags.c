// Goes by positions in the code, and takes all that lies between a branch and an earlier label for
// a loop.
#include "gpu/analysis/analyzer.h"

typedef struct {
    uint32_t first, last;
} Positions;

// For each instruction, the outermost loop around it, or else itself. To free().
static Positions *find_loops(const Analyzer *analyzer)
{
    Positions *loops = NEW_ARRAY(Positions, analyzer->count + 1), loop = {analyzer->count, 0};
    for (uint32_t i = analyzer->count; i-- > 0;) {
        const PtxInstruction *instruction = &analyzer->function->instructions[i];
        if (i < loop.first)
            loop = (Positions){i, i};
        if (opcode_is(instruction->opcode, "bra") && instruction->operands->kind == PTX_LABEL)
            loop.first =
                MIN(loop.first, analyzer->function->labels[instruction->operands->index].position);
        loops[i] = loop;
    }
    for (uint32_t i = 1; i < analyzer->count; i++)
        loops[i].first = loops[i].last == loops[i - 1].last ? loops[i - 1].first : loops[i].first;
    return loops;
}

// An atomic such as atomicAdd(p, 0) is a load, and one whose value is used may be a wait.
static bool accumulates(const Step *step)
{
    const char *opcode = step->instruction->opcode;
    return step->strength == STRENGTH_ATOMIC && step->reads && step->writes && !step->acquires &&
           !opcode_has(opcode, "cas") && !opcode_has(opcode, "exch");
}

void analyze_flags(Analyzer *analyzer)
{
    Step *steps = analyzer->result.steps;
    Positions *loops = find_loops(analyzer);
    uint32_t first_look = analyzer->count, last_signal = 0;
    bool has_fences = false;
    for (uint32_t i = 0; i < analyzer->count; i++) {
        Step *step = &steps[i];
        has_fences |= step->releases && step->is_for_device;
        if (step->kind != STEP_ACCESS)
            continue;
        step->strength = accumulates(step) ? STRENGTH_ACCUMULATION : step->strength;
        step->touch = touch_kind(step->strength, step->writes, step->acquires,
                                 step->acquires && loops[i].first < loops[i].last);
        if (step->space == PTX_SPACE_SHARED || step->space == PTX_SPACE_LOCAL)
            continue;
        first_look = touch_reads_flag(step->touch) ? MIN(first_look, loops[i].first) : first_look;
        last_signal = touch_signals(step->touch) ? loops[i].last : last_signal;
    }
    for (uint32_t i = 0; i < analyzer->count; i++)
        steps[i].timing = (i >= first_look ? TIMING_AFTER_WAIT : 0) |
                          (has_fences && i < last_signal ? TIMING_BEFORE_SIGNAL : 0);
    free(loops);
}
