// cublasLtMatmul: D = epilogue(alpha * op(A) * op(B) + beta * C). Its descriptors need no device,
// so the real library keeps them, and is asked what they hold.
#include "cuda/libraries/linear_algebra.h"
#include "runtime/process/objects.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>

// clang-format off
enum { LAYOUT_TYPE, LAYOUT_ORDER, LAYOUT_ROWS, LAYOUT_COLUMNS, LAYOUT_LEADING, LAYOUT_BATCH, LAYOUT_STRIDE, LAYOUT_BATCH_MODE = 8 };
enum { ORDER_COLUMNS, ORDER_ROWS };
enum { DESC_SCALE_TYPE = 1, DESC_POINTER_MODE, DESC_TRANSA, DESC_TRANSB, DESC_EPILOGUE = 7, DESC_BIAS,
       DESC_BIAS_STRIDE = 10, DESC_AUX, DESC_AUX_LEADING, DESC_AUX_STRIDE, DESC_A_SCALE = 17, DESC_AMAX = 21,
       DESC_AUX_TYPE, DESC_BIAS_TYPE = 26 };
enum { RELU = 2, BIAS = 4, DRELU = 8, BIAS_GRADIENT = 16, GELU = 32, DGELU = 64, AUX = 128,
       GRADIENT_OF_A = 256, GRADIENT_OF_B = 512 };
enum { ALPHA, BETA, A, B, C, D, VECTOR, AUXILIARY }; // the operands
// clang-format on

typedef struct {
    Routine routine;
    int m, n, k, epilogue;
    int trans[D + 1]; // of each matrix, as it is stored by columns
} Product;

typedef struct {
    uint8_t algorithm[64];
    size_t workspace;
    int state;
    float waves;
    int reserved[4];
} Heuristic;

// --- Descriptors

static int64_t attribute(const Arguments *arguments, const char *descriptor, int name, size_t bytes)
{
    typedef int Getter(uint64_t descriptor, int name, void *value, size_t bytes, size_t *written);
    static Getter *of_product, *of_layout;
    if (!of_product) {
        void *library = dlopen(object_holding(arguments->entry->real), RTLD_LAZY | RTLD_NOLOAD);
        of_product = (Getter *)dlsym(library, "cublasLtMatmulDescGetAttribute");
        of_layout = (Getter *)dlsym(library, "cublasLtMatrixLayoutGetAttribute");
    }
    int64_t value = 0;
    (strcmp(descriptor, "desc") == 0 ? of_product : of_layout)(argument_word(arguments, descriptor),
                                                               name, &value, bytes, &bytes);
    return bytes == sizeof(int) ? (int)value : value;
}

#define INT_OF(descriptor, name) ((int)attribute(arguments, descriptor, name, sizeof(int)))
#define WORD_OF(descriptor, name) attribute(arguments, descriptor, name, sizeof(int64_t))

// A matrix that is stored by rows is its transpose, stored by columns.
static RoutineOperand *add_matrix(Product *product, const Arguments *arguments, const char *name,
                                  const char *layout, OperandUse use, int trans)
{
    bool is_by_rows = INT_OF(layout, LAYOUT_ORDER) == ORDER_ROWS;
    int index = (int)product->routine.count;
    product->trans[index] = is_by_rows ? !trans : trans;
    return stand_in_add(
        &product->routine,
        (RoutineOperand){name, "its leading dimension", argument_word(arguments, name),
                         INT_OF(layout, LAYOUT_TYPE), use,
                         WORD_OF(layout, is_by_rows ? LAYOUT_COLUMNS : LAYOUT_ROWS),
                         WORD_OF(layout, is_by_rows ? LAYOUT_ROWS : LAYOUT_COLUMNS),
                         WORD_OF(layout, LAYOUT_LEADING), .stride = WORD_OF(layout, LAYOUT_STRIDE),
                         .factor = index == C ? 1 + BETA : 0});
}

