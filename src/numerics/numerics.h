// The numerical libraries behind the CPU's stand-ins: OpenBLAS and KISS FFT. They are a shared
// object of their own, which a process loads when it first computes with them.
#pragma once

#include <stddef.h>

#define NUMERICS_FILE "libwarpcheck-numerics.so"

#ifdef __cplusplus
extern "C" {
#else
#include <stdbool.h>
#endif

typedef void FortranRoutine(void);

typedef struct {
    // By its name in BLAS or LAPACK, such as "sgemm". Its integers have 32 bits.
    FortranRoutine *(*routine)(const char *name);
    // Transforms the middle axis of an array of double complex, in place and with no scaling.
    void (*transform)(void *data, size_t outer, size_t length, size_t inner, bool is_inverse);
} Numerics;

void numerics_transform(void *data, size_t outer, size_t length, size_t inner, bool is_inverse);

#ifdef __cplusplus
}
#endif
