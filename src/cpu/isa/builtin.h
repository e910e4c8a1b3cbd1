// The device's built-in functions, which PTX declares but does not define; sleep; and the
// operations that abort a launch.
#pragma once

#include "cpu/exec/run.h"

// Makes the operation call the named function, whose arguments and results are in the mailbox slots
// (op.h). Calling an unknown function ends the run as unsupported.
void builtin_bind(Op *op, const PtxFunction *function, uint32_t argument_words);
Handler run_printf; // its data is a PrintfCall
Handler run_malloc, run_free;

// The data names what is not supported.
Handler run_refusal;
Handler run_trap, run_assertion, run_sleep;

// A string in device memory, as an stb_ds array. It ends early at a bad address.
char *builtin_string(Warp *warp, const Op *op, uint32_t lane, uint64_t address, size_t longest);

// Releases the heap allocations that the kernel has passed to free().
void builtin_release_freed(CpuRun *run);
