// cuBLAS's routines of levels 1 to 3: the shapes of their operands, and their table.
#include "cuda/libraries/linear_algebra.h"

// For a call whose elements each depend only on their twins in that input.
static void allow_in_place(Algebra *call, const char *input, const char *result)
{
    RoutineOperand *operands = call->routine.operands;
    routine_allow_in_place(&operands[algebra_operand(call, input)],
                           &operands[algebra_operand(call, result)]);
}

// --- Level 1

static void x_into_y(Algebra *call)
{
    algebra_vector(call, "x", USE_READS, call->n, "alpha");
    algebra_vector(call, "y", algebra_operand(call, "alpha") < 0 ? USE_WRITES : USE_UPDATES,
                   call->n, NULL);
    allow_in_place(call, "x", "y");
}

static void copying(Algebra *call)
{
    x_into_y(call);
    call->routine.only_copies = (argument_size(&call->arguments, "incx") < 0) ==
                                (argument_size(&call->arguments, "incy") < 0);
}

// With an increment that is not positive, these routines do nothing.
static int64_t length_if_forwards(const Algebra *call)
{
    return argument_size(&call->arguments, "incx") > 0 ? call->n : 0;
}

static void scaling(Algebra *call)
{
    algebra_vector(call, "x", USE_UPDATES, length_if_forwards(call), NULL);
}

static void dot_product(Algebra *call)
{
    algebra_vector(call, "x", USE_READS, call->n, NULL);
    algebra_vector(call, "y", USE_READS, call->n, NULL);
    algebra_scalar(call, "result", USE_WRITES, 1);
}

static void measure(Algebra *call)
{
    algebra_vector(call, "x", USE_READS, length_if_forwards(call), NULL);
    RoutineOperand *result = algebra_scalar(call, "result", USE_WRITES, 1);
    result->type = type_real_part(result->type);
}

static void search(Algebra *call)
{
    measure(call);
    call->routine.operands[1].type =
        call->arguments.entry->has_wide_sizes ? CUDA_R_64I : CUDA_R_32I;
}

static void exchange(Algebra *call)
{
    algebra_vector(call, "x", USE_UPDATES, call->n, NULL);
    algebra_vector(call, "y", USE_UPDATES, call->n, NULL);
    allow_in_place(call, "x", "y");
}

static void rotation(Algebra *call)
{
    exchange(call);
    algebra_scalar(call, "c", USE_READS, 1);
    algebra_scalar(call, "s", USE_READS, 1);
}

static void modified_rotation(Algebra *call)
{
    exchange(call);
    algebra_scalar(call, "param", USE_READS, 5);
}

static void making_rotation(Algebra *call)
{
    algebra_scalar(call, "a", USE_UPDATES, 1);
    algebra_scalar(call, "b", USE_UPDATES, 1);
    algebra_scalar(call, "c", USE_WRITES, 1);
    algebra_scalar(call, "s", USE_WRITES, 1);
}

static void making_modified_rotation(Algebra *call)
{
    algebra_scalar(call, "d1", USE_UPDATES, 1);
    algebra_scalar(call, "d2", USE_UPDATES, 1);
    algebra_scalar(call, "x1", USE_UPDATES, 1);
    algebra_scalar(call, "y1", USE_READS, 1);
    algebra_scalar(call, "param", USE_WRITES, 5);
}

// --- Level 2

// A band has a row of storage for each diagonal, which is what its leading dimension must hold.
static RoutineOperand *band(Algebra *call, int64_t rows, int64_t diagonals)
{
    RoutineOperand *matrix = algebra_matrix(call, "A", USE_READS, diagonals, call->n, "alpha");
    matrix->rows = (uint64_t)MAX(rows, 0);
    matrix->is_banded = true;
    return matrix;
}

static void general_times_vector(Algebra *call)
{
    int64_t below = argument_size(&call->arguments, "kl"),
            above = argument_size(&call->arguments, "ku");
    if (argument_exists(&call->arguments, "kl")) {
        RoutineOperand *matrix = band(call, call->m, below + above + 1);
        matrix->above = above;
        matrix->below = below;
    } else {
        algebra_matrix(call, "A", USE_READS, call->m, call->n, "alpha");
    }
    bool transposes = algebra_transposes(call, "trans"), is_empty = !call->m || !call->n;
    algebra_vector(call, "x", USE_READS, is_empty ? 0 : transposes ? call->m : call->n, "alpha");
    algebra_vector(call, "y", USE_UPDATES, is_empty ? 0 : transposes ? call->n : call->m, "beta");
}

