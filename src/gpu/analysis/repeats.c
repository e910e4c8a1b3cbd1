// Where neither the block's number nor any data decides which shared addresses the threads access,
// and which barriers they pass, every block has the same races. A sample of blocks then finds them.
//
// A sample also serves the shared memory of CUB's own kernels, since a race there fails nothing.
#include "gpu/analysis/analysis.h"
#include "ir/passes.h"
#include "ir/special.h"

#define ALL_ARRAYS UINT64_MAX

// What may differ from one block to the next, for the threads of one threadIdx.
typedef struct {
    const Ir *ir;
    bool *registers;
    bool *positions; // how often the instruction runs
    bool has_grown;
} Variance;

static bool special_varies(const char *name)
{
    Special special = special_named(name);
    return special == SPECIAL_COUNT || special == SPECIAL_WARP ||
           (special >= SPECIAL_BLOCK_X && special <= SPECIAL_PROCESSOR);
}

static bool varies(const Variance *variance, const PtxOperand *operand)
{
    FOR_ITEMS (item, operand ?: &(PtxOperand){.kind = PTX_SINK})
        if (item->kind == PTX_REGISTER ? variance->registers[item->index]
                                       : item->kind == PTX_SYMBOL && special_varies(item->name))
            return true;
    return false;
}

static bool is_steered(const Variance *variance, const Instruction *instruction)
{
    return variance->positions[instruction - variance->ir->code] ||
           varies(variance, instruction->guard);
}

static bool result_varies(const Variance *variance, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    bool is_pure = instruction->effect == EFFECT_COMPUTE || instruction->effect == EFFECT_DECLARE ||
                   opcode->operation == PTX_shfl;
    if (!is_pure || OPCODE_IS(opcode, PTX_addc, PTX_subc, PTX_madc) ||
        (is_fixed_transfer(instruction) && ir_stack_variable(ir_address(instruction))))
        return true;
    for (uint32_t i = 1; i < instruction->operand_count; i++)
        if (varies(variance, &instruction->operands[i]))
            return true;
    return is_steered(variance, instruction);
}

// Marks all from a branch up to where its ways have joined again, with any loop that it can end.
static void mark_steered(Variance *variance, uint32_t branch)
{
    const Instruction *code = variance->ir->code;
    uint32_t count = (uint32_t)arrlen(code), first = branch, end = branch + 1;
    for (uint32_t length = 0; length != end - first;) {
        length = end - first;
        for (uint32_t at = first; at < (first < branch ? count : end); at++) {
            uint32_t target = code[at].effect == EFFECT_BRANCH ? code[at].target : at;
            if (at < end) {
                first = MIN(first, target);
                end = code[at].effect == EFFECT_STOP ? count : MAX(end, target);
            } else if (target >= first && target < end) {
                end = at + 1;
            }
        }
    }
    memset(variance->positions + first, true, end - first);
    variance->has_grown = true;
}

// A loop that only tests an mbarrier until it passes is one wait, however often it turns.
static bool ends_wait(const Ir *ir, uint32_t branch)
{
    uint32_t tests = 0, others = 0;
    for (uint32_t at = ir->code[branch].target; at < branch; at++) {
        const Instruction *instruction = &ir->code[at];
        bool is_test = instruction->effect == EFFECT_LOAD && instruction->access.is_mbarrier;
        tests += is_test;
        others += !is_test && instruction->effect > EFFECT_DECLARE;
    }
    return tests == 1 && !others;
}

static void spread(Variance *variance)
{
    const Ir *ir = variance->ir;
    for (uint32_t at = 0; at < arrlen(ir->code); at++) {
        const Instruction *instruction = &ir->code[at];
        if (instruction->effect == EFFECT_BRANCH && !variance->positions[at] &&
            varies(variance, instruction->guard) && !ends_wait(ir, at))
            mark_steered(variance, at);
        FOR_RESULTS (item, instruction)
            if (!variance->registers[item->index] && result_varies(variance, instruction))
                variance->registers[item->index] = variance->has_grown = true;
    }
}

static bool synchronizes(const Step *step)
{
    return step->kind == STEP_BARRIER || step->kind == STEP_COUNTED_BARRIER ||
           step->kind == STEP_WARP_SYNC || step->releases || step->acquires;
}

static bool has_steady_order(const Variance *variance, const Analysis *analysis)
{
    for (const Step *step = analysis->steps; step < analysis->steps + analysis->count; step++) {
        if (!synchronizes(step))
            continue;
        // The operands of these say who takes part.
        bool has_members = step->kind == STEP_COUNTED_BARRIER || step->kind == STEP_WARP_SYNC;
        for (uint32_t i = 0; has_members && i < step->instruction->operand_count; i++)
            if (varies(variance, &step->instruction->operands[i]))
                return false;
        if (is_steered(variance, step->instruction))
            return false;
    }
    return !variance->ir->callees;
}

static uint64_t arrays_judged(const Ir *ir, const Step *step)
{
    if (!step->is_judged || !step_may_reach(step, PTX_SPACE_SHARED))
        return 0;
    int array = ir_shared_array(ir, step->provenance);
    return array < 0 ? ALL_ARRAYS : 1ULL << array % 64;
}

void analyze_repeats(Analysis *analysis, const Ir *ir)
{
    analysis->judges_each_block = analysis->judges_shared;
    if (ir->traits.reaches_peers || !(analysis->judges_shared || analysis->has_barriers))
        return;
    Variance variance = {ir, NEW_ARRAY(bool, arrlen(ir->registers)),
                         NEW_ARRAY(bool, analysis->count), true};
    while (variance.has_grown) {
        variance.has_grown = false;
        spread(&variance);
    }
    bool is_steady = has_steady_order(&variance, analysis),
         is_librarys = site_is_in_algorithm(ir->kernel->site);
    uint64_t differing = 0;
    Step *end = analysis->steps + analysis->count;
    for (Step *step = analysis->steps; step < end; step++) {
        const Instruction *instruction = step->instruction;
        step->repeats = (is_steady && !is_steered(&variance, instruction) &&
                         !varies(&variance, ir_address(instruction))) ||
                        (is_librarys && site_is_algorithms_own(instruction->site));
        differing |= step->repeats ? 0 : arrays_judged(ir, step);
    }
    for (Step *step = analysis->steps; step < end; step++)
        step->repeats &= !(arrays_judged(ir, step) & differing);
    analysis->judges_each_block &= differing != 0;
    free(variance.registers);
    free(variance.positions);
}
