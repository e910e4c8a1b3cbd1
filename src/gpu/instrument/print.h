// Prints the IR as PTX. A variable that has an address is accessed at that address, in the module
// that the program loaded, so constant memory is read as global memory.
#pragma once

#include "ir/ir.h"

#include <stdio.h>

typedef struct {
    FILE *text;
    const Ir *ir;
} Printer;

// Declares the kernel's variables and the functions that it calls, at module scope.
void print_declarations(const Printer *printer);
void print_parameters(FILE *text, PtxVariable **parameters);
// Declares the kernel's registers and its own variables, at the top of its body.
void print_locals(const Printer *printer);

// The result lasts until the next call.
const char *print_name(const Printer *printer, const PtxVariable *variable);
void print_operand(const Printer *printer, const PtxOperand *operand);
// Puts the address of a variable that has no name in the text into the register %variable.
void print_preparation(const Printer *printer, const PtxOperand *operand);
// Prints an instruction without its guard. The label of position n is Ln.
void print_instruction(const Printer *printer, const Instruction *instruction);
