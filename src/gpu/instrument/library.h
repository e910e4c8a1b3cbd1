// The functions of device.cu, as PTX for the rewriter.
#pragma once

#include "base/base.h"

#include <stdio.h>

typedef struct {
    FILE *text;      // that it is printed to
    bool is_clocked; // with the functions for such kernels
    bool inlines;
} Library;

uint32_t library_version(void); // as in PtxModule
// Prints the functions that the text `user` needs.
void library_print(Library library, const char *user);

// Prints a call of warpcheck_<function>, or with `inlines` its body, since ptxas would not inline
// it. The arguments are separated by spaces, each after its width: "64 %context 32 7".
void library_call(Library library, const char *result, const char *function, const char *format,
                  ...) __attribute__((format(printf, 4, 5)));
