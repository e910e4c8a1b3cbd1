// Copies the kernel and all that it calls into one array. Each instruction then has a call stack of
// its own, so a finding inside a library can name the user's line, and the analyses need not look
// across calls.
//
// A call stays one only where it is recursive, the kernel has grown too large, or it goes through a
// pointer that could mean many functions. The function is then copied once, as a callee.
#include "ir/passes.h"

enum {
    DEEPEST_INLINING = 100,
    MOST_INSTRUCTIONS = 400000,
    SHORT_ROUTINE = 30, // instructions; these are inlined until the kernel is twice that large
    MOST_INLINED_TARGETS = 32, // of one pointer
};

// One copy of a routine.
typedef struct Instance {
    const Routine *routine;
    const struct Instance *caller;
    const PtxFunction *callee; // that it lies in; NULL in the kernel's own code
    const Site *call_site, *last_site, *last_copy;
    uint32_t first_register, depth, frames;
    uint64_t stack_top;
    bool is_through_pointer; // or one of its callers is
    HASH_MAP(const PtxVariable *, StackVariable *) variables;
} Instance;

typedef struct {
    Ir *ir;
    HASH_MAP(const PtxFunction *, Routine *) routines;
    HASH_MAP(const PtxVariable *, bool) named; // module-level and shared variables
    const PtxVariable *dynamic_shared;
    const PtxFunction **pointed_to; // stb_ds array, once there has been a call through a pointer
    uint32_t earlier;               // instructions that are set aside
} Inliner;

static void copy_routine(Inliner *inliner, Instance *instance);

static const Routine *routine_of(Inliner *inliner, const PtxFunction *function)
{
    if (!hmget(inliner->routines, function)) {
        Routine routine = routine_make(inliner->ir, function);
        hmput(inliner->routines, function, memcpy(NEW(Routine), &routine, sizeof routine));
    }
    return hmget(inliner->routines, function);
}

static uint32_t next_position(const Ir *ir)
{
    return (uint32_t)arrlen(ir->code);
}

#define APPEND(ir, opcode, site, ...) \
    arrput((ir)->code, IR_INSTRUCTION(ir, opcode_named(opcode), site, __VA_ARGS__))

static void add_once(const PtxFunction ***functions, const PtxFunction *function)
{
    FOR_EACH (known, *functions)
        if (strcmp((*known)->name, function->name) == 0 &&
            (*known == function || !function->has_body))
            return;
    arrput(*functions, function);
}

// --- Sites and operands

static const Site *called_from(const Site *site, const Site *call_site)
{
    if (!site)
        return call_site;
    Site *copy = NEW(Site);
    *copy = *site;
    copy->caller = called_from(site->caller, call_site);
    return copy;
}

static const Site *site_in(Instance *instance, const Site *site)
{
    if (!instance->call_site)
        return site;
    if (site != instance->last_site)
        instance->last_copy = called_from(site, instance->call_site);
    instance->last_site = site;
    return instance->last_copy;
}

static PtxOperand name_of(const StackVariable *variable)
{
    return (PtxOperand){PTX_VARIABLE, .variable = &variable->variable};
}

static StackVariable *new_variable(Ir *ir, const Instance *instance, PtxVariable like,
                                   PtxSpace space)
{
    like.name = instance->routine->function->name;
    like.space = space;
    like.number = (uint32_t)arrlen(ir->stack_variables);
    StackVariable variable = {like, instance->callee, .depth = instance->depth};
    arrput(ir->stack_variables, obstack_copy(&ir->operands, &variable, sizeof variable));
    return arrlast(ir->stack_variables);
}

// Every extern shared array starts where the launch's dynamic shared memory does.
static const PtxVariable *note_variable(Inliner *inliner, const PtxVariable *variable)
{
    if (ir_is_dynamic_shared(variable))
        return inliner->dynamic_shared = inliner->dynamic_shared ?: variable;
    if (variable->space != PTX_SPACE_PARAM && !hmget(inliner->named, variable)) {
        hmput(inliner->named, variable, true);
        arrput(
            *(variable->space == PTX_SPACE_SHARED ? &inliner->ir->shared : &inliner->ir->globals),
            variable);
    }
    return variable;
}

