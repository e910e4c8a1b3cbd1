// Calls that are not inlined. A callee stays part of the one kernel, so that what the checks keep
// for a thread stays in registers, and a call is a jump. The stack is a local array, which the
// driver allocates regardless of the program's stack limit. That limit is checked as on the CPU.
//
// A level of the stack holds the callee's variables, the position of its call, and the registers
// that it keeps over its own calls. Arguments and results pass through the registers %mail.
#include "gpu/instrument/rewriter.h"

#include <inttypes.h>

enum { LARGEST_STACK = 500 << 10 }; // a thread may have 512 KiB of local memory

typedef struct {
    uint32_t enter, end; // its positions
    uint64_t link;       // where the position of the call lies; the kept registers follow
    uint64_t bytes;
    uint32_t *registers; // stb_ds array: those that it uses
} Level;

struct CallPlan {
    Level *levels; // stb_ds array: one for each callee, and then an empty one for the kernel
    Lifetime *lifetimes;
    uint64_t stack_bytes;
    uint32_t mail_words;
};

static uint32_t words_in(const Ir *ir, const PtxOperand *list)
{
    uint32_t words = 0;
    FOR_ITEMS (item, list)
        words += (ir_passed_bytes(ir, item) + 3) / 4;
    return words;
}

static Level *level_at(const Rewriter *rewriter, uint32_t position)
{
    Level *level = rewriter->calls->levels;
    while (position >= level->end)
        level++;
    return level;
}

static bool is_kept(const Rewriter *rewriter, uint32_t index, uint32_t call)
{
    return rewriter->calls->lifetimes[index].start < call &&
           rewriter->calls->lifetimes[index].end > call;
}

static bool may_call(const Ir *ir, const Instruction *call, const Instruction *enter)
{
    return call->effect == EFFECT_CALL &&
           (call->callee ? call->callee == enter->callee
                         : words_in(ir, &call->operands[1]) == words_in(ir, enter->operands));
}

// --- Planning

// Returns the end of the kept registers. With `transfer`, emits their stores or loads.
static uint64_t keep_registers(Rewriter *rewriter, uint32_t call, PtxOperation transfer)
{
    const Level *level = level_at(rewriter, call);
    uint64_t offset = level->link + 4;
    FOR_EACH (index, level->registers) {
        PtxType type = rewriter->kernel->ir->registers[*index];
        if (!is_kept(rewriter, *index, call))
            continue;
        offset = ROUND_UP(offset, type.bytes);
        if (transfer == PTX_st && type.class == 'p')
            EMIT(rewriter,
                 "selp.b32 %%low, 1, 0, %%r%u;\nst.local.b32 [%%level+%" PRIu64 "], %%low;\n",
                 *index, offset);
        else if (transfer == PTX_st)
            EMIT(rewriter, "st.local.b%u [%%level+%" PRIu64 "], %%r%u;\n", 8U * type.bytes, offset,
                 *index);
        else if (transfer == PTX_ld && type.class == 'p')
            EMIT(rewriter,
                 "ld.local.b32 %%low, [%%level+%" PRIu64 "];\nsetp.ne.b32 %%r%u, %%low, 0;\n",
                 offset, *index);
        else if (transfer == PTX_ld)
            EMIT(rewriter, "ld.local.b%u %%r%u, [%%level+%" PRIu64 "];\n", 8U * type.bytes, *index,
                 offset);
        offset += type.class == 'p' ? 4 : type.bytes;
    }
    return offset;
}

// The IR has placed the frames. The passed variables come after those.
static void place_variables(const Ir *ir, Level *level)
{
    for (PtxSpace space = PTX_SPACE_LOCAL; space <= PTX_SPACE_PASSED;
         space += PTX_SPACE_PASSED - PTX_SPACE_LOCAL)
        FOR_EACH (each, ir->stack_variables) {
            PtxVariable *variable = &(*each)->variable;
            if ((*each)->callee != ir->code[level->enter].callee || variable->space != space)
                continue;
            if (space == PTX_SPACE_PASSED)
                variable->offset = ROUND_UP(level->link, WIDEST_ACCESS);
            level->link = MAX(level->link, variable->offset + ROUND_UP(variable->size, 4));
        }
}

static void plan_level(Rewriter *rewriter, Level *level)
{
    struct CallPlan *plan = rewriter->calls;
    const Ir *ir = rewriter->kernel->ir;
    place_variables(ir, level);
    level->bytes = level->link + 4;
    for (uint32_t i = level->enter; i < level->end; i++)
        if (rewriter->kernel->analysis.steps[i].kind == STEP_CALL)
            level->bytes = MAX(level->bytes, keep_registers(rewriter, i, PTX_unknown));
    level->bytes = ROUND_UP(level->bytes, WIDEST_ACCESS);

    uint64_t calls =
        rewriter->kernel->options.stack_limit / ir_call_bytes(ir->code[level->enter].callee) + 1;
    plan->stack_bytes =
        MAX(plan->stack_bytes, MIN(MAX(calls, arrlenu(ir->callees)), LARGEST_STACK) * level->bytes);
}

