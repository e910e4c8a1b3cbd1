// How large and how deep an input may be. Each is far above what compilers write, and keeps a small
// input from taking much stack, memory or time. docs/support.md states them.
#pragma once

#include "base/base.h"

#define LARGEST_TEXT (1024 * MIB)      // of a module's PTX, and of a fatbin's entry once unpacked
#define LARGEST_VARIABLE (MIB * MIB)   // one TiB
#define MOST_INITIAL_BYTES (256 * MIB) // in all of a module's initializers

enum {
    LONGEST_NUMBER = 80, // characters
    LONGEST_INSTRUCTION_NAME = 256,
    DEEPEST_EXPRESSION = 100,
    DEEPEST_NESTING = 200, // of { } blocks, and of brackets in an operand
    MOST_OPERANDS = 1024,  // of an instruction, or in a list
    MOST_DIMENSIONS = 16,
    MOST_NUMBERED_REGISTERS = 1 << 24, // in one declaration
    MOST_PARAMETER_BYTES = 1 << 16,    // of a kernel; CUDA allows half as many
    MOST_CALLERS = 256,                // levels of inlining kept for a source location
};