static PtxSymbol resolve(const Ir *ir, const Instance *instance, const PtxOperand *operand)
{
    return operand->kind == PTX_SYMBOL
               ? ptx_resolve(ir->program, instance->routine->function->module, operand->name)
               : (PtxSymbol){0};
}

static void rename_operand(Inliner *inliner, Instance *instance, PtxOperand *operand)
{
    PtxSymbol symbol = resolve(inliner->ir, instance, operand);
    if (symbol.function)
        *operand = ir_integer((int64_t)symbol.function->address);
    if (symbol.variable && symbol.variable->space <= PTX_SPACE_SHARED) {
        operand->kind = PTX_VARIABLE;
        operand->variable = symbol.variable;
    }

    if (operand->kind == PTX_REGISTER) {
        operand->index += instance->first_register;
    } else if (operand->kind == PTX_VARIABLE) {
        StackVariable *own = hmget(instance->variables, operand->variable);
        operand->variable = own ? &own->variable : note_variable(inliner, operand->variable);
    } else if (ptx_has_items(operand)) {
        operand->items = ir_copy_operands(inliner->ir, operand->items, operand->count);
        for (uint32_t i = 0; i < operand->count; i++)
            rename_operand(inliner, instance, &operand->items[i]);
    }
}

static Instruction copy_instruction(Inliner *inliner, Instance *instance, Instruction instruction)
{
    Ir *ir = inliner->ir;
    instruction.site = site_in(instance, instruction.site);
    instruction.guard = ir_copy_operands(ir, instruction.guard, instruction.guard != NULL);
    instruction.operands = ir_copy_operands(ir, instruction.operands, instruction.operand_count);
    if (instruction.guard)
        rename_operand(inliner, instance, instruction.guard);
    for (uint32_t i = 0; i < instruction.operand_count; i++)
        rename_operand(inliner, instance, &instruction.operands[i]);
    return instruction;
}

// --- Calls

static const Opcode *transfer(PtxOperation operation, PtxSpace space, uint64_t bytes)
{
    TypeName type = bytes == 8 ? TYPE_b64 : bytes == 2 ? TYPE_b16 : TYPE_b32;
    return opcode_make((Opcode){.operation = operation, .space = space, .types = {type}});
}

// A call may name registers and numbers. They get variables, as compilers give them. Returns the
// loads that must follow the call, as an stb_ds array.
static Instruction *pass_in_variables(Ir *ir, const Instance *instance, const Instruction *call)
{
    Instruction *loads = NULL;
    for (PtxOperand *list = call->operands; list < call->operands + 2; list++)
        for (PtxOperand *item = list->items; item < list->items + list->count; item++) {
            if (item->kind == PTX_VARIABLE && item->variable->space == PTX_SPACE_PASSED)
                continue;
            uint32_t size = item->kind == PTX_REGISTER ? ir->registers[item->index].bytes : 4;
            PtxOperand name = name_of(new_variable(
                ir, instance, (PtxVariable){.size = size, .align = size}, PTX_SPACE_PASSED));
            if (list == call->operands)
                arrput(loads, IR_INSTRUCTION(ir, transfer(PTX_ld, PTX_SPACE_PARAM, size),
                                             call->site, *item, ir_place(ir, name, 0)));
            else
                arrput(ir->code, IR_INSTRUCTION(ir, transfer(PTX_st, PTX_SPACE_PARAM, size),
                                                call->site, ir_place(ir, name, 0), *item));
            *item = name;
        }
    return loads;
}

