// Registers are printed untyped, and everything is renamed, since names from modules may clash.
#include "gpu/instrument/print.h"

#include "gpu/analysis/analysis.h"
#include "gpu/device/protocol.h"

#include <inttypes.h>

// A callee's variables lie on the call stack; see rewrite_call.c.
static bool is_elsewhere(const PtxVariable *variable)
{
    return variable->address ||
           (as_stack_variable(variable) && as_stack_variable(variable)->callee);
}

// Frames that are never alive together get one name, and so share their memory.
const char *print_name(const Printer *printer, const PtxVariable *variable)
{
    static _Thread_local char name[32];
    const StackVariable *frame = (const StackVariable *)variable;
    if (is_elsewhere(variable))
        return "%variable";
    if (variable->space == PTX_SPACE_SHARED)
        snprintf(name, sizeof name, "variable_%d",
                 ir_shared_array(printer->ir, (Provenance){.variable = variable}));
    else if (variable->space == PTX_SPACE_LOCAL)
        snprintf(name, sizeof name, "frame_%u_%u", frame->depth, frame->ordinal);
    else if (variable->space == PTX_SPACE_PASSED)
        snprintf(name, sizeof name, "passed_%u", variable->number);
    else
        return variable->name;
    return name;
}

// --- Declarations

// ptxas requires a scalar parameter to be declared as a scalar, and a struct as a byte array.
static void print_parameter(FILE *text, const PtxVariable *variable, const char *name)
{
    if (variable->size == variable->type.bytes)
        fprintf(text, ".param .b%" PRIu64 " %s", 8 * variable->size, name);
    else
        fprintf(text, ".param .align %u .b8 %s[%" PRIu64 "]", variable->align, name,
                variable->size);
}

void print_parameters(FILE *text, PtxVariable **parameters)
{
    FOR_EACH (parameter, parameters) {
        fputs(parameter == parameters ? "" : ", ", text);
        print_parameter(text, *parameter, (*parameter)->name);
    }
}

static void print_shared(const Printer *printer, const PtxVariable *variable)
{
    const char *name = print_name(printer, variable);
    if (ir_is_dynamic_shared(variable))
        fprintf(printer->text, ".extern .shared .align %u .b8 %s[];\n", variable->align, name);
    else
        fprintf(printer->text, ".shared .align %u .b8 %s[%" PRIu64 "];\n", variable->align, name,
                variable->size);
}

void print_declarations(const Printer *printer)
{
    FOR_EACH (variable, printer->ir->shared)
        print_shared(printer, *variable);
    FOR_EACH (function, printer->ir->externals) {
        if (is_condition_setter(*function))
            continue;
        fputs((*function)->results ? ".extern .func (" : ".extern .func ", printer->text);
        print_parameters(printer->text, (*function)->results);
        fprintf(printer->text, "%s%s(", (*function)->results ? ") " : "", (*function)->name);
        print_parameters(printer->text, (*function)->parameters);
        fputs(");\n", printer->text);
    }
}

static void print_stack_variables(const Printer *printer)
{
    HASH_MAP(char *, PtxVariable) named = NULL;
    sh_new_arena(named);
    FOR_EACH (each, printer->ir->stack_variables) {
        const PtxVariable *variable = &(*each)->variable;
        PtxVariable memory = shget(named, print_name(printer, variable));
        memory.size = MAX(memory.size, ROUND_UP(variable->size, 4));
        memory.align = MAX(WIDEST_ACCESS, MAX(memory.align, variable->align));
        if (!is_elsewhere(variable))
            shput(named, print_name(printer, variable), memory);
    }
    for (ptrdiff_t i = 0; i < shlen(named); i++)
        fprintf(printer->text, ".local .align %u .b8 %s[%" PRIu64 "];\n", named[i].value.align,
                named[i].key, named[i].value.size);
    shfree(named);
}

