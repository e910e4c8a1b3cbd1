// Plain nvcc links the CUDA runtime statically, so no preloaded library can replace it. Its public
// functions are still in the symbol table, and a jump written at the start of each, as a debugger
// would write a breakpoint, sends the call to this library.
#pragma once

// Redirects the program and the libraries that have been loaded since the last call.
void redirect_new_objects(void);