static bool list_fits(PtxVariable **parameters, const PtxOperand *list)
{
    bool fits = arrlen(parameters) == list->count;
    for (ptrdiff_t i = 0; fits && i < arrlen(parameters); i++)
        fits = ROUND_UP(parameters[i]->size, 4) == ROUND_UP(list->items[i].variable->size, 4);
    return fits;
}

// Compilers pass nothing in .reg parameters, and the parser does not tie those to their registers.
static bool takes_registers(const PtxFunction *function)
{
    bool found = arrlen(function->results) && function->results[0]->space == PTX_SPACE_REG;
    FOR_EACH (parameter, function->parameters)
        found |= (*parameter)->space == PTX_SPACE_REG;
    return found;
}

static bool can_inline(Inliner *inliner, const Instance *instance, const Instruction *call,
                       const PtxFunction *function)
{
    for (const Instance *outer = instance; outer; outer = outer->caller)
        if (outer->routine->function == function)
            return false;
    bool is_short = arrlen(routine_of(inliner, function)->code) < SHORT_ROUTINE;
    return instance->depth < DEEPEST_INLINING && list_fits(function->results, &call->operands[0]) &&
           list_fits(function->parameters, &call->operands[1]) &&
           inliner->earlier + next_position(inliner->ir) < (1U + is_short) * MOST_INSTRUCTIONS;
}

// The function's parameters and results become the variables in the lists.
static void bind_lists(Instance *instance, const PtxOperand *results, const PtxOperand *arguments)
{
    const PtxFunction *function = instance->routine->function;
    for (uint32_t i = 0; i < results->count; i++)
        hmput(instance->variables, function->results[i], ir_stack_variable(&results->items[i]));
    for (uint32_t i = 0; i < arguments->count; i++)
        hmput(instance->variables, function->parameters[i],
              ir_stack_variable(&arguments->items[i]));
}

static void call_directly(Inliner *inliner, const Instance *caller, Instruction call,
                          const PtxFunction *function, bool is_through_pointer)
{
    Ir *ir = inliner->ir;
    if (function->has_body && can_inline(inliner, caller, &call, function)) {
        Instance instance = {routine_of(inliner, function),
                             caller,
                             caller->callee,
                             call.site,
                             .depth = caller->depth + 1,
                             .stack_top = caller->stack_top,
                             .is_through_pointer =
                                 is_through_pointer || caller->is_through_pointer};
        bind_lists(&instance, &call.operands[0], &call.operands[1]);
        copy_routine(inliner, &instance);
        mark_math_call(ir, &call, function);
        return;
    }
    call.operand_count = 2;
    call.callee = function;
    add_once(function->has_body ? &ir->callees : &ir->externals, function);
    arrput(ir->code, call);
    if (external_named(function) == EXTERNAL_ASSERTION)
        arrput(ir->code, ir_instruction(ir, opcode_named("exit"), call.site, NULL, 0));
}

// A pointer may lead to any function whose address the program takes, in any kernel. If those are
// few, it is compared with each, and the call that remains is for a pointer to none of them.
static void call_through_pointer(Inliner *inliner, const Instance *caller, Instruction call)
{
    Ir *ir = inliner->ir;
    inliner->pointed_to = inliner->pointed_to ?: ptx_functions_pointed_to(ir->program);
    const PtxFunction **targets = NULL;
    FOR_EACH (function, inliner->pointed_to)
        if (list_fits((*function)->parameters, &call.operands[1]) && !takes_registers(*function))
            arrput(targets, *function);

    uint32_t *ends = NULL;
    FOR_EACH (target, targets) {
        if (caller->is_through_pointer || arrlen(targets) > MOST_INLINED_TARGETS) {
            add_once(&ir->callees, *target);
            continue;
        }
        APPEND(ir, "setp.ne.b64", call.site, ir_new_register(ir, TYPES[TYPE_pred].type),
               call.operands[2], ir_integer((int64_t)(*target)->address));
        uint32_t skip = next_position(ir);
        Instruction unless_chosen = jump_to(0, arrlast(ir->code).operands, call.site);
        arrput(ir->code, unless_chosen);
        call_directly(inliner, caller, call, *target, true);
        arrput(ends, next_position(ir));
        arrput(ir->code, jump_to(0, NULL, call.site));
        ir->code[skip].target = next_position(ir);
    }
    arrput(ir->code, call);
    if (ends)
        arrput(ir->code, ir_instruction(ir, opcode_named("trap"), call.site, NULL, 0));
    FOR_EACH (end, ends)
        ir->code[*end].target = next_position(ir);
    arrfree(ends);
    arrfree(targets);
}

