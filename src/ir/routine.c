// Makes a function ready for inlining. That is done once, however often it is called.
#include "ir/passes.h"

typedef struct {
    Ir *ir;
    Routine routine;
    uint32_t *by_label; // stb_ds array: the branches whose target is still a label's number
} Preparer;

static void branch_to_label(Preparer *preparer, uint32_t label, PtxOperand *guard, const Site *site)
{
    arrput(preparer->by_label, (uint32_t)arrlen(preparer->routine.code));
    arrput(preparer->routine.code, jump_to(label, guard, site));
}

// Compares the index with each entry, so that a block has no more than two successors.
static void expand_table(Preparer *preparer, Instruction table)
{
    Routine *routine = &preparer->routine;
    const uint32_t *labels = routine->function->labels[table.operands[1].index].targets;
    for (uint32_t i = 0; i < arrlen(labels); i++) {
        PtxOperand is_chosen = {PTX_REGISTER, .index = routine->registers++};
        arrput(routine->code, IR_INSTRUCTION(preparer->ir, opcode_named("setp.eq.u32"), table.site,
                                             is_chosen, table.operands[0], ir_integer(i)));
        branch_to_label(preparer, labels[i], arrlast(routine->code).operands, table.site);
    }
    arrput(routine->code, ir_instruction(preparer->ir, opcode_named("trap"), table.site, NULL, 0));
}

// call (results), function, (arguments), prototype; of which only the function must be there.
static Instruction with_both_lists(Ir *ir, Instruction call)
{
    const PtxOperand none = {.kind = PTX_LIST};
    uint32_t target = ir_operand(&call, 0)->kind == PTX_LIST;
    const PtxOperand *arguments = ir_operand(&call, target + 1);
    return IR_INSTRUCTION(ir, call.opcode, call.site, target ? call.operands[0] : none,
                          arguments->kind == PTX_LIST ? *arguments : none,
                          *ir_operand(&call, target));
}

static void add_control(Preparer *preparer, Instruction instruction)
{
    Routine *routine = &preparer->routine;
    ptrdiff_t skip = arrlen(routine->code);
    PtxOperand *guard = instruction.guard;
    if (guard)
        arrput(routine->code, ir_jump_unless(preparer->ir, &instruction, 0));
    instruction.guard = NULL;
    if (instruction.opcode->operation == PTX_brx_idx)
        expand_table(preparer, instruction);
    else if (instruction.effect == EFFECT_CALL)
        arrput(routine->code, with_both_lists(preparer->ir, instruction));
    else
        arrput(routine->code, instruction);
    if (guard)
        routine->code[skip].target = (uint32_t)arrlen(routine->code);
}

static void note_addressed(Routine *routine, const Instruction *instruction)
{
    const PtxOperand *source = ir_operand(instruction, 1);
    if (routine->function->is_kernel || source->kind != PTX_VARIABLE ||
        source->variable->space != PTX_SPACE_PARAM)
        return;
    FOR_EACH (known, routine->addressed)
        if (*known == source->variable)
            return;
    arrput(routine->addressed, source->variable);
}

static void add(Preparer *preparer, PtxInstruction parsed)
{
    Instruction instruction = {parsed.opcode,        parsed.guard,          parsed.operands,
                               parsed.operand_count, parsed.opcode->effect, .site = parsed.site};
    const PtxOperand *label = ir_operand(&instruction, parsed.opcode->operation == PTX_brx_idx);
    if (instruction.effect == EFFECT_BRANCH && label->kind != PTX_LABEL)
        instruction.effect = EFFECT_UNKNOWN;
    note_addressed(&preparer->routine, &instruction);

    InstructionEffect effect = instruction.effect;
    if (effect == EFFECT_BRANCH && parsed.opcode->operation == PTX_bra)
        branch_to_label(preparer, label->index, parsed.guard, parsed.site);
    else if (effect == EFFECT_BRANCH || effect == EFFECT_CALL || effect == EFFECT_STOP ||
             effect == EFFECT_BARRIER)
        add_control(preparer, instruction);
    else
        arrput(preparer->routine.code, instruction);
}

static void find_unset(Routine *routine)
{
    Lifetime *lifetimes = ir_lifetimes(routine->code, routine->registers);
    for (uint32_t index = 0; index < routine->registers; index++)
        if (lifetimes[index].may_be_unset)
            arrput(routine->unset, index);
    free(lifetimes);
}

Routine routine_make(Ir *ir, const PtxFunction *function)
{
    Preparer preparer = {ir, {function, .registers = (uint32_t)arrlen(function->registers)}, NULL};
    Routine *routine = &preparer.routine;
    uint32_t count = (uint32_t)arrlen(function->instructions);
    uint32_t *moved = NEW_ARRAY(uint32_t, count + 1);
    const Site *last_site = function->site;
    for (uint32_t i = 0; i < count;) {
        PtxInstruction parsed = function->instructions[i];
        uint32_t joined = join_stores(ir, function, i, &parsed);
        add(&preparer, parsed);
        last_site = parsed.site;
        for (uint32_t end = i + MAX(joined, 1); i < end;)
            moved[++i] = (uint32_t)arrlen(routine->code);
    }
    arrput(routine->code, ir_instruction(ir, opcode_named("ret"), last_site, NULL, 0));
    FOR_EACH (position, preparer.by_label) {
        Instruction *branch = &routine->code[*position];
        branch->target = moved[function->labels[branch->target].position];
    }

    Instruction *written = routine->code;
    routine->code = arrange(written);
    find_unset(routine);
    arrfree(written);
    arrfree(preparer.by_label);
    free(moved);
    return *routine;
}
