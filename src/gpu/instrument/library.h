// The functions of device.cu, as PTX for the rewriter.
#pragma once

#include "base/base.h"

#include <stdio.h>

uint32_t library_version(void); // as in PtxModule
// The module's text after its .target directive.
const char *library_functions(void);

// Prints a call of warpcheck_<function>, or with `inlines` its body, since ptxas would not inline
// it. The arguments are separated by spaces, each after its width: "64 %context 32 7".
void library_call(FILE *text, bool inlines, const char *result, const char *function,
                  const char *format, ...) __attribute__((format(printf, 5, 6)));
