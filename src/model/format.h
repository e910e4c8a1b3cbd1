// The conversions of a printf format, and whether the values that are passed fit them.
#pragma once

#include "model/traits.h"

typedef struct {
    const char *start, *length, *end; // its '%', any size such as "ll", and past its letter
} Conversion;

#define FORMAT_STAR ((OperandType){4, false})

Conversion format_parse(const char *start);
// The type that a conversion takes, after an int for each `*`; of size 0 if it takes no argument.
OperandType format_wants(Conversion conversion);
bool format_disagrees(const PrintfCall *passed, uint32_t index, OperandType wanted);
void format_describe(const PrintfCall *passed, uint32_t index, const char *format,
                     Conversion conversion, Finding *finding);
