// What the calls of cuBLAS and cuSOLVER share. Their parameters follow BLAS's conventions, so an
// operand's name is enough to find its leading dimension, type and stride, and most calls can be
// handed on to the routine of the same name.
#pragma once

#include "cuda/libraries/elements.h"
#include "cuda/libraries/stand_in.h"

enum { FILL_LOWER, FILL_UPPER };
enum { SIDE_LEFT, SIDE_RIGHT };
enum { OP_N, OP_T, OP_C };

typedef struct {
    Routine routine;
    Arguments arguments;
    int64_t m, n, k;
    bool has_scalars_on_host;
    char mistake[160]; // the first argument that the library would refuse, if any
} Algebra;

// The data of a LibraryCall whose stand-in is algebra_run().
typedef struct {
    void (*describe)(Algebra *call); // adds the operands, apart from alpha and beta
    // Its name in BLAS, with `?` for the type's letter and `!` for that of the type's real part.
    const char *routine;
    void (*compute)(const Algebra *call, void *const *data); // in place of that routine
    const char *real_scalars;                                // that are real in a complex call
    const char *order; // of the routine's parameters, if that is not the call's
} Method;

StandIn algebra_run;

#define ALGEBRA(names, types, parameters, ...)                           \
    {                                                                    \
        names, types, "handle " parameters, algebra_run, &(const Method) \
        {                                                                \
            .describe = __VA_ARGS__                                      \
        }                                                                \
    }

// --- Describing. `factor` is the scalar that the operand is multiplied by, or NULL.

RoutineOperand *algebra_matrix(Algebra *call, const char *name, OperandUse use, int64_t rows,
                               int64_t columns, const char *factor);
RoutineOperand *algebra_vector(Algebra *call, const char *name, OperandUse use, int64_t length,
                               const char *factor);
// `count` numbers that are on the host or on the device, as the handle's pointer mode says.
RoutineOperand *algebra_scalar(Algebra *call, const char *name, OperandUse use, int64_t count);
// `count` ints on the device, for each item of a batch.
RoutineOperand *algebra_ints(Algebra *call, const char *name, OperandUse use, int64_t count);
// Keeps the triangle that `uplo` and `diag` name, or only so many diagonals beside the main one.
void algebra_keep_triangle(const Algebra *call, RoutineOperand *matrix, int64_t diagonals);
void algebra_note_mistake(Algebra *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool algebra_transposes(const Algebra *call, const char *name)
{
    return argument_int(&call->arguments, name) != OP_N;
}

// --- Computing

// The position of an operand in `data`, or -1.
int algebra_operand(const Algebra *call, const char *name);
// Calls a routine as `order` says, which names parameters of the call.
void algebra_call(const Algebra *call, void *const *data, const char *routine, const char *order);
