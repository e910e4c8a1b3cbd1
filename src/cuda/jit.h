// What loading a module and linking one have in common.
#pragma once

#include "runtime/status.h"

// Answers the options that the compiler would write to. The rest only steer machine code.
void jit_answer_options(unsigned count, const CUjit_option *options, void **values);
