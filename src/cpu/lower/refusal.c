// Says what it is about an instruction that the engine lacks: a feature, an operand or a modifier.
#include "cpu/isa/builtin.h"
#include "cpu/lower/lower.h"

#include <stdarg.h>
#include <stdio.h>

void lower_refuse(Lowering *lowering, WayOut way_out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lowering->refusal = must_format_list(format, arguments);
    va_end(arguments);
    lowering->way_out = way_out;
    longjmp(lowering->unsupported, 1);
}

// A feature is what the user chose to use, so it says more than any part of the instruction.
void lower_unsupported_part(Lowering *lowering, const char *part)
{
    const Opcode *opcode = lowering->instruction->opcode;
    const char *feature = opcode_feature(opcode);
    WayOut way_out = opcode_is_unchecked(opcode) ? WAY_OUT_OLDER_TARGET : WAY_OUT_GPU;
    if (feature)
        lower_refuse(lowering, way_out, "%s (the PTX instruction `%s`)", feature, opcode->text);
    lower_refuse(lowering, way_out, "%s%sthe PTX instruction `%s`", part ?: "", part ? " in " : "",
                 opcode->text);
}

void lower_unsupported_modifier(Lowering *lowering, Opcode left)
{
    const char *word =
        left.operation ? opcode_word_among(lowering->instruction->opcode, &left) : NULL;
    char part[64];
    snprintf(part, sizeof part, "`.%.*s`", (int)MIN(strcspn(word ?: "", "."), 50), word ?: "");
    lower_unsupported_part(lowering, word ? part : NULL);
}

// A word that the opcode table does not have is the likely reason.
void lower_unsupported(Lowering *lowering)
{
    Opcode unknown = {.operation = lowering->instruction->opcode->operation};
    lower_unsupported_modifier(lowering, opcode_with(unknown, MOD_unknown, true));
}

void emit_refusal(Lowering *lowering)
{
    Op *op = emit(lowering, OP_STOP, run_refusal);
    op->data = lowering->refusal;
    op->mode = lowering->way_out;
}
