// Plain nvcc links the CUDA runtime into the program, where no library can stand in for it. Its
// public functions are still in the symbol table, and a jump written at the start of each, as a
// debugger would, sends it here.
#pragma once

// Does so for the program and the libraries that have been loaded since the last time.
void redirect_new_objects(void);
