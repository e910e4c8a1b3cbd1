// The CPU engine checks a printf format as it prints. For a GPU, literal formats are checked here.
#include "cpu/isa/format.h"

#include "cpu/check/evidence.h"
#include "cpu/isa/builtin.h"
#include "finding/channel.h"

Conversion format_parse(const char *start)
{
    Conversion conversion = {start, start + 1 + strspn(start + 1, "#0- +'0123456789.*"), NULL};
    conversion.end = conversion.length + strspn(conversion.length, "hlzjtL");
    conversion.end += *conversion.end != '\0';
    return conversion;
}

OperandType format_wants(Conversion conversion)
{
    char letter = conversion.end[-1];
    if (conversion.end == conversion.length || !strchr("diouxXcpseEfFgGaA", letter))
        return (OperandType){0};
    bool is_word =
        letter == 'c' || (strchr("diouxX", letter) && !strchr("lzjtL", *conversion.length));
    return (OperandType){is_word ? 4 : 8, strchr("eEfFgGaA", letter) != NULL};
}

// An optimizer may merge or retype stores, so optimized code shows only mismatches it cannot cause.
bool format_disagrees(const PrintfArguments *passed, uint32_t index, OperandType wanted)
{
    if (index >= arrlen(passed->types))
        return passed->is_exact;
    OperandType type = passed->types[index];
    if (passed->is_exact)
        return type.bytes != wanted.bytes || (type.is_float && !wanted.is_float);
    bool is_last = index + 1 == arrlen(passed->types);
    return type.bytes != wanted.bytes && (is_last || type.is_float);
}

void format_describe(const PrintfArguments *passed, uint32_t index, const char *format,
                     Conversion conversion, Finding *finding)
{
    char *text = strndup(conversion.start, conversion.end - conversion.start);
    OperandType type = index < arrlen(passed->types) ? passed->types[index] : (OperandType){0};
    finding->detail = finding_text(finding, format);
    finding->facts.format.conversion = finding_text(finding, text);
    finding->facts.format.argument = index + 1;
    finding->facts.format.size = type.bytes;
    finding->facts.format.is_float = type.is_float;
    free(text);
}

// --- Static checks

static char *literal_at(const PtxProgram *program, uint64_t address)
{
    FOR_EACH (module, program->modules)
        FOR_EACH (variable, (*module)->variables)
            if ((*variable)->address == address && *(*variable)->name == '$' &&
                (*variable)->initial)
                return strndup((char *)(*variable)->initial, arrlenu((*variable)->initial));
    return strdup("");
}

static void judge_literal(const Launch *launch, const Op *op, const char *format)
{
    uint32_t index = 0;
    for (const char *at = format; (at = strchr(at, '%'));) {
        Conversion conversion = format_parse(at);
        OperandType wanted = format_wants(conversion);
        for (; at < conversion.end; at++)
            index += *at == '*' && wanted.bytes;
        if (!wanted.bytes || !format_disagrees(op->data, index++, wanted))
            continue;
        uint64_t key = evidence_key(CAUSE_PRINTF_MISMATCH, op, NULL);
        if (!channel_is_new(key, 1))
            return;
        Finding *finding = finding_new(CAUSE_PRINTF_MISMATCH);
        finding_add_site(finding, ROLE_CALL, op->site);
        format_describe(op->data, index - 1, format, conversion, finding);
        launch_describe(launch, finding);
        channel_send(key, finding);
        return;
    }
}

void cpu_report_formats(const Launch *launch)
{
    const Kernel *kernel = kernel_get(launch->program, launch->kernel);
    FOR_EACH (op, kernel->prints) {
        char *format = literal_at(launch->program, ((const PrintfArguments *)(*op)->data)->format);
        judge_literal(launch, *op, format);
        free(format);
    }
}