static void copy_call(Inliner *inliner, Instance *instance, const Instruction *original)
{
    Ir *ir = inliner->ir;
    const PtxFunction *function = resolve(ir, instance, &original->operands[2]).function;
    Instruction call = copy_instruction(inliner, instance, *original);
    if (function && (takes_registers(function) || function->is_kernel)) {
        call.effect = EFFECT_UNKNOWN;
        arrput(ir->code, call);
        return;
    }
    Instruction *loads = pass_in_variables(ir, instance, &call);
    if (function)
        call_directly(inliner, instance, call, function, false);
    else
        call_through_pointer(inliner, instance, call);
    FOR_EACH (load, loads)
        arrput(ir->code, *load);
    arrfree(loads);
}

// --- Bodies

static StackVariable *open_frame(Ir *ir, Instance *instance, PtxVariable like)
{
    like.offset = ROUND_UP(instance->stack_top, MAX(like.align, 4));
    instance->stack_top = like.offset + ROUND_UP(like.size, 4);
    uint64_t *most = instance->callee ? &ir->level_bytes : &ir->traits.local_bytes;
    *most = MAX(*most, instance->stack_top);
    StackVariable *frame = new_variable(ir, instance, like, PTX_SPACE_LOCAL);
    frame->ordinal = instance->frames++;
    frame->may_be_outlived = like.is_from_depot && !instance->routine->function->is_kernel;
    APPEND(ir, "(frame)", site_in(instance, instance->routine->function->site), name_of(frame));
    return frame;
}

// A parameter whose address is taken is copied into a frame.
static void spill(Ir *ir, Instance *instance, const PtxVariable *parameter)
{
    PtxVariable like = *parameter;
    like.size = ROUND_UP(like.size, 4);
    PtxOperand from = name_of(hmget(instance->variables, parameter));
    StackVariable *frame = open_frame(ir, instance, like);
    const Site *site = arrlast(ir->code).site;
    uint8_t step = like.align >= 8 && like.size % 8 == 0 ? 8 : 4;
    for (int64_t offset = 0; offset < (int64_t)MIN(like.size, MIB); offset += step) {
        PtxOperand word = ir_new_register(ir, (PtxType){'b', step});
        arrput(ir->code, IR_INSTRUCTION(ir, transfer(PTX_ld, PTX_SPACE_PARAM, step), site, word,
                                        ir_place(ir, from, offset)));
        arrput(ir->code, IR_INSTRUCTION(ir, transfer(PTX_st, PTX_SPACE_LOCAL, step), site,
                                        ir_place(ir, name_of(frame), offset), word));
    }
    hmput(instance->variables, parameter, frame);
}

static void declare(Ir *ir, Instance *instance)
{
    const Routine *routine = instance->routine;
    const PtxFunction *function = routine->function;
    instance->first_register = (uint32_t)arrlen(ir->registers);
    for (uint32_t i = 0; i < routine->registers; i++)
        ir_new_register(ir, i < arrlen(function->registers) ? function->registers[i]
                                                            : TYPES[TYPE_pred].type);
    FOR_EACH (index, routine->unset)
        APPEND(ir, "(unset)", site_in(instance, function->site),
               {PTX_REGISTER, .index = instance->first_register + *index});
    FOR_EACH (variable, function->variables) {
        if ((*variable)->space == PTX_SPACE_SHARED)
            continue;
        StackVariable *own = (*variable)->space == PTX_SPACE_LOCAL
                                 ? open_frame(ir, instance, **variable)
                                 : new_variable(ir, instance, **variable, PTX_SPACE_PASSED);
        hmput(instance->variables, *variable, own);
    }
    FOR_EACH (parameter, routine->addressed)
        spill(ir, instance, *parameter);
}

