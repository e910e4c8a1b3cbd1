// Checks a call's arguments as BLAS does, and hands them on in Fortran's way.
#include "cuda/libraries/linear_algebra.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_NAME = 16 };

// The parameters that are one of a few choices, and BLAS's letter for each choice.
static const struct {
    const char *name, *letters;
} CHOICES[] = {
    {"trans", "NTC"}, {"transa", "NTC"}, {"transb", "NTC"},
    {"uplo", "LU"},   {"diag", "NU"},    {"side", "LR"},
};

static const char *const SIZES[] = {"m", "n", "k", "kl", "ku", "nrhs", "batchCount"};

void algebra_note_mistake(Algebra *call, const char *format, ...)
{
    if (*call->mistake)
        return;
    va_list values;
    va_start(values, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it errs in a file that is built twice
    vsnprintf(call->mistake, sizeof call->mistake, format, values);
    va_end(values);
}

// --- Operands

static bool has_matrix(const Algebra *call)
{
    return strstr(call->arguments.entry->call->parameters, " A");
}

// The name of a parameter that belongs to an operand, or NULL if the call has none.
static const char *companion(const Algebra *call, const char *prefix, const char *operand,
                             const char *suffix)
{
    static HASH_MAP(char *, bool) names;
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "%s%s%s", prefix, operand, suffix);
    if (strcmp(prefix, "ld") == 0)
        name[2] = (char)tolower(name[2]);
    if (!argument_exists(&call->arguments, name))
        return NULL;
    if (!names)
        sh_new_arena(names);
    shput(names, name, true);
    return shgetp(names, name)->key;
}

static cudaDataType type_of(const Algebra *call, const char *operand, cudaDataType otherwise)
{
    const char *name = companion(call, "", operand, "type");
    return name ? (cudaDataType)argument_int(&call->arguments, name) : otherwise;
}

// Older programs give computeType as a cudaDataType.
static cudaDataType type_of_scalars(const Algebra *call)
{
    enum { COMPUTE_16F = 64, COMPUTE_64F = 70, COMPUTE_32I = 72, COMPUTE_64F_EMULATED = 79 };
    if (!argument_exists(&call->arguments, "computeType"))
        return type_lettered(call->arguments.entry->type);
    int given = argument_int(&call->arguments, "computeType"), kind = given & ~1;
    cudaDataType type = given < COMPUTE_16F                                    ? (cudaDataType)given
                        : kind == COMPUTE_16F                                  ? CUDA_R_16F
                        : kind == COMPUTE_32I                                  ? CUDA_R_32I
                        : kind == COMPUTE_64F || given == COMPUTE_64F_EMULATED ? CUDA_R_64F
                                                                               : CUDA_R_32F;
    if (type_is_complex(type_of(call, "C", type)) && !type_is_complex(type))
        return type == CUDA_R_64F ? CUDA_C_64F : CUDA_C_32F;
    return type;
}

int algebra_operand(const Algebra *call, const char *name)
{
    for (uint32_t i = 0; name && i < call->routine.count; i++)
        if (strcmp(call->routine.operands[i].name, name) == 0)
            return (int)i;
    return -1;
}

static RoutineOperand *add(Algebra *call, RoutineOperand operand, const char *factor)
{
    const Arguments *arguments = &call->arguments;
    const char *pointers = companion(call, "", operand.name, "array"),
               *stride = companion(call, "stride", operand.name, "");
    operand.is_indirect = pointers;
    operand.address = argument_word(arguments, pointers ?: operand.name);
    operand.stride = stride ? (int64_t)argument_word(arguments, stride) : operand.stride;
    operand.type = type_of(call, operand.name, operand.type);
    operand.factor = algebra_operand(call, factor) + 1;
    return stand_in_add(&call->routine, operand);
}

RoutineOperand *algebra_matrix(Algebra *call, const char *name, OperandUse use, int64_t rows,
                               int64_t columns, const char *factor)
{
    const char *leading_name = companion(call, "ld", name, "");
    int64_t leading = leading_name ? argument_size(&call->arguments, leading_name) : rows;
    if (leading_name && leading < MAX(rows, 1))
        algebra_note_mistake(call,
                             "%s is %" PRId64 ", but %s has %" PRId64 " rows; %s counts in columns",
                             leading_name, leading, name, rows, call->routine.library);
    return add(call,
               (RoutineOperand){name, leading_name,
                                .type = type_lettered(call->arguments.entry->type), use, rows,
                                columns, leading},
               factor);
}