const char *rewrite_plan_calls(Rewriter *rewriter)
{
    const Ir *ir = rewriter->kernel->ir;
    struct CallPlan *plan = rewriter->calls = NEW(struct CallPlan);
    for (uint32_t i = 0; i < arrlen(ir->code); i++) {
        const Instruction *instruction = &ir->code[i];
        bool enters = instruction->opcode->operation == PTX_enter;
        if (enters || i == ir->start)
            arrput(plan->levels, (Level){.enter = i});
        arrlast(plan->levels).end = i + 1;
        bool passes = enters || instruction->opcode->operation == PTX_leave ||
                      instruction->effect == EFFECT_CALL;
        for (uint32_t k = 0; passes && k < MIN(instruction->operand_count, 2); k++)
            plan->mail_words = MAX(plan->mail_words, words_in(ir, &instruction->operands[k]));
    }
    if (!ir->callees)
        return NULL;
    plan->lifetimes = ir_lifetimes(ir->code, (uint32_t)arrlen(ir->registers));
    for (uint32_t index = 0; index < arrlen(ir->registers); index++)
        if (plan->lifetimes[index].start < ir->start)
            arrput(level_at(rewriter, plan->lifetimes[index].start)->registers, index);
    for (ptrdiff_t i = 0; i + 1 < arrlen(plan->levels); i++)
        plan_level(rewriter, &plan->levels[i]);
    return plan->stack_bytes > LARGEST_STACK
               ? "its calls would need more than 500 KiB of stack for each thread"
               : NULL;
}

void rewrite_free_calls(Rewriter *rewriter)
{
    if (!rewriter->calls)
        return;
    FOR_EACH (level, rewriter->calls->levels)
        arrfree(level->registers);
    arrfree(rewriter->calls->levels);
    free(rewriter->calls->lifetimes);
    free(rewriter->calls);
}

// --- Emitting

// %calls has the depth of calls in its high word, and the bytes that the program's own stack would
// take for them in its low word.
void rewrite_call_stack(Rewriter *rewriter)
{
    const struct CallPlan *plan = rewriter->calls;
    EMIT(rewriter, ".reg .b32 %%mail<%u>;\n.reg .b64 %%level, %%calls;\n", plan->mail_words + 1);
    if (plan->stack_bytes)
        EMIT(rewriter,
             ".local .align 16 .b8 call_stack[%" PRIu64 "];\nmov.u64 %%level, call_stack;\n"
             "mov.b64 %%calls, 0;\nbra L%u;\n",
             plan->stack_bytes, rewriter->kernel->ir->start);
}

// Moves arguments or results from %mail, or to it.
static void pass(Rewriter *rewriter, const PtxOperand *list, bool sets)
{
    uint32_t word = 0;
    FOR_ITEMS (item, list) {
        uint32_t size = ir_passed_bytes(rewriter->kernel->ir, item);
        print_preparation(&rewriter->printer, item);
        for (uint32_t at = 0; item->kind == PTX_VARIABLE && at < size; at += 4, word++) {
            const char *name = print_name(&rewriter->printer, item->variable);
            if (sets)
                EMIT(rewriter, "st.local.b32 [%s+%u], %%mail%u;\n", name, at, word);
            else
                EMIT(rewriter, "ld.local.b32 %%mail%u, [%s+%u];\n", word, name, at);
        }
        if (item->kind != PTX_REGISTER)
            continue;
        char own[16], mail[48];
        snprintf(own, sizeof own, "%%r%u", item->index);
        snprintf(mail, sizeof mail, size == 8 ? "{%%mail%u, %%mail%u}" : "%%mail%u", word,
                 word + 1);
        EMIT(rewriter, "mov.b%u %s, %s;\n", 8 * size, sets ? own : mail, sets ? mail : own);
        word += size / 4;
    }
}

// The assembler lets nothing come between a real call and the stores of its arguments. Those of
// the driver's functions are all plain numbers.
static void call_external(Rewriter *rewriter, const Instruction *call)
{
    const Ir *ir = rewriter->kernel->ir;
    const PtxOperand *results = &call->operands[0], *arguments = &call->operands[1];
    EMIT(rewriter, "{\n");
    for (uint32_t i = 0; i < arguments->count; i++) {
        uint32_t bits = 8 * ir_passed_bytes(ir, &arguments->items[i]);
        EMIT_ENDING_IN(rewriter, &arguments->items[i], ".param .b%u a%u;\nst.param.b%u [a%u], ",
                       bits, i, bits, i);
    }
    if (results->count)
        EMIT(rewriter, ".param .b%u result;\n", 8 * ir_passed_bytes(ir, results->items));
    EMIT(rewriter, "call %s%s, (", results->count ? "(result), " : "", call->callee->name);
    for (uint32_t i = 0; i < arguments->count; i++)
        EMIT(rewriter, i ? ", a%u" : "a%u", i);
    EMIT(rewriter, ");\n");
    if (results->count) {
        EMIT(rewriter, "ld.param.b%u ", 8 * ir_passed_bytes(ir, results->items));
        print_operand(&rewriter->printer, results->items);
        EMIT(rewriter, ", [result];\n");
    }
    EMIT(rewriter, "}\n");
}

