// The numbers in a routine's operands, whatever their type, and the way to the numerical libraries.
#pragma once

#include "numerics/numerics.h"
#include "runtime/routine.h"

#include <complex.h>

typedef double complex Number;

Number element_get(cudaDataType type, const void *elements, uint64_t index);
// Rounds to nearest. An integer saturates.
void element_set(cudaDataType type, void *elements, uint64_t index, Number value);

static inline bool type_is_complex(cudaDataType type)
{
    return type == CUDA_C_32F || type == CUDA_C_64F;
}

static inline cudaDataType type_real_part(cudaDataType type)
{
    return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}

// By its letter in cuBLAS: S, D, C, Z or H, in either case.
cudaDataType type_lettered(char letter);
// The one of BLAS's four in which a routine's operands can all be held: 's', 'd', 'c' or 'z'.
char working_letter(const Routine *routine);

// An operand's elements as `type`, at the same indices: `data` itself if they have that type.
void *working_copy(const RoutineOperand *operand, void *data, cudaDataType type);
// Stores those that the routine writes back in `data`, and frees the copy.
void working_copy_end(const RoutineOperand *operand, void *data, cudaDataType type, void *copy);

const Numerics *numerics_load(void);

// Calls a routine of BLAS or LAPACK, such as FORTRAN('s', "gemm", "N", "N", &m, ...).
enum { MOST_FORTRAN_ARGUMENTS = 13 };
#define FORTRAN(letter, name, ...) \
    fortran_call(fortran_routine(letter, name), (const void *[MOST_FORTRAN_ARGUMENTS]){__VA_ARGS__})
FortranRoutine *fortran_routine(char letter, const char *name);

#define FORTRAN_RESULT(Result, routine, a)                                                    \
    ((Result(*)(const void *, ...))(routine))(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], \
                                              a[8], a[9], a[10], a[11], a[12])

static inline void fortran_call(FortranRoutine *routine, const void *const *arguments)
{
    FORTRAN_RESULT(void, routine, arguments);
}
