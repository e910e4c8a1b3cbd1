// What loading a module and linking one have in common.
#pragma once

#include "runtime/status.h"

// Fills in the output options. The other options only affect machine code.
void jit_answer_options(unsigned count, const CUjit_option *options, void **values);
