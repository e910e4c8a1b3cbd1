// A flat kernel as PTX text again. A variable that has an address is reached through that, in the
// module that the program loaded, so constant memory is read as global memory.
#pragma once

#include "gpu/instrument/flatten.h"

#include <stdio.h>

typedef struct {
    FILE *text;
    const FlatKernel *kernel;
} Printer;

// Its variables and the functions that it calls, for the level of the module.
void print_declarations(const Printer *printer);
void print_parameters(const Printer *printer);
// Its registers and its own variables, for the top of its body.
void print_locals(const Printer *printer);
// The labels that stand before each instruction: stb_ds arrays of those that are used.
uint32_t **print_label_positions(const Printer *printer);
void print_label(const Printer *printer, uint32_t label);

const char *print_name(const Printer *printer,
                       const PtxVariable *variable); // lasts until the next call
void print_operand(const Printer *printer, const PtxOperand *operand);
// Makes ready the addresses of the variables that an instruction names.
void print_preparation(const Printer *printer, const PtxInstruction *instruction);
// Without its guard.
void print_instruction(const Printer *printer, const PtxInstruction *instruction);