static uint64_t extent(const Product *product, int matrix, bool of_rows)
{
    const RoutineOperand *operand = &product->routine.operands[matrix];
    return of_rows == (product->trans[matrix] == OP_N) ? operand->rows : operand->columns;
}

static void add_epilogue(Product *product, const Arguments *arguments)
{
    int epilogue = product->epilogue = INT_OF("desc", DESC_EPILOGUE);
    cudaDataType own = product->routine.operands[D].type;
    int bias_type = INT_OF("desc", DESC_BIAS_TYPE), aux_type = INT_OF("desc", DESC_AUX_TYPE);
    uint64_t length = epilogue & GRADIENT_OF_B                            ? product->n
                      : epilogue & (BIAS | BIAS_GRADIENT | GRADIENT_OF_A) ? product->m
                                                                          : 0;
    stand_in_add(&product->routine,
                 (RoutineOperand){"the bias", .address = WORD_OF("desc", DESC_BIAS),
                                  bias_type >= 0     ? (cudaDataType)bias_type
                                  : own == CUDA_R_8I ? CUDA_R_32F
                                                     : own,
                                  epilogue & BIAS ? USE_READS : USE_WRITES, length, 1, length,
                                  .stride = WORD_OF("desc", DESC_BIAS_STRIDE)});

    // That of a ReLU has a bit for each element.
    uint64_t per_element = epilogue & (RELU | DRELU) ? 8 : 1;
    stand_in_add(&product->routine,
                 (RoutineOperand){
                     "the epilogue's buffer", "its leading dimension", WORD_OF("desc", DESC_AUX),
                     per_element > 1 ? CUDA_R_8U
                     : aux_type >= 0 ? (cudaDataType)aux_type
                                     : own,
                     epilogue & (DRELU | DGELU) ? USE_READS : USE_WRITES,
                     epilogue & AUX ? (product->m + per_element - 1) / per_element : 0, product->n,
                     WORD_OF("desc", DESC_AUX_LEADING) / per_element,
                     .stride = WORD_OF("desc", DESC_AUX_STRIDE) / (int64_t)per_element});
}

// --- Computing

static uint64_t index_in(const Product *product, int matrix, uint64_t row, uint64_t column)
{
    uint64_t leading = product->routine.operands[matrix].leading;
    return matrix <= D && product->trans[matrix] ? row * leading + column : column * leading + row;
}

static Number get(const Product *product, void *const *data, int operand, uint64_t row,
                  uint64_t column)
{
    return data[operand] ? element_get(product->routine.operands[operand].type, data[operand],
                                       index_in(product, operand, row, column))
                         : 0;
}

static void set(const Product *product, void *const *data, int operand, uint64_t row,
                uint64_t column, Number value)
{
    element_set(product->routine.operands[operand].type, data[operand],
                index_in(product, operand, row, column), value);
}

// cuBLAS approximates with tanh.
static double gelu(double x, bool is_derivative)
{
    const double scale = M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715;
    double inner = tanh(scale * (x + cubic * x * x * x));
    if (!is_derivative)
        return x * (1 + inner) / 2;
    return (1 + inner) / 2 + x * (1 - inner * inner) * scale * (1 + 3 * cubic * x * x) / 2;
}

static Number activate(const Product *product, void *const *data, uint64_t row, uint64_t column,
                       Number value)
{
    int epilogue = product->epilogue;
    uint8_t *bits = data[AUXILIARY], bit = 1U << row % 8;
    uint64_t byte = index_in(product, AUXILIARY, row / 8, column);
    if (epilogue & RELU && bits)
        bits[byte] = (bits[byte] & (bit - 1)) | (creal(value) > 0 ? bit : 0);
    if (epilogue & GELU && bits)
        set(product, data, AUXILIARY, row, column, value);
    return epilogue & RELU    ? fmax(creal(value), 0)
           : epilogue & GELU  ? gelu(creal(value), false)
           : epilogue & DRELU ? (bits[byte] & bit ? value : 0)
           : epilogue & DGELU
               ? value * gelu(creal(get(product, data, AUXILIARY, row, column)), true)
               : value;
}

