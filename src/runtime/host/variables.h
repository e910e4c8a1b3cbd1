// The host's own variables: a global one by the symbol table, and a local one by the debug
// information of the calling thread's frames.
#pragma once

#include "model/allocation.h"

// Describes the variable that holds the address. False if none is known to.
bool variable_find_global(uint64_t address, Allocation *variable);
bool variable_find_local(uint64_t address, Allocation *variable);
