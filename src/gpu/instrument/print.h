// The IR as PTX text again. A variable that has an address is reached through that, in the module
// that the program loaded, so constant memory is read as global memory.
#pragma once

#include "ir/ir.h"

#include <stdio.h>

typedef struct {
    FILE *text;
    const Ir *ir;
} Printer;

// Its variables and the functions that it calls, for the level of the module.
void print_declarations(const Printer *printer);
void print_parameters(const Printer *printer);
// Its registers and its own variables, for the top of its body.
void print_locals(const Printer *printer);

const char *print_name(const Printer *printer,
                       const PtxVariable *variable); // lasts until the next call
void print_operand(const Printer *printer, const PtxOperand *operand);
// Puts the address of a variable that has no name in the text into the register %variable.
void print_preparation(const Printer *printer, const PtxOperand *operand);
// Without its guard. The label of a position is L and its number.
void print_instruction(const Printer *printer, const Instruction *instruction);
