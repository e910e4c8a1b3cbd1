// Runs the passes, and has what all readers and writers of the IR share.
#include "ir/async.h"
#include "ir/passes.h"
#include "ir/special.h"

// The changes bring new registers, and cells are numbered after those.
static void make_changes(Analyzer *analyzer, const Amendments *amendments)
{
    Ir *ir = analyzer->ir;
    ptrdiff_t before = arrlen(ir->registers);
    amend(ir, amendments);
    uint32_t added = (uint32_t)(arrlen(ir->registers) - before);
    analyzer->values += added;
    FOR_EACH (variable, ir->stack_variables)
        (*variable)->first_cell += added;
    free(ir->constants);
    fold_constants(analyzer);
}

Ir *ir_build(const PtxProgram *program, const PtxFunction *kernel)
{
    return ir_build_amended(program, kernel, &(Amendments){0});
}

Ir *ir_build_amended(const PtxProgram *program, const PtxFunction *kernel,
                     const Amendments *amendments)
{
    Ir *ir = NEW(Ir);
    *ir = (Ir){.program = program, .kernel = kernel};
    obstack_specify_allocation(&ir->operands, 0, 0, malloc, free);
    inline_calls(ir);
    Analyzer analyzer = {.ir = ir, .values = settle_passed_variables(ir)};
    fold_constants(&analyzer);
    if (amendments->count)
        make_changes(&analyzer, amendments);
    find_provenances(&analyzer);
    describe_accesses(&analyzer);
    find_loops(&analyzer);
    find_uses(&analyzer);
    classify_flags(&analyzer);
    classify_loops(&analyzer);
    classify_touches(&analyzer);
    find_intervals(&analyzer);
    find_shared_alignments(&analyzer);
    find_wrapping(&analyzer);
    describe_subscripts(&analyzer);
    find_traits(&analyzer);

    free(analyzer.nests);
    free(analyzer.uses);
    free(analyzer.first_dependence);
    arrfree(analyzer.dependences);
    return ir;
}

void ir_free(Ir *ir)
{
    obstack_free(&ir->operands, NULL);
    arrfree(ir->code);
    arrfree(ir->registers);
    arrfree(ir->stack_variables);
    arrfree(ir->globals);
    arrfree(ir->shared);
    arrfree(ir->callees);
    arrfree(ir->externals);
    free(ir->shared_alignments);
    free(ir->shared_offsets);
    free(ir->constants);
    free(ir->provenances);
    free(ir);
}

// --- Reading

const PtxOperand *ir_operand(const Instruction *instruction, uint32_t index)
{
    static const PtxOperand sink = {.kind = PTX_SINK};
    return index < instruction->operand_count ? &instruction->operands[index] : &sink;
}

const PtxOperand *ir_result(const Instruction *instruction)
{
    InstructionEffect effect = instruction->effect;
    bool has_none = effect == EFFECT_BRANCH || effect == EFFECT_STOP || effect == EFFECT_SLEEP ||
                    effect == EFFECT_WARP_SYNC ||
                    (effect == EFFECT_BARRIER && !opcode_has(instruction->opcode, MOD_red));
    return has_none || !instruction->operand_count || instruction->operands->kind == PTX_ADDRESS
               ? NULL
               : instruction->operands;
}

const PtxOperand *ir_address(const Instruction *instruction)
{
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_ADDRESS)
            return &instruction->operands[i];
    return NULL;
}

// bar.sync a{, b};  bar.arrive a, b;  bar.red.op d, a{, b}, c;
const PtxOperand *ir_barrier_count(const Instruction *barrier)
{
    uint32_t reduces = opcode_has(barrier->opcode, MOD_red);
    return barrier->operand_count > 2 * reduces + 1 ? &barrier->operands[reduces + 1] : NULL;
}

StackVariable *ir_stack_variable(const PtxOperand *operand)
{
    operand = operand->kind == PTX_ADDRESS ? operand->items : operand;
    return operand->kind == PTX_VARIABLE ? as_stack_variable(operand->variable) : NULL;
}

const PtxVariable *ir_passed_variable(const PtxOperand *operand)
{
    const StackVariable *named = ir_stack_variable(operand);
    return named && named->variable.space == PTX_SPACE_PASSED ? &named->variable : NULL;
}

uint32_t ir_passed_bytes(const Ir *ir, const PtxOperand *item)
{
    return item->kind == PTX_REGISTER ? ir->registers[item->index].bytes
                                      : (uint32_t)item->variable->size;
}

int ir_shared_array(const Ir *ir, Provenance provenance)
{
    FOR_EACH (array, ir->shared)
        if (*array == provenance_variable(provenance))
            return (int)(array - ir->shared);
    return -1;
}