// One triangle of an n by n matrix: in full storage, as a band, or packed.
static void triangle(Algebra *call, OperandUse use)
{
    const char *factor = use == USE_READS ? "alpha" : NULL;
    if (argument_exists(&call->arguments, "AP"))
        algebra_matrix(call, "AP", use, call->n * (call->n + 1) / 2, 1, factor);
    else if (argument_exists(&call->arguments, "k"))
        algebra_keep_triangle(call, band(call, call->n, call->k + 1), call->k);
    else
        algebra_keep_triangle(call, algebra_matrix(call, "A", use, call->n, call->n, factor),
                              ALL_DIAGONALS);
}

static void symmetric_times_vector(Algebra *call)
{
    triangle(call, USE_READS);
    algebra_vector(call, "x", USE_READS, call->n, "alpha");
    algebra_vector(call, "y", USE_UPDATES, call->n, "beta");
}

static void triangular_with_vector(Algebra *call)
{
    triangle(call, USE_READS);
    algebra_vector(call, "x", USE_UPDATES, call->n, NULL);
}

static void outer_product(Algebra *call)
{
    algebra_vector(call, "x", USE_READS, call->m, "alpha");
    algebra_vector(call, "y", USE_READS, call->n, "alpha");
    algebra_matrix(call, "A", USE_UPDATES, call->m, call->n, NULL);
}

static void symmetric_outer_product(Algebra *call)
{
    algebra_vector(call, "x", USE_READS, call->n, "alpha");
    if (argument_exists(&call->arguments, "y"))
        algebra_vector(call, "y", USE_READS, call->n, "alpha");
    triangle(call, USE_UPDATES);
}

// --- Level 3

// An input that has `rows` and `columns` once the parameter `trans` has been applied to it.
static void factor(Algebra *call, const char *name, const char *trans, int64_t rows,
                   int64_t columns, const char *scalar)
{
    bool transposes = algebra_transposes(call, trans);
    algebra_matrix(call, name, USE_READS, transposes ? columns : rows, transposes ? rows : columns,
                   scalar);
}

static void product(Algebra *call)
{
    factor(call, "A", "transa", call->m, call->k, "alpha");
    factor(call, "B", "transb", call->k, call->n, "alpha");
    algebra_matrix(call, "C", USE_UPDATES, call->m, call->n, "beta");
}

static void square_on_one_side(Algebra *call)
{
    int64_t size = argument_int(&call->arguments, "side") == SIDE_LEFT ? call->m : call->n;
    algebra_keep_triangle(call, algebra_matrix(call, "A", USE_READS, size, size, "alpha"),
                          ALL_DIAGONALS);
}

static void product_on_one_side(Algebra *call)
{
    square_on_one_side(call);
    algebra_matrix(call, "B", USE_READS, call->m, call->n, "alpha");
    bool adds = argument_exists(&call->arguments, "beta");
    algebra_matrix(call, "C", adds ? USE_UPDATES : USE_WRITES, call->m, call->n, "beta");
    if (!adds) // trmm
        allow_in_place(call, "B", "C");
}

static void triangular_system(Algebra *call)
{
    square_on_one_side(call);
    algebra_matrix(call, "B", USE_UPDATES, call->m, call->n, "alpha");
}

static void rank_update(Algebra *call)
{
    factor(call, "A", "trans", call->n, call->k, "alpha");
    if (argument_exists(&call->arguments, "B"))
        factor(call, "B", "trans", call->n, call->k, "alpha");
    algebra_keep_triangle(call, algebra_matrix(call, "C", USE_UPDATES, call->n, call->n, "beta"),
                          ALL_DIAGONALS);
}

static void sum_of_matrices(Algebra *call)
{
    factor(call, "A", "transa", call->m, call->n, "alpha");
    factor(call, "B", "transb", call->m, call->n, "beta");
    algebra_matrix(call, "C", USE_WRITES, call->m, call->n, NULL);
    if (!algebra_transposes(call, "transa"))
        allow_in_place(call, "A", "C");
    if (!algebra_transposes(call, "transb"))
        allow_in_place(call, "B", "C");
}