// A return becomes a jump to whatever is appended next.
static void copy_routine(Inliner *inliner, Instance *instance)
{
    Ir *ir = inliner->ir;
    const Instruction *code = instance->routine->code;
    uint32_t count = (uint32_t)arrlen(code), *moved = NEW_ARRAY(uint32_t, count + 1);
    declare(ir, instance);
    for (uint32_t i = 0; i < count; i++) {
        moved[i] = next_position(ir);
        if (code[i].effect == EFFECT_CALL)
            copy_call(inliner, instance, &code[i]);
        else if (code[i].opcode->operation == PTX_ret)
            arrput(ir->code, jump_to(count, NULL, site_in(instance, code[i].site)));
        else
            arrput(ir->code, copy_instruction(inliner, instance, code[i]));
        mark_inlined_math(ir);
    }
    moved[count] = next_position(ir);
    for (uint32_t i = 0; i < count; i++)
        if (code[i].effect == EFFECT_BRANCH || code[i].opcode->operation == PTX_ret)
            ir->code[moved[i]].target = moved[ir->code[moved[i]].target];
    free(moved);
    hmfree(instance->variables);
}

static PtxOperand own_list(Ir *ir, const Instance *instance, PtxVariable **parameters)
{
    PtxOperand list = {PTX_LIST, .count = (uint16_t)arrlen(parameters)};
    list.items = obstack_alloc(&ir->operands, list.count * sizeof *list.items);
    for (uint32_t i = 0; i < list.count; i++)
        list.items[i] = name_of(new_variable(ir, instance, *parameters[i], PTX_SPACE_PASSED));
    return list;
}

static void copy_callee(Inliner *inliner, const PtxFunction *function)
{
    Ir *ir = inliner->ir;
    Instance instance = {routine_of(inliner, function), .callee = function,
                         .is_through_pointer = true};
    PtxOperand results = own_list(ir, &instance, function->results),
               parameters = own_list(ir, &instance, function->parameters);
    bind_lists(&instance, &results, &parameters);
    APPEND(ir, "(enter)", function->site, parameters);
    arrlast(ir->code).callee = function;
    copy_routine(inliner, &instance);
    APPEND(ir, "(leave)", function->site, results);
    arrlast(ir->code).callee = function;
}

void inline_calls(Ir *ir)
{
    Inliner inliner = {.ir = ir};
    copy_routine(&inliner, &(Instance){.routine = routine_of(&inliner, ir->kernel)});
    arrput(ir->code, ir_instruction(ir, opcode_named("ret"), ir->kernel->site, NULL, 0));

    Instruction *own = ir->code;
    ir->code = NULL;
    inliner.earlier = (uint32_t)arrlen(own);
    for (ptrdiff_t i = 0; i < arrlen(ir->callees); i++) // copying one may add others
        copy_callee(&inliner, ir->callees[i]);
    ir->start = next_position(ir);
    FOR_EACH (instruction, own) {
        instruction->target += ir->start;
        arrput(ir->code, *instruction);
    }
    if (inliner.dynamic_shared)
        arrput(ir->shared, inliner.dynamic_shared);

    for (ptrdiff_t i = 0; i < hmlen(inliner.routines); i++) {
        Routine *routine = inliner.routines[i].value;
        arrfree(routine->code);
        arrfree(routine->unset);
        arrfree(routine->addressed);
        free(routine);
    }
    hmfree(inliner.routines);
    hmfree(inliner.named);
    arrfree(inliner.pointed_to);
    arrfree(own);
}
