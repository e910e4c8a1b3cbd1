// Registers are printed untyped, and everything is renamed, since several modules may have a name.
#include "gpu/instrument/print.h"

#include "gpu/device/protocol.h"

#include <inttypes.h>

static bool is_elsewhere(const PtxVariable *variable)
{
    return variable->address != 0;
}

const char *print_name(const Printer *printer, const PtxVariable *variable)
{
    static _Thread_local char name[32];
    if (is_elsewhere(variable))
        return "%variable";
    const PtxVariable **variables = printer->kernel->variables;
    for (ptrdiff_t i = 0; i < arrlen(variables); i++)
        if (variables[i] == variable) {
            snprintf(name, sizeof name, "variable_%td", i);
            return name;
        }
    return variable->name;
}

// --- Declarations

// The assembler wants a number passed as a number, and a struct as bytes.
static void print_parameter(FILE *text, const PtxVariable *variable, const char *name)
{
    if (variable->size == variable->type.bytes)
        fprintf(text, ".param .b%" PRIu64 " %s", 8 * variable->size, name);
    else
        fprintf(text, ".param .align %u .b8 %s[%" PRIu64 "]", variable->align, name,
                variable->size);
}

static void print_list(FILE *text, PtxVariable **parameters)
{
    FOR_EACH (parameter, parameters) {
        fputs(parameter == parameters ? "" : ", ", text);
        print_parameter(text, *parameter, (*parameter)->name);
    }
}

void print_parameters(const Printer *printer)
{
    print_list(printer->text, printer->kernel->function.parameters);
}

static void print_shared(const Printer *printer, const PtxVariable *variable)
{
    const char *name = print_name(printer, variable);
    if (is_dynamic_shared(variable))
        fprintf(printer->text, ".extern .shared .align %u .b8 %s[];\n", variable->align, name);
    else
        fprintf(printer->text, ".shared .align %u .b8 %s[%" PRIu64 "];\n", variable->align, name,
                variable->size);
}

void print_declarations(const Printer *printer)
{
    FOR_EACH (variable, printer->kernel->variables)
        if (!is_elsewhere(*variable))
            print_shared(printer, *variable);
    FOR_EACH (function, printer->kernel->externals) {
        fputs((*function)->results ? ".extern .func (" : ".extern .func ", printer->text);
        print_list(printer->text, (*function)->results);
        fprintf(printer->text, "%s%s(", (*function)->results ? ") " : "", (*function)->name);
        print_list(printer->text, (*function)->parameters);
        fputs(");\n", printer->text);
    }
}

static void print_frames(FILE *text, PtxVariable **variables)
{
    struct {
        const char *key;
        PtxVariable value;
    } *frames = NULL;
    FOR_EACH (variable, variables) {
        if ((*variable)->space != PTX_SPACE_LOCAL)
            continue;
        PtxVariable frame = shget(frames, (*variable)->name);
        frame.size = MAX(frame.size, (*variable)->size);
        frame.align = MAX(WIDEST_ACCESS, MAX(frame.align, (*variable)->align));
        shput(frames, (*variable)->name, frame);
    }
    for (ptrdiff_t i = 0; i < shlen(frames); i++)
        fprintf(text, ".local .align %u .b8 %s[%" PRIu64 "];\n", frames[i].value.align,
                frames[i].key, frames[i].value.size);
    shfree(frames);
}

void print_locals(const Printer *printer)
{
    const PtxFunction *function = &printer->kernel->function;
    FILE *text = printer->text;
    fputs(".reg .b64 %variable;\n", text);
    FOR_EACH (type, function->registers) {
        if (type->class == 'p')
            fprintf(text, ".reg .pred %%r%td;\n", type - function->registers);
        else
            fprintf(text, ".reg .b%u %%r%td;\n", 8U * type->bytes, type - function->registers);
    }
    print_frames(text, function->variables);
    FOR_EACH (variable, function->variables)
        if ((*variable)->space == PTX_SPACE_PARAM) {
            print_parameter(text, *variable, (*variable)->name);
            fputs(";\n", text);
        }
}

// --- Labels

uint32_t **print_label_positions(const Printer *printer)
{
    const PtxFunction *function = &printer->kernel->function;
    bool *is_used = NEW_ARRAY(bool, arrlen(function->labels));
    FOR_EACH (instruction, function->instructions)
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            if (instruction->operands[i].kind == PTX_LABEL)
                is_used[instruction->operands[i].index] = true;
    FOR_EACH (label, function->labels)
        FOR_EACH (target, label->targets)
            is_used[*target] = true;

    uint32_t **positions = NEW_ARRAY(uint32_t *, arrlen(function->instructions) + 1);
    for (uint32_t i = 0; i < arrlen(function->labels); i++)
        if (is_used[i])
            arrput(positions[function->labels[i].position], i);
    free(is_used);
    return positions;
}

void print_label(const Printer *printer, uint32_t label)
{
    const uint32_t *targets = printer->kernel->function.labels[label].targets;
    fprintf(printer->text, "L%u:%s", label, targets ? " .branchtargets" : "\n");
    FOR_EACH (target, targets)
        fprintf(printer->text, target + 1 < target_end ? " L%u," : " L%u;\n", *target);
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
    case PTX_LABEL:
        fprintf(text, "L%u", operand->index);
        break;
    case PTX_SYMBOL:
    case PTX_SINK:
        fputs(operand->kind == PTX_SINK ? "_" : operand->name, text);
        break;
    default:
        print_items(printer, operand, marks[operand->kind]);
    }
}

void print_preparation(const Printer *printer, const PtxInstruction *instruction)
{
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        operand = operand->kind == PTX_ADDRESS ? operand->items : operand;
        if (operand->kind == PTX_VARIABLE && is_elsewhere(operand->variable))
            fprintf(printer->text, "mov.b64 %%variable, %#" PRIx64 ";\n",
                    operand->variable->address + operand->integer);
    }
}

void print_instruction(const Printer *printer, const PtxInstruction *instruction)
{
    const char *opcode = instruction->opcode;
    const char *constant = opcode_has(opcode, "const") ? strstr(opcode, ".const") : NULL;
    if (constant)
        fprintf(printer->text, "%.*s.global%s", (int)(constant - opcode), opcode,
                constant + strlen(".const"));
    else if (strcmp(opcode, "mad.f32") == 0) // old PTX needed no rounding mode
        fputs("mad.rn.f32", printer->text);
    else
        fputs(opcode, printer->text);
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        fputs(i ? ", " : " ", printer->text);
        print_operand(printer, &instruction->operands[i]);
    }
    fputs(";\n", printer->text);
}