External external_named(const PtxFunction *function)
{
    static const char *const names[] = {
        [EXTERNAL_PRINTF] = "vprintf",
        [EXTERNAL_MALLOC] = "malloc",
        [EXTERNAL_ALIGNED_MALLOC] = "__nv_aligned_device_malloc",
        [EXTERNAL_FREE] = "free",
        [EXTERNAL_ASSERTION] = "__assertfail",
    };
    External external = function && !function->has_body ? COUNT_OF(names) - 1 : EXTERNAL_NONE;
    while (external && strcmp(function->name, names[external]) != 0)
        external--;
    return external;
}

// Registers that a call saves do not show in PTX, so only the return address is counted for them.
uint32_t ir_call_bytes(const PtxFunction *callee)
{
    enum { SMALLEST_FRAME = 16 };
    uint64_t bytes = SMALLEST_FRAME;
    FOR_EACH (variable, callee->variables)
        bytes += (*variable)->space == PTX_SPACE_LOCAL ? (*variable)->size - (*variable)->lead : 0;
    return (uint32_t)bytes;
}

Special special_named(const char *name)
{
#define X(special, text) text,
    static const char *const names[] = {SPECIAL_REGISTERS(X)};
#undef X
    Special special = 0;
    while (special < SPECIAL_COUNT && strcmp(name, names[special]) != 0)
        special++;
    return special;
}

// --- Control flow

Cfg cfg_of(const Instruction *code)
{
    Exits *exits = NEW_ARRAY(Exits, arrlen(code));
    FOR_EACH (instruction, code)
        exits[instruction - code] =
            (Exits){instruction->effect == EFFECT_BRANCH ? instruction->target : NO_POSITION,
                    falls_through(instruction)};
    Cfg graph = cfg_build(exits, (uint32_t)arrlen(code));
    free(exits);
    return graph;
}

static void add_mentions(Mention **mentions, const PtxOperand *operand, Mention mention)
{
    for (uint32_t i = 0; ptx_has_items(operand) && i < operand->count; i++)
        add_mentions(mentions, &operand->items[i], mention);
    mention.variable = operand->index;
    if (operand->kind == PTX_REGISTER)
        arrput(*mentions, mention);
}

Lifetime *ir_lifetimes(const Instruction *code, uint32_t registers)
{
    Mention *mentions = NULL;
    FOR_EACH (instruction, code) {
        const PtxOperand *result = ir_result(instruction);
        Mention mention = {.position = (uint32_t)(instruction - code), .kind = MENTION_READS};
        for (uint32_t i = result && !ir_is_warpgroup_product(instruction);
             i < instruction->operand_count; i++)
            add_mentions(&mentions, &instruction->operands[i], mention);
        if (instruction->guard)
            add_mentions(&mentions, instruction->guard, mention);
        mention.kind = instruction->guard ? MENTION_MAY_SET : MENTION_SETS;
        if (result)
            add_mentions(&mentions, result, mention);
    }
    Cfg graph = cfg_of(code);
    Lifetime *lifetimes = cfg_lifetimes(&graph, mentions, registers);
    cfg_free(&graph);
    arrfree(mentions);
    return lifetimes;
}

// --- Changing

PtxOperand ir_new_register(Ir *ir, PtxType type)
{
    arrput(ir->registers, type);
    return (PtxOperand){PTX_REGISTER, .index = (uint32_t)arrlen(ir->registers) - 1};
}

PtxOperand *ir_copy_operands(Ir *ir, const PtxOperand *operands, uint32_t count)
{
    return count ? obstack_copy(&ir->operands, operands, count * sizeof *operands) : NULL;
}

Instruction ir_instruction(Ir *ir, const Opcode *opcode, const Site *site,
                           const PtxOperand *operands, uint32_t count)
{
    return (Instruction){opcode, NULL,           ir_copy_operands(ir, operands, count),
                         count,  opcode->effect, .site = site};
}

Instruction ir_jump_unless(Ir *ir, const Instruction *guarded, uint32_t target)
{
    PtxOperand *guard = ir_copy_operands(ir, guarded->guard, 1);
    guard->negated = !guard->negated;
    return jump_to(target, guard, guarded->site);
}

void ir_replace_code(Ir *ir, Instruction *code, const uint32_t *moved)
{
    if (code != ir->code)
        arrfree(ir->code);
    ir->code = code;
    ir->start = moved[ir->start];
    FOR_EACH (instruction, code)
        instruction->is_target = false;
    FOR_EACH (instruction, code)
        if (instruction->effect == EFFECT_BRANCH) {
            instruction->target = moved[instruction->target];
            code[instruction->target].is_target = true;
        }
}
