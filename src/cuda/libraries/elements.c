// BLAS has four types, so a routine on any other works on copies.
#include "cuda/libraries/elements.h"

#include "cpu/isa/scalar.h"
#include "finding/channel.h"
#include "runtime/process/objects.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>

// clang-format off
#define PLAIN_TYPES(X) \
    X(CUDA_R_32F, float, value) X(CUDA_R_64F, double, value) \
    X(CUDA_C_32F, float complex, value) X(CUDA_C_64F, double complex, value) \
    X(CUDA_R_8I, int8_t, CLAMP(rint(creal(value)), INT8_MIN, INT8_MAX)) \
    X(CUDA_R_8U, uint8_t, CLAMP(rint(creal(value)), 0, UINT8_MAX)) \
    X(CUDA_R_32I, int32_t, CLAMP(rint(creal(value)), INT32_MIN, INT32_MAX)) \
    X(CUDA_R_64I, int64_t, rint(creal(value)))
// clang-format on

Number element_get(cudaDataType type, const void *elements, uint64_t index)
{
    switch (type) {
#define X(name, Type, stored) \
    case name:                \
        return ((const Type *)elements)[index];
        PLAIN_TYPES(X)
#undef X
    case CUDA_R_16F:
        return widen(((const uint16_t *)elements)[index], FORMAT_f16);
    default:
        return widen(((const uint16_t *)elements)[index], FORMAT_bf16);
    }
}

void element_set(cudaDataType type, void *elements, uint64_t index, Number value)
{
    switch (type) {
#define X(name, Type, stored)                       \
    case name:                                      \
        ((Type *)elements)[index] = (Type)(stored); \
        return;
        PLAIN_TYPES(X)
#undef X
    default:
        ((uint16_t *)elements)[index] =
            (uint16_t)narrow(creal(value), type == CUDA_R_16F ? FORMAT_f16 : FORMAT_bf16, false);
    }
}

cudaDataType type_lettered(char letter)
{
    static const cudaDataType types[] = {['s'] = CUDA_R_32F,
                                         ['d'] = CUDA_R_64F,
                                         ['c'] = CUDA_C_32F,
                                         ['z'] = CUDA_C_64F,
                                         ['h'] = CUDA_R_16F};
    return types[tolower(letter)];
}

// A double holds any sum of products of bytes that an int can.
char working_letter(const Routine *routine)
{
    bool is_complex = false, is_double = false;
    for (uint32_t i = 0; i < routine->count; i++) {
        cudaDataType type = routine->operands[i].type;
        is_complex |= type_is_complex(type);
        is_double |= type_real_part(type) == CUDA_R_64F || type == CUDA_R_8I;
    }
    return "sdcz"[2 * is_complex + is_double];
}

static void convert(const RoutineOperand *operand, void *to, cudaDataType to_type, const void *from,
                    cudaDataType from_type)
{
    for (uint64_t column = 0; column < operand->columns; column++) {
        ByteRange rows = routine_column(operand, column);
        for (uint64_t i = rows.start; i < rows.end; i++)
            element_set(to_type, to, i, element_get(from_type, from, i));
    }
}

void *working_copy(const RoutineOperand *operand, void *data, cudaDataType type)
{
    if (!data || operand->type == type)
        return data;
    void *copy = must_allocate(routine_reach(operand) * routine_type_bytes(type));
    if (operand->use & USE_READS)
        convert(operand, copy, type, data, operand->type);
    return copy;
}

void working_copy_end(const RoutineOperand *operand, void *data, cudaDataType type, void *copy)
{
    if (copy == data)
        return;
    if (operand->use & USE_WRITES)
        convert(operand, data, operand->type, copy, type);
    free(copy);
}

const Numerics *numerics_load(void)
{
    static const Numerics *loaded;
    if (loaded)
        return loaded;
    const char *own = object_holding((const void *)&loaded);
    char *path = must_format("%.*s../" NUMERICS_FILE, (int)(basename(own) - own), own);
    void *library = dlopen(path, RTLD_NOW);
    loaded = library ? dlsym(library, "numerics") : NULL;
    if (!loaded)
        channel_refuse(NULL, "%s. Build or install warpcheck again", dlerror());
    free(path);
    return loaded;
}

FortranRoutine *fortran_routine(char letter, const char *name)
{
    char full[16];
    snprintf(full, sizeof full, "%.1s%s", &letter, name);
    return numerics_load()->routine(full);
}
