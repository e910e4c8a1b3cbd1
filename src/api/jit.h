// What loading a module and linking one have in common.
#pragma once

#include "host/status.h"

// Answers the options that the compiler would write to. The rest only steer machine code.
void jit_answer_options(unsigned count, const CUjit_option *options, void **values);

// The file's bytes with a zero after them, to free(); NULL if it cannot be read.
char *jit_read_file(const char *path, size_t *size);