// A negative increment runs through the same elements backwards.
RoutineOperand *algebra_vector(Algebra *call, const char *name, OperandUse use, int64_t length,
                               const char *factor)
{
    const char *increment = companion(call, "inc", name, "");
    int64_t step = llabs(argument_size(&call->arguments, increment));
    if (!step && has_matrix(call))
        algebra_note_mistake(call, "%s is 0", increment);
    return add(call,
               (RoutineOperand){name, increment, .type = type_lettered(call->arguments.entry->type),
                                use, 1, MAX(length, 0), step},
               factor);
}

RoutineOperand *algebra_scalar(Algebra *call, const char *name, OperandUse use, int64_t count)
{
    const Method *method = call->arguments.entry->call->data;
    cudaDataType type = type_of_scalars(call);
    if (method->real_scalars && strstr(method->real_scalars, name))
        type = type_real_part(type);
    return add(call,
               (RoutineOperand){name, .type = type, use, count, 1, count,
                                .is_on_host = call->has_scalars_on_host,
                                .is_untyped = argument_exists(&call->arguments, "computeType") ||
                                              companion(call, "", name, "type")},
               NULL);
}

RoutineOperand *algebra_ints(Algebra *call, const char *name, OperandUse use, int64_t count)
{
    return add(call,
               (RoutineOperand){name, .type = CUDA_R_32I, use, count, 1, count, .stride = count},
               NULL);
}

void algebra_keep_triangle(const Algebra *call, RoutineOperand *matrix, int64_t diagonals)
{
    bool is_upper = argument_int(&call->arguments, "uplo") == FILL_UPPER;
    int64_t other = argument_int(&call->arguments, "diag") ? -1 : 0;
    matrix->above = is_upper ? diagonals : other;
    matrix->below = is_upper ? other : diagonals;
}

// --- Computing

static cudaDataType working_type(const RoutineOperand *operand, char letter, const Method *method)
{
    bool is_count = operand->type == CUDA_R_64I ||
                    (operand->type == CUDA_R_32I && !strstr(method->routine ?: "", "gemm"));
    cudaDataType type = type_lettered(letter);
    bool stays_real = strcmp(operand->name, "result") == 0 || method->real_scalars;
    return is_count                                        ? CUDA_R_32I
           : stays_real && !type_is_complex(operand->type) ? type_real_part(type)
                                                           : type;
}

static Number call_for_result(FortranRoutine *routine, const void *const *arguments,
                              cudaDataType type)
{
    switch (type) {
    case CUDA_R_32I:
        return FORTRAN_RESULT(int, routine, arguments);
    case CUDA_R_32F:
        return FORTRAN_RESULT(float, routine, arguments);
    case CUDA_R_64F:
        return FORTRAN_RESULT(double, routine, arguments);
    case CUDA_C_32F:
        return FORTRAN_RESULT(float complex, routine, arguments);
    default:
        return FORTRAN_RESULT(double complex, routine, arguments);
    }
}

// NULL for a parameter that BLAS does not have. `integer` is room for its value.
static const void *fortran_argument(const Algebra *call, void *const *data, char *name,
                                    int *integer)
{
    static const Number unused;
    for (size_t i = 0; i < COUNT_OF(CHOICES); i++)
        if (strcmp(name, CHOICES[i].name) == 0)
            return &CHOICES[i].letters[argument_int(&call->arguments, name)];
    bool is_size = starts_with(name, "ld") || starts_with(name, "inc");
    for (size_t i = 0; i + 1 < COUNT_OF(SIZES); i++)
        is_size |= strcmp(name, SIZES[i]) == 0;
    *integer = argument_int(&call->arguments, name);
    if (ends_with(name, "array"))
        name[strlen(name) - strlen("array")] = '\0';
    int operand = strcmp(name, "result") == 0 ? -1 : algebra_operand(call, name);
    return is_size ? integer : operand < 0 ? NULL : data[operand] ?: (const void *)&unused;
}

// A real type has no second letter, and its dot product has no u or c.
static FortranRoutine *find_routine(const char *pattern, char letter)
{
    bool is_real = strchr("sd", letter);
    char name[LONGEST_NAME], *end = name;
    for (; *pattern && !(is_real && end - name == 4 && memcmp(name + 1, "dot", 3) == 0); pattern++)
        if (*pattern != '!')
            *end++ = (char)(*pattern == '?' ? letter : *pattern);
        else if (!is_real)
            *end++ = letter == 'c' ? 's' : 'd';
    *end = '\0';
    return numerics_load()->routine(name);
}