static void set_condition(Rewriter *rewriter, const PtxOperand *arguments)
{
    EMIT_ENDING_IN(rewriter, &arguments->items[0], "mov.b64 %%wide, ");
    EMIT_ENDING_IN(rewriter, &arguments->items[1], "mov.b32 %%low, ");
    CALL(rewriter, "%self", "set_condition", THREAD " 64 %%wide 32 %%low");
}

static uint64_t weight_of(const PtxFunction *callee)
{
    return (1ULL << 32) + ir_call_bytes(callee);
}

// A call that is not recursive never overflows, since the driver sizes the stack for such calls.
static void jump_to_callee(Rewriter *rewriter, uint32_t call, const Level *level)
{
    const Ir *ir = rewriter->kernel->ir;
    EMIT(rewriter, "add.s64 %%calls, %%calls, %" PRIu64 ";\nmov.b64 {%%low, %%high}, %%calls;\n",
         weight_of(ir->code[level->enter].callee));
    EMIT(rewriter,
         "setp.gt.u32 %%ok, %%low, %" PRIu64 ";\nsetp.gt.and.u32 %%ok, %%high, %td, %%ok;\n",
         MIN(rewriter->kernel->options.stack_limit, UINT32_MAX), arrlen(ir->callees));
    EMIT(rewriter, "@%%ok bra overflows_%u;\nst.local.b32 [%%level+%" PRIu64 "], %u;\nbra L%u;\n",
         call, level->link, call, level->enter);
}

static void call_callee(Rewriter *rewriter, const Instruction *call, uint32_t position)
{
    const Ir *ir = rewriter->kernel->ir;
    uint64_t own_bytes = level_at(rewriter, position)->bytes;
    keep_registers(rewriter, position, PTX_st);
    pass(rewriter, &call->operands[1], false);
    if (ir->callees)
        EMIT(rewriter, "add.s64 %%level, %%level, %" PRIu64 ";\n", own_bytes);
    for (const Level *level = rewriter->calls->levels; level->enter < ir->start; level++) {
        if (!may_call(ir, call, &ir->code[level->enter]))
            continue;
        if (!call->callee) {
            EMIT(rewriter, "setp.ne.b64 %%ok, ");
            print_operand(&rewriter->printer, &call->operands[2]);
            EMIT(rewriter, ", %#" PRIx64 ";\n@%%ok bra not_%u_from_%u;\n",
                 ir->code[level->enter].callee->address, level->enter, position);
        }
        jump_to_callee(rewriter, position, level);
        EMIT(rewriter, "not_%u_from_%u:\n", level->enter, position);
    }
    EMIT(rewriter, "mov.b64 %%calls, 0;\noverflows_%u:\n", position); // 0 stands for a bad pointer
    CALL(rewriter, "%self", "abort", THREAD " 32 %u 64 %%calls", rewriter->site_of[position]);
    EMIT(rewriter, "trap;\nback_to_%u:\nsub.s64 %%level, %%level, %" PRIu64 ";\n", position,
         own_bytes);
    keep_registers(rewriter, position, PTX_ld);
    pass(rewriter, &call->operands[0], true);
}

static void leave(Rewriter *rewriter, const Instruction *leave, uint32_t position)
{
    const Rewritten *kernel = rewriter->kernel;
    const Level *level = level_at(rewriter, position);
    pass(rewriter, leave->operands, false);
    EMIT(rewriter,
         "sub.s64 %%calls, %%calls, %" PRIu64 ";\nld.local.b32 %%low, [%%level+%" PRIu64 "];\n",
         weight_of(leave->callee), level->link);
    FOR_EACH (site, kernel->sites)
        if (may_call(kernel->ir, (*site)->instruction, &kernel->ir->code[level->enter]))
            EMIT(rewriter, "setp.eq.u32 %%ok, %%low, %u;\n@%%ok bra back_to_%u;\n",
                 position_of(rewriter, *site), position_of(rewriter, *site));
    EMIT(rewriter, "trap;\n");
}

void rewrite_call(Rewriter *rewriter, const Step *step)
{
    const Instruction *instruction = step->instruction;
    uint32_t position = position_of(rewriter, step);
    if (step->kind == STEP_ABORT)
        CALL(rewriter, "%self", "abort", THREAD " 32 %u 64 0", rewriter->site_of[position]);
    if (instruction->opcode->operation == PTX_enter)
        pass(rewriter, instruction->operands, true);
    else if (instruction->opcode->operation == PTX_leave)
        leave(rewriter, instruction, position);
    else if (step->kind == STEP_CALL)
        call_callee(rewriter, instruction, position);
    else if (is_condition_setter(instruction->callee))
        set_condition(rewriter, &instruction->operands[1]);
    else
        call_external(rewriter, instruction);
}
