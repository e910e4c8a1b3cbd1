// Copies each callee into its caller, with registers, labels and a frame of its own.
#include "gpu/instrument/flatten.h"

enum { MOST_INSTRUCTIONS = 400000 };

typedef struct {
    const PtxVariable *key;
    PtxVariable *value;
} Renaming;

// One copy of a function.
typedef struct Copy {
    const PtxFunction *function;
    const struct Copy *caller;
    const Site *call_site;
    uint32_t first_register, first_label, end_label, depth;
    Renaming *variables;
    const Site *last_site, *last_copy;
} Copy;

typedef struct {
    const PtxProgram *program;
    const PtxFunction **pointed_to; // stb_ds array, once there has been a call through a pointer
    FlatKernel kernel;
} Flattener;

static void copy_body(Flattener *flattener, Copy *copy);

static void note_variable(Flattener *flattener, const PtxVariable *variable)
{
    FOR_EACH (known, flattener->kernel.variables)
        if (*known == variable)
            return;
    if (variable->space != PTX_SPACE_SHARED && !variable->address)
        flattener->kernel.obstacle =
            must_format("the driver does not say where %s is", variable->name);
    arrput(flattener->kernel.variables, variable);
}

static PtxOperand copy_operand(Flattener *flattener, Copy *copy, PtxOperand operand)
{
    PtxSymbol symbol = {0};
    if (operand.kind == PTX_SYMBOL)
        symbol = ptx_resolve(flattener->program, copy->function->module, operand.name);
    if (symbol.function)
        operand = (PtxOperand){PTX_INTEGER, .integer = (int64_t)symbol.function->address};
    if (symbol.variable) {
        operand.kind = PTX_VARIABLE;
        operand.variable = symbol.variable;
    }

    if (operand.kind == PTX_REGISTER) {
        operand.index += copy->first_register;
    } else if (operand.kind == PTX_LABEL) {
        operand.index += copy->first_label;
    } else if (operand.kind == PTX_VARIABLE && hmget(copy->variables, operand.variable)) {
        operand.variable = hmget(copy->variables, operand.variable);
    } else if (operand.kind == PTX_VARIABLE && operand.variable->space != PTX_SPACE_PARAM) {
        note_variable(flattener, operand.variable);
    } else if (operand.kind >= PTX_ADDRESS) {
        PtxOperand *items = NEW_ARRAY(PtxOperand, operand.count);
        for (uint32_t i = 0; i < operand.count; i++)
            items[i] = copy_operand(flattener, copy, operand.items[i]);
        operand.items = items;
    }
    return operand;
}

static const Site *called_from(const Site *site, const Site *call_site)
{
    if (!site)
        return call_site;
    Site *copy = NEW(Site);
    *copy = *site;
    copy->caller = called_from(site->caller, call_site);
    return copy;
}

static const PtxFunction *callee_of(const Flattener *flattener, const Copy *copy,
                                    const PtxOperand *operand)
{
    return operand->kind == PTX_SYMBOL
               ? ptx_resolve(flattener->program, copy->function->module, operand->name).function
               : NULL;
}

static PtxInstruction copy_instruction(Flattener *flattener, Copy *copy,
                                       const PtxInstruction *original)
{
    PtxInstruction instruction = *original;
    if (copy->call_site && original->site != copy->last_site)
        copy->last_copy = called_from(original->site, copy->call_site);
    copy->last_site = original->site;
    instruction.site = copy->call_site ? copy->last_copy : original->site;
    if (original->guard) {
        instruction.guard = NEW(PtxOperand);
        *instruction.guard = copy_operand(flattener, copy, *original->guard);
    }
    instruction.operands = NEW_ARRAY(PtxOperand, original->operand_count);
    for (uint32_t i = 0; i < original->operand_count; i++) {
        const PtxOperand *operand = &original->operands[i];
        bool is_callee = opcode_is(original->opcode, "call") && callee_of(flattener, copy, operand);
        instruction.operands[i] = is_callee ? *operand : copy_operand(flattener, copy, *operand);
    }
    return instruction;
}

static uint32_t new_label(PtxFunction *flat)
{
    arrput(flat->labels, (PtxLabel){0});
    return (uint32_t)arrlen(flat->labels) - 1;
}