void algebra_call(const Algebra *call, void *const *data, const char *routine, const char *order)
{
    const Routine *own = &call->routine;
    const Method *method = call->arguments.entry->call->data;
    char letter = working_letter(own), name[LONGEST_NAME];
    void *copies[MOST_OPERANDS] = {0};
    for (uint32_t i = 0; i < own->count; i++)
        copies[i] = working_copy(&own->operands[i], data[i],
                                 working_type(&own->operands[i], letter, method));

    const void *arguments[MOST_FORTRAN_ARGUMENTS + 1] = {0};
    int integers[MOST_FORTRAN_ARGUMENTS + 1], count = 0;
    for (size_t length = 0; *order; order += length + (order[length] == ' ')) {
        length = strcspn(order, " ");
        snprintf(name, sizeof name, "%.*s", (int)length, order);
        arguments[count] = fortran_argument(call, copies, name, &integers[count]);
        count += arguments[count] != NULL;
    }

    FortranRoutine *function = find_routine(routine, letter);
    int result = algebra_operand(call, "result");
    if (result < 0) {
        fortran_call(function, arguments);
    } else {
        cudaDataType type = working_type(&own->operands[result], letter, method);
        element_set(type, copies[result], 0, call_for_result(function, arguments, type));
    }
    for (uint32_t i = 0; i < own->count; i++)
        working_copy_end(&own->operands[i], data[i],
                         working_type(&own->operands[i], letter, method), copies[i]);
}

static void compute(const Routine *routine, void *const *data)
{
    const Algebra *call = (const Algebra *)routine;
    const LibraryCall *row = call->arguments.entry->call;
    const Method *method = row->data;
    if (method->compute)
        method->compute(call, data);
    else
        algebra_call(call, data, method->routine, method->order ?: row->parameters);
}

// --- A call

// A vector's length may be negative, which means that there is nothing to do.
static void check_numbers(Algebra *call)
{
    const Arguments *arguments = &call->arguments;
    for (size_t i = 0; i < COUNT_OF(CHOICES); i++) {
        int choice = argument_int(arguments, CHOICES[i].name);
        if ((size_t)choice >= strlen(CHOICES[i].letters))
            algebra_note_mistake(call, "%s is %d, which is none of its constants", CHOICES[i].name,
                                 choice);
    }
    for (size_t i = 0; i < COUNT_OF(SIZES) && has_matrix(call); i++)
        if (argument_size(arguments, SIZES[i]) < 0)
            algebra_note_mistake(call, "%s is %" PRId64, SIZES[i],
                                 argument_size(arguments, SIZES[i]));
}

// NULL if it can be computed.
static const char *unsupported_use(const Algebra *call)
{
    for (uint32_t i = 0; i < call->routine.count; i++) {
        const RoutineOperand *operand = &call->routine.operands[i];
        if (!routine_type_bytes(operand->type))
            return "with this data type";
        if (MAX(operand->columns, MAX(operand->rows, operand->leading)) > INT32_MAX)
            return "with a dimension above 2^31";
        if (strcmp(operand->name, "ipiv") == 0 && !operand->address)
            return "with no pivots";
    }
    return NULL;
}

uint32_t algebra_run(Arguments *arguments)
{
    LibraryHandle *handle = library_handle(arguments);
    if (!handle)
        return library_handle_refuse(arguments);
    const Method *method = arguments->entry->call->data;
    Algebra *call = stand_in_new_routine(arguments, sizeof *call);
    call->routine.compute = compute;
    call->arguments = *arguments;
    call->m = argument_size(arguments, "m");
    call->n = argument_size(arguments, "n");
    call->k = argument_size(arguments, "k");
    call->has_scalars_on_host = !library_handle_setting(handle, "PointerMode");
    if (argument_exists(arguments, "batchCount"))
        call->routine.batch = (uint64_t)MAX(argument_size(arguments, "batchCount"), 0);
    check_numbers(call);
    static const char *const factors[] = {"alpha", "beta"};
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        if (argument_exists(arguments, factors[i]))
            algebra_scalar(call, factors[i], USE_READS, 1);
    method->describe(call);

    const char *lack = unsupported_use(call);
    if (!*call->mistake && !lack)
        return stand_in_submit(arguments, &call->routine, handle->stream);
    uint32_t status =
        *call->mistake
            ? stand_in_refuse(arguments, arguments->entry->library->bad_value, call->mistake)
            : stand_in_lacks(arguments, lack);
    routine_release(&call->routine);
    return status;
}
