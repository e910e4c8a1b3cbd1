// The operations that are a function of their inputs, from the tables in *.def.
#pragma once

#include "cpu/exec/op.h"

// The row for an opcode such as "add.s32", or NULL.
const Computation *computation_of(const Opcode *opcode);

// Runs the operation's computation with `mode` as the rounding direction.
typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP } Rounding;
enum { ROUND_AND_FLUSH = 4 }; // added to a Rounding, for .ftz
Handler run_rounded;
// Puts such a mode in force. The result is for rounding_end().
uint32_t rounding_begin(uint32_t mode);
void rounding_end(uint32_t control);

// What an atomic with modifiers and a type such as .add.u32 does to its memory word, or NULL.
AtomicFunction *atomic_function_of(Opcode opcode);
AtomicFunction atomic_add, atomic_compare_and_swap;