static void add_jump(PtxFunction *flat, PtxOperand *guard, uint32_t label, const Site *site)
{
    PtxOperand *target = NEW(PtxOperand);
    *target = (PtxOperand){.kind = PTX_LABEL, .index = label};
    arrput(flat->instructions, ((PtxInstruction){"bra", guard, target, 1, site}));
}

// --- Calls

typedef struct {
    const PtxOperand *results, *target, *arguments; // the first and the last may be NULL
    const Site *site;
} CallParts;

static bool list_fits(PtxVariable **parameters, const PtxOperand *list)
{
    bool fits = arrlen(parameters) == (list ? list->count : 0);
    for (ptrdiff_t i = 0; fits && i < arrlen(parameters); i++)
        fits = list->items[i].kind == PTX_VARIABLE && parameters[i]->space == PTX_SPACE_PARAM;
    return fits;
}

static bool call_fits(CallParts call, const PtxFunction *function)
{
    return list_fits(function->results, call.results) &&
           list_fits(function->parameters, call.arguments);
}

// The callee's parameters become the variables that the caller passes.
static void bind_list(Copy *callee, PtxVariable **parameters, const PtxOperand *list)
{
    for (ptrdiff_t i = 0; i < arrlen(parameters); i++) {
        PtxVariable *passed = (PtxVariable *)list->items[i].variable;
        passed->space = PTX_SPACE_LOCAL;
        passed->align = MAX(passed->align, parameters[i]->align);
        passed->size = MAX(passed->size, parameters[i]->size);
        hmput(callee->variables, parameters[i], passed);
    }
}

static void note_external(FlatKernel *kernel, const PtxFunction *function)
{
    static const char provided[] = "vprintf malloc free __assertfail __nv_aligned_device_malloc";
    if (!opcode_is(function->name, provided))
        kernel->obstacle = must_format("it calls %s, which comes without PTX", function->name);
    FOR_EACH (known, kernel->externals)
        if (strcmp((*known)->name, function->name) == 0)
            return;
    arrput(kernel->externals, function);
}

static void inline_call(Flattener *flattener, const Copy *copy, CallParts call,
                        const PtxFunction *function)
{
    FlatKernel *kernel = &flattener->kernel;
    for (const Copy *outer = copy; outer; outer = outer->caller)
        if (outer->function == function)
            kernel->obstacle = "it is recursive";
    if (!call_fits(call, function))
        kernel->obstacle = "it passes registers to a function";
    if (kernel->obstacle)
        return;
    Copy callee = {function, copy, call.site, .end_label = new_label(&kernel->function),
                   .depth = copy->depth + 1};
    bind_list(&callee, function->results, call.results);
    bind_list(&callee, function->parameters, call.arguments);
    copy_body(flattener, &callee);
}

static void place_label(PtxFunction *flat, uint32_t label)
{
    flat->labels[label].position = (uint32_t)arrlen(flat->instructions);
}

// Compares the pointer with each function that it could stand for.
static void dispatch_call(Flattener *flattener, const Copy *copy, CallParts call, uint32_t end)
{
    PtxFunction *flat = &flattener->kernel.function;
    if (!flattener->pointed_to)
        flattener->pointed_to = ptx_functions_pointed_to(flattener->program);
    FOR_EACH (function, flattener->pointed_to) {
        if (!call_fits(call, *function))
            continue;
        PtxOperand *operands = NEW_ARRAY(PtxOperand, 3);
        operands[0] = (PtxOperand){PTX_REGISTER, .index = (uint32_t)arrlen(flat->registers)};
        operands[1] = *call.target;
        operands[2] = (PtxOperand){PTX_INTEGER, .integer = (int64_t)(*function)->address};
        arrput(flat->registers, ((PtxType){'p', 1}));
        arrput(flat->instructions, ((PtxInstruction){"setp.ne.b64", NULL, operands, 3, call.site}));
        uint32_t next = new_label(flat);
        add_jump(flat, operands, next, call.site);
        inline_call(flattener, copy, call, *function);
        add_jump(flat, NULL, end, call.site);
        place_label(flat, next);
    }
    arrput(flat->instructions, ((PtxInstruction){"trap", NULL, NULL, 0, call.site}));
    for (uint32_t i = 0; i < 2; i++) { // they are no parameters any more, even if none fitted
        const PtxOperand *list = i ? call.arguments : call.results;
        for (uint32_t k = 0; list && k < list->count; k++)
            if (list->items[k].kind == PTX_VARIABLE)
                ((PtxVariable *)list->items[k].variable)->space = PTX_SPACE_LOCAL;
    }
}

