// Loops, and the branches around each instruction. They follow from positions; see arrange.c.
#include "ir/passes.h"

static void find_guards(Analyzer *analyzer)
{
    const Instruction *code = analyzer->ir->code;
    uint32_t *open = NULL;
    for (uint32_t i = 0; i < arrlen(code); i++) {
        while (arrlen(open) && code[arrlast(open)].target <= i)
            arrpop(open);
        analyzer->nests[i].guard = arrlen(open) ? arrlast(open) : NO_POSITION;
        if (code[i].effect == EFFECT_BRANCH && code[i].guard && code[i].target > i)
            arrput(open, i);
    }
    arrfree(open);
}

void find_loops(Analyzer *analyzer)
{
    Ir *ir = analyzer->ir;
    analyzer->nests = NEW_ARRAY(Nest, arrlen(ir->code));
    find_guards(analyzer);

    // The branches that repeat the loops around an instruction, and for each the loop's last one.
    struct {
        uint32_t repeat, last;
    } *open = NULL, loop;
    for (uint32_t i = (uint32_t)arrlen(ir->code); i-- > 0;) {
        Instruction *instruction = &ir->code[i];
        while (arrlen(open) && ir->code[arrlast(open).repeat].target > i)
            arrpop(open);
        if (goes_back(ir, i)) {
            bool is_same =
                arrlen(open) && ir->code[arrlast(open).repeat].target == instruction->target;
            loop.repeat = i;
            loop.last = is_same ? arrlast(open).last : i;
            arrput(open, loop);
        } else if (instruction->effect == EFFECT_BRANCH) {
            instruction->leaves_loop = arrlen(open) && instruction->target > arrlast(open).last;
        }
        analyzer->nests[i].repeat = arrlen(open) ? arrlast(open).repeat : NO_POSITION;
        analyzer->nests[i].in_loop = arrlen(open) || i < ir->start;
    }
    arrfree(open);
}

static bool may_wait(const Instruction *instruction)
{
    return instruction->effect == EFFECT_SLEEP ||
           (ir_accesses_memory(instruction) && instruction->access.observes);
}

void classify_loops(Analyzer *analyzer)
{
    Ir *ir = analyzer->ir;
    Cfg graph = cfg_of(ir->code);
    bool *can_end = NEW_ARRAY(bool, arrlen(graph.blocks)), callees_wait = false;
    for (uint32_t i = 0; i < arrlen(ir->code); i++) {
        InstructionEffect effect = ir->code[i].effect;
        can_end[graph.block_of[i]] |=
            effect == EFFECT_STOP || effect == EFFECT_UNKNOWN || ir_calls_callee(&ir->code[i]);
        callees_wait |= i < ir->start && may_wait(&ir->code[i]);
    }
    cfg_mark_ancestors(&graph, can_end);

    for (uint32_t i = 0, past_wait = 0; i < arrlen(ir->code); i++) {
        Instruction *instruction = &ir->code[i];
        if (may_wait(instruction) || (callees_wait && ir_calls_callee(instruction)))
            past_wait = i + 1;
        if (goes_back(ir, i))
            instruction->loop = past_wait > instruction->target ? LOOP_POLLING
                                : can_end[graph.block_of[i]]    ? LOOP_ORDINARY
                                                                : LOOP_ENDLESS;
    }
    free(can_end);
    cfg_free(&graph);
}

bool ir_is_in_polling_loop(const Ir *ir, const Instruction *instruction)
{
    size_t position = instruction - ir->code;
    for (size_t i = position; i < arrlenu(ir->code); i++)
        if (goes_back(ir, (uint32_t)i) && ir->code[i].target <= position)
            return ir->code[i].loop == LOOP_POLLING;
    return false;
}