static void product_with_diagonal(Algebra *call)
{
    algebra_matrix(call, "A", USE_READS, call->m, call->n, NULL);
    bool was_right = !*call->mistake;
    algebra_vector(call, "x", USE_READS,
                   argument_int(&call->arguments, "side") == SIDE_LEFT ? call->m : call->n, NULL);
    if (was_right) // its increment may be 0
        *call->mistake = '\0';
    algebra_matrix(call, "C", USE_WRITES, call->m, call->n, NULL);
    allow_in_place(call, "A", "C");
}

// --- What BLAS lacks

// 0 for an operand that is not read.
static Number entry(const Algebra *call, void *const *data, int operand, int trans, uint64_t row,
                    uint64_t column)
{
    const RoutineOperand *matrix = &call->routine.operands[operand];
    if (!data[operand])
        return 0;
    Number value = element_get(matrix->type, data[operand],
                               trans == OP_N ? column * matrix->leading + row
                                             : row * matrix->leading + column);
    return trans == OP_C ? conj(value) : value;
}

// Sets each element of C, which is the last operand.
#define SET_EACH(call, data, value)                                                              \
    const RoutineOperand *result = &(call)->routine.operands[(call)->routine.count - 1];         \
    for (uint64_t column = 0; column < result->columns; column++)                                \
        for (uint64_t row = 0; row < result->rows; row++)                                        \
    element_set(result->type, (data)[(call)->routine.count - 1], column * result->leading + row, \
                value)

static void add_matrices(const Algebra *call, void *const *data)
{
    enum { ALPHA, BETA, A, B };
    int transa = argument_int(&call->arguments, "transa"),
        transb = argument_int(&call->arguments, "transb");
    Number alpha = entry(call, data, ALPHA, OP_N, 0, 0), beta = entry(call, data, BETA, OP_N, 0, 0);
    SET_EACH(call, data,
             alpha * entry(call, data, A, transa, row, column) +
                 beta * entry(call, data, B, transb, row, column));
}

static void multiply_by_diagonal(const Algebra *call, void *const *data)
{
    enum { A, X };
    bool is_left = argument_int(&call->arguments, "side") == SIDE_LEFT,
         is_backwards = argument_size(&call->arguments, "incx") < 0;
    uint64_t last = call->routine.operands[X].columns - 1;
    SET_EACH(call, data,
             entry(call, data, A, OP_N, row, column) * entry(call, data, X, OP_N, 0,
                                                             is_backwards
                                                                 ? last - (is_left ? row : column)
                                                             : is_left ? row
                                                                       : column));
}

// BLAS's works in place.
static void multiply_by_triangle(const Algebra *call, void *const *data)
{
    SET_EACH(call, data, entry(call, data, algebra_operand(call, "B"), OP_N, row, column));
    algebra_call(call, data, "?trmm", "side uplo trans diag m n alpha A lda C ldc");
}

// --- The table

#define ALL "SDCZ"
#define X_Y "x incx y incy"
#define TYPED_X_Y "x xtype incx y ytype incy"
#define INTO_Y "x incx beta y incy"
#define GEMM "transa transb m n k alpha "
#define GEMV "trans m n alpha "