static void copy_call(Flattener *flattener, const Copy *copy, PtxInstruction instruction)
{
    FlatKernel *kernel = &flattener->kernel;
    const PtxOperand *next = instruction.operands, *last = next + instruction.operand_count - 1;
    CallParts call = {.results = next->kind == PTX_LIST && next < last ? next++ : NULL,
                      .site = instruction.site};
    call.target = next;
    call.arguments = next < last && next[1].kind == PTX_LIST ? next + 1 : NULL;
    const PtxFunction *function = callee_of(flattener, copy, call.target);
    if (function && !function->has_body) {
        note_external(kernel, function);
        arrput(kernel->function.instructions, instruction);
        return;
    }
    uint32_t end = new_label(&kernel->function);
    if (instruction.guard) {
        instruction.guard->negated = !instruction.guard->negated;
        add_jump(&kernel->function, instruction.guard, end, call.site);
    }
    if (function)
        inline_call(flattener, copy, call, function);
    else
        dispatch_call(flattener, copy, call, end);
    place_label(&kernel->function, end);
}

// --- Bodies

static void declare(PtxFunction *flat, Copy *copy)
{
    const PtxFunction *function = copy->function;
    copy->first_register = (uint32_t)arrlen(flat->registers);
    FOR_EACH (type, function->registers)
        arrput(flat->registers, *type);
    copy->first_label = (uint32_t)arrlen(flat->labels);
    FOR_EACH (label, function->labels) {
        PtxLabel moved = {0};
        FOR_EACH (target, label->targets)
            arrput(moved.targets, *target + copy->first_label);
        arrput(flat->labels, moved);
    }
    uint32_t frames = 0;
    FOR_EACH (original, function->variables) {
        if ((*original)->space == PTX_SPACE_SHARED)
            continue;
        PtxVariable *variable = memcpy(NEW(PtxVariable), *original, sizeof *variable);
        variable->name = variable->space == PTX_SPACE_LOCAL
                             ? must_format("frame_%u_%u", copy->depth, frames++)
                             : must_format("passed_%td", arrlen(flat->variables));
        arrput(flat->variables, variable);
        hmput(copy->variables, *original, variable);
    }
}

static void copy_body(Flattener *flattener, Copy *copy)
{
    FlatKernel *kernel = &flattener->kernel;
    PtxFunction *flat = &kernel->function;
    const PtxFunction *function = copy->function;
    declare(flat, copy);
    for (uint32_t i = 0, label = 0; !kernel->obstacle; i++) {
        for (; label < arrlen(function->labels) && function->labels[label].position <= i; label++)
            place_label(flat, copy->first_label + label);
        if (i == arrlen(function->instructions))
            break;
        PtxInstruction instruction = function->instructions[i];
        uint32_t joined = ptx_join_stores(function, i, &instruction);
        i += joined ? joined - 1 : 0;
        instruction = copy_instruction(flattener, copy, &instruction);
        if (opcode_is(instruction.opcode, "call") && instruction.operand_count)
            copy_call(flattener, copy, instruction);
        else if (!opcode_is(instruction.opcode, "ret") || !copy->caller)
            arrput(flat->instructions, instruction);
        else if (instruction.guard || i + 1 < arrlen(function->instructions))
            add_jump(flat, instruction.guard, copy->end_label, instruction.site);
        if (arrlen(flat->instructions) > MOST_INSTRUCTIONS)
            kernel->obstacle = "it has more than 400,000 instructions";
    }
    if (copy->caller)
        place_label(flat, copy->end_label);
    hmfree(copy->variables);
}

FlatKernel flatten(const PtxProgram *program, const PtxFunction *kernel)
{
    Flattener flattener = {program, NULL, {.function = *kernel}};
    PtxFunction *flat = &flattener.kernel.function;
    flat->variables = NULL;
    flat->registers = NULL;
    flat->labels = NULL;
    flat->instructions = NULL;
    copy_body(&flattener, &(Copy){.function = kernel});
    if (!flattener.kernel.obstacle)
        flatten_settle_parameters(flat);
    arrfree(flattener.pointed_to);
    return flattener.kernel;
}