// op(A) * op(B), packed by columns. To free().
static void *multiply(const Product *product, void *const *data, char letter)
{
    const RoutineOperand *operands = product->routine.operands;
    cudaDataType type = type_lettered(letter);
    void *result = must_allocate((size_t)product->m * product->n * routine_type_bytes(type));
    void *a = working_copy(&operands[A], data[A], type),
         *b = working_copy(&operands[B], data[B], type);
    int lda = (int)operands[A].leading, ldb = (int)operands[B].leading;
    Number one = 0, zero = 0;
    element_set(type, &one, 0, 1);
    if (a && b)
        FORTRAN(letter, "gemm", &"NTC"[product->trans[A]], &"NTC"[product->trans[B]], &product -> m,
                &product -> n, &product -> k, &one, a, &lda, b, &ldb, &zero, result, &product -> m);
    working_copy_end(&operands[A], data[A], type, a);
    working_copy_end(&operands[B], data[B], type, b);
    return result;
}

// The gradient of a bias sums A or B over k, or D over its columns.
static void sum_gradient(const Product *product, void *const *data, const Number *rows_of_d)
{
    for (uint64_t i = 0; i < product->routine.operands[VECTOR].rows; i++) {
        Number sum = product->epilogue & BIAS_GRADIENT ? rows_of_d[i] : 0;
        for (int inner = 0; !(product->epilogue & BIAS_GRADIENT) && inner < product->k; inner++)
            sum += product->epilogue & GRADIENT_OF_A ? get(product, data, A, i, inner)
                                                     : get(product, data, B, inner, i);
        set(product, data, VECTOR, i, 0, sum);
    }
}

static void compute(const Routine *routine, void *const *data)
{
    const Product *product = (const Product *)routine;
    char letter = working_letter(routine);
    void *products = multiply(product, data, letter);
    Number alpha = get(product, data, ALPHA, 0, 0), beta = get(product, data, BETA, 0, 0);
    Number *sums = NEW_ARRAY(Number, product->m);
    for (int column = 0; column < product->n; column++)
        for (int row = 0; row < product->m; row++) {
            Number value = alpha * element_get(type_lettered(letter), products,
                                               (uint64_t)column * product->m + row);
            value += beta != 0 ? beta * get(product, data, C, row, column) : 0;
            value += product->epilogue & BIAS ? get(product, data, VECTOR, row, 0) : 0;
            value = activate(product, data, row, column, value);
            sums[row] += value;
            set(product, data, D, row, column, value);
        }
    if (!(product->epilogue & BIAS))
        sum_gradient(product, data, sums);
    free(sums);
    free(products);
}

// --- The calls

// NULL if it can be computed.
static const char *unsupported_use(const Product *product, const Arguments *arguments)
{
    static const char *const layouts[] = {"Adesc", "Bdesc", "Cdesc", "Ddesc"};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (INT_OF(layouts[i], LAYOUT_ORDER) > ORDER_ROWS || INT_OF(layouts[i], LAYOUT_BATCH_MODE))
            return "with a tiled order, or a batch of pointers";
    for (int scale = DESC_A_SCALE; scale <= DESC_AMAX; scale++)
        if (WORD_OF("desc", scale))
            return "with scales for its matrices";
    for (uint32_t i = 0; i < product->routine.count; i++)
        if (!routine_type_bytes(product->routine.operands[i].type))
            return "with this data type";
    return INT_OF("desc", DESC_POINTER_MODE) > 1 ? "with a vector for alpha" : NULL;
}