void print_locals(const Printer *printer)
{
    const PtxType *registers = printer->ir->registers;
    fputs(".reg .b64 %variable;\n", printer->text);
    FOR_EACH (type, registers) {
        if (type->class == 'p')
            fprintf(printer->text, ".reg .pred %%r%td;\n", type - registers);
        else
            fprintf(printer->text, ".reg .b%u %%r%td;\n", 8U * type->bytes, type - registers);
    }
    print_stack_variables(printer);
}

// --- Instructions

static void print_items(const Printer *printer, const PtxOperand *operand, const char *marks)
{
    fprintf(printer->text, "%c", marks[0]);
    for (uint32_t i = 0; i < operand->count; i++) {
        if (i)
            fputc(marks[1], printer->text);
        print_operand(printer, &operand->items[i]);
        if (!i && operand->integer)
            fprintf(printer->text, "+%" PRId64, operand->integer);
    }
    fputc(marks[2], printer->text);
}

void print_operand(const Printer *printer, const PtxOperand *operand)
{
    static const char *const marks[] = {
        [PTX_ADDRESS] = "[,]", [PTX_VECTOR] = "{,}", [PTX_LIST] = "(,)", [PTX_PAIR] = " | "};
    FILE *text = printer->text;
    fputs(operand->negated ? "!" : "", text);
    switch (operand->kind) {
    case PTX_REGISTER:
        fprintf(text, "%%r%u%s%s", operand->index, operand->selector ? "." : "",
                operand->selector ?: "");
        break;
    case PTX_INTEGER:
        fprintf(text, "%" PRId64, operand->integer);
        break;
    case PTX_FLOAT32:
        fprintf(text, "0f%08" PRIX32, (uint32_t)operand->integer);
        break;
    case PTX_FLOAT64:
        fprintf(text, "0d%016" PRIX64, (uint64_t)operand->integer);
        break;
    case PTX_VARIABLE:
        fputs(print_name(printer, operand->variable), text);
        if (operand->integer && !is_elsewhere(operand->variable))
            fprintf(text, "+%" PRId64, operand->integer);
        break;
    case PTX_LABEL: // a label outside a branch is never used
    case PTX_SYMBOL:
    case PTX_SINK:
        fputs(operand->kind == PTX_SYMBOL ? operand->name : "_", text);
        break;
    default:
        print_items(printer, operand, marks[operand->kind]);
    }
}

void print_preparation(const Printer *printer, const PtxOperand *operand)
{
    operand = operand->kind == PTX_ADDRESS ? operand->items : operand;
    if (operand->kind != PTX_VARIABLE || !is_elsewhere(operand->variable))
        return;
    if (operand->variable->address)
        fprintf(printer->text, "mov.b64 %%variable, %#" PRIx64 ";\n",
                operand->variable->address + operand->integer);
    else
        fprintf(printer->text, "add.s64 %%variable, %%level, %" PRId64 ";\n",
                (int64_t)operand->variable->offset + operand->integer);
}

void print_instruction(const Printer *printer, const Instruction *instruction)
{
    Opcode opcode = *instruction->opcode;
    if (instruction->effect == EFFECT_BRANCH) {
        fprintf(printer->text, "bra L%u;\n", instruction->target);
        return;
    }
    if (opcode.operation == PTX_math) {
        fprintf(printer->text, "mov.b%u %%r%u, %%r%u;\n", TYPES[opcode_type(&opcode)].bits,
                instruction->operands[0].index, instruction->operands[3].index);
        return;
    }
    if (opcode.space == PTX_SPACE_CONST) {
        opcode.space = PTX_SPACE_GLOBAL;
        opcode = *opcode_make(opcode);
    } else if (opcode_key(&opcode) == opcode_key(opcode_named("mad.f32"))) {
        opcode = *opcode_named("mad.rn.f32"); // old PTX needed no rounding mode
    }
    fputs(opcode.text, printer->text);
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        fputs(i ? ", " : " ", printer->text);
        print_operand(printer, &instruction->operands[i]);
    }
    fputs(";\n", printer->text);
}
