// Tells `for (i = 0; i < *n; i++)` from a wait: it would end though nobody changed `*n`.
#include "ir/passes.h"

enum { MOST_COPIES = 16 };

typedef struct {
    const Analyzer *analyzer;
    uint32_t first, last;
} Loop;

// Whether a value is what the instruction at `source` gave in this loop: as it is, converted or
// negated.
static bool comes_from(const Loop *loop, uint32_t value, uint32_t source, int copies_left)
{
    FOR_DEPENDENCES (dependence, loop->analyzer, value) {
        const Instruction *setter = &loop->analyzer->ir->code[dependence->position];
        bool is_copy = setter->effect == EFFECT_COMPUTE && setter->operand_count == 2 &&
                       dependence->source != NO_VALUE && dependence->position >= loop->first &&
                       dependence->position <= loop->last;
        if (dependence->position == source ||
            (is_copy && copies_left &&
             comes_from(loop, dependence->source, source, copies_left - 1)))
            return true;
    }
    return false;
}

static bool takes(const Loop *loop, uint32_t position, uint32_t source)
{
    const Instruction *instruction = &loop->analyzer->ir->code[position];
    for (uint32_t i = 0; i < MAX(instruction->operand_count, 1); i++) {
        const PtxOperand *operand = i ? &instruction->operands[i] : instruction->guard;
        if (operand && operand->kind == PTX_REGISTER &&
            comes_from(loop, operand->index, source, MOST_COPIES))
            return true;
    }
    return false;
}

static bool takes_counter(const Loop *loop, uint32_t comparison)
{
    const Instruction *code = loop->analyzer->ir->code;
    for (uint32_t i = loop->first; i < loop->last; i++) {
        uint32_t guard = loop->analyzer->nests[i].guard;
        bool is_in_every_round = !code[i].guard && (guard == NO_POSITION || guard < loop->first ||
                                                    code[guard].leaves_loop);
        if (code[i].opcode->operation == PTX_add && is_in_every_round && takes(loop, i, i) &&
            takes(loop, comparison, i))
            return true;
    }
    return false;
}

static bool ends(const Loop *loop, uint32_t comparison)
{
    const Instruction *code = loop->analyzer->ir->code;
    for (uint32_t i = comparison; i <= loop->last; i++)
        if (code[i].effect == EFFECT_BRANCH && (i == loop->last || code[i].leaves_loop) &&
            takes(loop, i, comparison))
            return true;
    return false;
}

bool bounds_counter(const Analyzer *analyzer, uint32_t load)
{
    uint32_t repeat = analyzer->nests[load].repeat;
    if (repeat == NO_POSITION)
        return false;
    Loop loop = {analyzer, analyzer->ir->code[repeat].target, repeat};
    for (uint32_t i = load; i < repeat; i++)
        if (analyzer->ir->code[i].opcode->operation == PTX_setp && takes(&loop, i, load))
            return ends(&loop, i) && takes_counter(&loop, i);
    return false;
}