// clang-format off
const LibraryCall BLAS_CALLS[] = {
    ALGEBRA("?axpy_v2", ALL, "n alpha " X_Y, x_into_y, "?axpy"),
    ALGEBRA("AxpyEx", "S", "n alpha alphatype " TYPED_X_Y, x_into_y, "?axpy"),
    ALGEBRA("?copy_v2", ALL, "n " X_Y, copying, "?copy"),
    ALGEBRA("CopyEx", "S", "n " TYPED_X_Y, copying, "?copy"),
    ALGEBRA("?swap_v2", ALL, "n " X_Y, exchange, "?swap"),
    ALGEBRA("SwapEx", "S", "n " TYPED_X_Y, exchange, "?swap"),
    ALGEBRA("?scal_v2", ALL, "n alpha x incx", scaling, "?scal"),
    ALGEBRA("?sscal_v2 ?dscal_v2", "CZ", "n alpha x incx", scaling, "?!scal", .real_scalars = "alpha"),
    ALGEBRA("ScalEx", "S", "n alpha alphatype x xtype incx", scaling, "?scal"),
    ALGEBRA("?dot_v2", "SD", "n " X_Y " result", dot_product, "?dot"),
    ALGEBRA("?dotu_v2", "CZ", "n " X_Y " result", dot_product, "?dotu"),
    ALGEBRA("?dotc_v2", "CZ", "n " X_Y " result", dot_product, "?dotc"),
    ALGEBRA("DotEx", "S", "n " TYPED_X_Y " result resulttype", dot_product, "?dotu"),
    ALGEBRA("DotcEx", "S", "n " TYPED_X_Y " result resulttype", dot_product, "?dotc"),
    ALGEBRA("?nrm2_v2 S?nrm2_v2 D?nrm2_v2", "SDcz", "n x incx result", measure, "!?nrm2"),
    ALGEBRA("Nrm2Ex", "S", "n x xtype incx result resulttype", measure, "!?nrm2"),
    ALGEBRA("?asum_v2 S?asum_v2 D?asum_v2", "SDcz", "n x incx result", measure, "!?asum"),
    ALGEBRA("AsumEx", "S", "n x xtype incx result resulttype", measure, "!?asum"),
    ALGEBRA("I?amax_v2", "sdcz", "n x incx result", search, "i?amax"),
    ALGEBRA("IamaxEx", "S", "n x xtype incx result", search, "i?amax"),
    ALGEBRA("I?amin_v2", "sdcz", "n x incx result", search, "i?amin"),
    ALGEBRA("IaminEx", "S", "n x xtype incx result", search, "i?amin"),
    ALGEBRA("?rot_v2", "SD", "n " X_Y " c s", rotation, "?rot"),
    ALGEBRA("?srot_v2 ?drot_v2", "CZ", "n " X_Y " c s", rotation, "?!rot", .real_scalars = "c s"),
    ALGEBRA("?rotm_v2", "SD", "n " X_Y " param", modified_rotation, "?rotm"),
    ALGEBRA("?rotg_v2", "SD", "a b c s", making_rotation, "?rotg"),
    ALGEBRA("?rotmg_v2", "SD", "d1 d2 x1 y1 param", making_modified_rotation, "?rotmg"),

    ALGEBRA("?gemv_v2", ALL, GEMV "A lda " INTO_Y, general_times_vector, "?gemv"),
    ALGEBRA("?gemvBatched", ALL, GEMV "Aarray lda xarray incx beta yarray incy batchCount", general_times_vector, "?gemv"),
    ALGEBRA("?gemvStridedBatched", ALL, GEMV "A lda strideA x incx stridex beta y incy stridey batchCount", general_times_vector, "?gemv"),
    ALGEBRA("?gbmv_v2", ALL, "trans m n kl ku alpha A lda " INTO_Y, general_times_vector, "?gbmv"),
    ALGEBRA("?symv_v2", "SD", "uplo n alpha A lda " INTO_Y, symmetric_times_vector, "?symv"),
    ALGEBRA("?hemv_v2", "CZ", "uplo n alpha A lda " INTO_Y, symmetric_times_vector, "?hemv"),
    ALGEBRA("?sbmv_v2", "SD", "uplo n k alpha A lda " INTO_Y, symmetric_times_vector, "?sbmv"),
    ALGEBRA("?hbmv_v2", "CZ", "uplo n k alpha A lda " INTO_Y, symmetric_times_vector, "?hbmv"),
    ALGEBRA("?spmv_v2", "SD", "uplo n alpha AP " INTO_Y, symmetric_times_vector, "?spmv"),
    ALGEBRA("?hpmv_v2", "CZ", "uplo n alpha AP " INTO_Y, symmetric_times_vector, "?hpmv"),
    ALGEBRA("?trmv_v2", ALL, "uplo trans diag n A lda x incx", triangular_with_vector, "?trmv"),
    ALGEBRA("?trsv_v2", ALL, "uplo trans diag n A lda x incx", triangular_with_vector, "?trsv"),
    ALGEBRA("?tbmv_v2", ALL, "uplo trans diag n k A lda x incx", triangular_with_vector, "?tbmv"),
    ALGEBRA("?tbsv_v2", ALL, "uplo trans diag n k A lda x incx", triangular_with_vector, "?tbsv"),
    ALGEBRA("?tpmv_v2", ALL, "uplo trans diag n AP x incx", triangular_with_vector, "?tpmv"),
    ALGEBRA("?tpsv_v2", ALL, "uplo trans diag n AP x incx", triangular_with_vector, "?tpsv"),
    ALGEBRA("?ger_v2", "SD", "m n alpha " X_Y " A lda", outer_product, "?ger"),
    ALGEBRA("?geru_v2", "CZ", "m n alpha " X_Y " A lda", outer_product, "?geru"),
    ALGEBRA("?gerc_v2", "CZ", "m n alpha " X_Y " A lda", outer_product, "?gerc"),
    ALGEBRA("?syr_v2", "SD", "uplo n alpha x incx A lda", symmetric_outer_product, "?syr"),
    ALGEBRA("?her_v2", "CZ", "uplo n alpha x incx A lda", symmetric_outer_product, "?her", .real_scalars = "alpha"),
    ALGEBRA("?spr_v2", "SD", "uplo n alpha x incx AP", symmetric_outer_product, "?spr"),
    ALGEBRA("?hpr_v2", "CZ", "uplo n alpha x incx AP", symmetric_outer_product, "?hpr", .real_scalars = "alpha"),
    ALGEBRA("?syr2_v2", "SD", "uplo n alpha " X_Y " A lda", symmetric_outer_product, "?syr2"),
    ALGEBRA("?her2_v2", "CZ", "uplo n alpha " X_Y " A lda", symmetric_outer_product, "?her2"),
    ALGEBRA("?spr2_v2", "SD", "uplo n alpha " X_Y " AP", symmetric_outer_product, "?spr2"),
    ALGEBRA("?hpr2_v2", "CZ", "uplo n alpha " X_Y " AP", symmetric_outer_product, "?hpr2"),

    ALGEBRA("?gemm_v2 ?gemm3m", ALL, GEMM "A lda B ldb beta C ldc", product, "?gemm"),
    ALGEBRA("Hgemm", "H", GEMM "A lda B ldb beta C ldc", product, "?gemm"),
    ALGEBRA("?gemmBatched ?gemm3mBatched", ALL "H", GEMM "Aarray lda Barray ldb beta Carray ldc batchCount", product, "?gemm"),
    ALGEBRA("?gemmStridedBatched ?gemm3mStridedBatched", ALL "H", GEMM "A lda strideA B ldb strideB beta C ldc strideC batchCount", product, "?gemm"),
    ALGEBRA("?gemmEx ?gemm3mEx", "SC", GEMM "A Atype lda B Btype ldb beta C Ctype ldc", product, "?gemm"),
    ALGEBRA("GemmEx", "S", GEMM "A Atype lda B Btype ldb beta C Ctype ldc computeType", product, "?gemm"),
    ALGEBRA("GemmBatchedEx", "S", GEMM "Aarray Atype lda Barray Btype ldb beta Carray Ctype ldc batchCount computeType", product, "?gemm"),
    ALGEBRA("GemmStridedBatchedEx", "S", GEMM "A Atype lda strideA B Btype ldb strideB beta C Ctype ldc strideC batchCount computeType", product, "?gemm"),
    ALGEBRA("?symm_v2", ALL, "side uplo m n alpha A lda B ldb beta C ldc", product_on_one_side, "?symm"),
    ALGEBRA("?hemm_v2", "CZ", "side uplo m n alpha A lda B ldb beta C ldc", product_on_one_side, "?hemm"),
    ALGEBRA("?trmm_v2", ALL, "side uplo trans diag m n alpha A lda B ldb C ldc", product_on_one_side, .compute = multiply_by_triangle),
    ALGEBRA("?trsm_v2", ALL, "side uplo trans diag m n alpha A lda B ldb", triangular_system, "?trsm"),
    ALGEBRA("?trsmBatched", ALL, "side uplo trans diag m n alpha Aarray lda Barray ldb batchCount", triangular_system, "?trsm"),
    ALGEBRA("?syrk_v2", ALL, "uplo trans n k alpha A lda beta C ldc", rank_update, "?syrk"),
    ALGEBRA("?herk_v2", "CZ", "uplo trans n k alpha A lda beta C ldc", rank_update, "?herk", .real_scalars = "alpha beta"),
    ALGEBRA("?syr2k_v2", ALL, "uplo trans n k alpha A lda B ldb beta C ldc", rank_update, "?syr2k"),
    ALGEBRA("?her2k_v2", "CZ", "uplo trans n k alpha A lda B ldb beta C ldc", rank_update, "?her2k", .real_scalars = "beta"),
    ALGEBRA("?geam", ALL, "transa transb m n alpha A lda beta B ldb C ldc", sum_of_matrices, .compute = add_matrices),
    ALGEBRA("?dgmm", ALL, "side m n A lda x incx C ldc", product_with_diagonal, .compute = multiply_by_diagonal),
    {0},
};
// clang-format on
