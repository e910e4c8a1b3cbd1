// Parses as the C library does, and compares sizes and kinds of values.
#include "model/format.h"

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
bool format_disagrees(const PrintfCall *passed, uint32_t index, OperandType wanted)
{
    if (index >= arrlen(passed->types))
        return passed->is_exact;
    OperandType type = passed->types[index];
    if (passed->is_exact)
        return type.bytes != wanted.bytes || (type.is_float && !wanted.is_float);
    bool is_last = index + 1 == arrlen(passed->types);
    return type.bytes != wanted.bytes && (is_last || type.is_float);
}

void format_describe(const PrintfCall *passed, uint32_t index, const char *format,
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