// To free(); NULL if there is none.
static char *mistake_in_shapes(const Product *product)
{
    const uint64_t m = product->m, n = product->n, k = product->k;
    const uint64_t expected[][2] = {[A] = {m, k}, [B] = {k, n}, [C] = {m, n}, [D] = {m, n}};
    for (int i = A; i <= D; i++) {
        const RoutineOperand *matrix = &product->routine.operands[i];
        uint64_t rows = extent(product, i, true), columns = extent(product, i, false);
        if (rows != expected[i][0] || columns != expected[i][1])
            return must_format("%s is %" PRIu64 " by %" PRIu64
                               " after any transposition, but the others need it to be %" PRIu64
                               " by %" PRIu64,
                               matrix->name, rows, columns, expected[i][0], expected[i][1]);
        if (matrix->leading < matrix->rows)
            return must_format("the leading dimension of %s is %" PRIu64
                               ", but must be at least %" PRIu64,
                               matrix->name, matrix->leading, matrix->rows);
    }
    return NULL;
}

static uint32_t matmul(Arguments *arguments)
{
    Product *product = stand_in_new_routine(arguments, sizeof *product);
    Routine *routine = &product->routine;
    routine->compute = compute;
    static const char *const scalars[] = {"alpha", "beta"};
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        stand_in_add(routine,
                     (RoutineOperand){scalars[i], .address = argument_word(arguments, scalars[i]),
                                      INT_OF("desc", DESC_SCALE_TYPE), USE_READS, 1, 1, 1,
                                      .is_on_host = !INT_OF("desc", DESC_POINTER_MODE),
                                      .is_untyped = true});
    add_matrix(product, arguments, "A", "Adesc", USE_READS, INT_OF("desc", DESC_TRANSA));
    add_matrix(product, arguments, "B", "Bdesc", USE_READS, INT_OF("desc", DESC_TRANSB));
    add_matrix(product, arguments, "C", argument_word(arguments, "Cdesc") ? "Cdesc" : "Ddesc",
               USE_READS, OP_N);
    add_matrix(product, arguments, "D", "Ddesc", USE_WRITES, OP_N);
    routine_allow_in_place(&routine->operands[C], &routine->operands[D]);
    product->m = (int)extent(product, D, true);
    product->n = (int)extent(product, D, false);
    product->k = (int)extent(product, A, false);
    routine->batch = MAX(INT_OF("Ddesc", LAYOUT_BATCH), 1);
    add_epilogue(product, arguments);

    const char *lack = unsupported_use(product, arguments);
    char *mistake = lack ? NULL : mistake_in_shapes(product);
    if (!lack && !mistake)
        return stand_in_submit(arguments, routine,
                               ARGUMENT_POINTER(struct CUstream_st, arguments, "stream"));
    routine_release(routine);
    uint32_t status =
        lack ? stand_in_lacks(arguments, lack)
             : stand_in_refuse(arguments, arguments->entry->library->bad_value, mistake);
    free(mistake);
    return status;
}

// The CPU has one algorithm, which needs no workspace.
static uint32_t suggest(Arguments *arguments)
{
    if (stand_in_has_gpu())
        return stand_in_forward(arguments);
    if (argument_int(arguments, "requested") <= 0)
        return arguments->entry->library->bad_value.number;
    *ARGUMENT_POINTER(Heuristic, arguments, "results") = (Heuristic){.waves = 1};
    *ARGUMENT_POINTER(int, arguments, "count") = 1;
    return 0;
}

const LibraryCall BLAS_LT_CALLS[] = {
    {"Create", .parameters = "result", library_handle_create},
    {"Destroy", .parameters = "handle", library_handle_destroy},
    {"Matmul",
     .parameters =
         "handle desc alpha A Adesc B Bdesc beta C Cdesc D Ddesc algo workspace size stream",
     matmul},
    {"MatmulAlgoGetHeuristic",
     .parameters = "handle desc Adesc Bdesc Cdesc Ddesc preference requested results count",
     suggest},
    {0},
};
