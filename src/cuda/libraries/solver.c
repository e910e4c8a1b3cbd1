// Dense LU and Cholesky factorizations, as cuSOLVER has them for one matrix and cuBLAS for a batch.
#include "cuda/libraries/linear_algebra.h"

// The CPU needs none, but a program that is told so must still provide it.
enum { WORKSPACE_ELEMENTS = 1 };

// --- Shapes

static void workspace(Algebra *call)
{
    if (argument_exists(&call->arguments, "Workspace"))
        algebra_matrix(call, "Workspace", USE_WRITES,
                       stand_in_has_gpu() ? MAX(argument_int(&call->arguments, "Lwork"), 0)
                                          : WORKSPACE_ELEMENTS * (call->n > 0),
                       1, NULL);
}

static void lu(Algebra *call)
{
    int64_t rows = argument_exists(&call->arguments, "m") ? call->m : call->n;
    algebra_matrix(call, "A", USE_UPDATES, rows, call->n, NULL);
    algebra_ints(call, "ipiv", USE_WRITES, MIN(rows, call->n));
    algebra_ints(call, "info", USE_WRITES, 1);
    workspace(call);
}

static void cholesky(Algebra *call)
{
    algebra_keep_triangle(call, algebra_matrix(call, "A", USE_UPDATES, call->n, call->n, NULL),
                          ALL_DIAGONALS);
    algebra_ints(call, "info", USE_WRITES, 1);
    workspace(call);
}

// A batch has one `info`, which cuBLAS gives on the host.
static void right_sides(Algebra *call)
{
    algebra_matrix(call, "B", USE_UPDATES, call->n, argument_size(&call->arguments, "nrhs"), NULL);
    bool is_on_host = call->arguments.entry->library->calls[0] == BLAS_CALLS;
    RoutineOperand *info = algebra_ints(call, "info", USE_WRITES, !is_on_host);
    info->stride = 0;
    if (is_on_host && info->address)
        *(int *)info->address = 0;
}

static void factors_of_lu(Algebra *call)
{
    algebra_matrix(call, "A", USE_READS, call->n, call->n, NULL);
    algebra_ints(call, "ipiv", USE_READS, call->n);
}

static void system_by_lu(Algebra *call)
{
    factors_of_lu(call);
    right_sides(call);
}

static void system_by_cholesky(Algebra *call)
{
    algebra_keep_triangle(call, algebra_matrix(call, "A", USE_READS, call->n, call->n, NULL),
                          ALL_DIAGONALS);
    right_sides(call);
}

static void inverse(Algebra *call)
{
    algebra_matrix(call, "A", USE_READS, call->n, call->n, NULL);
    if (argument_exists(&call->arguments, "ipiv"))
        algebra_ints(call, "ipiv", USE_READS, call->n);
    algebra_matrix(call, "B", USE_WRITES, call->n, call->n, NULL);
    algebra_ints(call, "info", USE_WRITES, 1);
}

// --- Computing

static int leading_of(const Algebra *call, const char *name)
{
    return (int)call->routine.operands[algebra_operand(call, name)].leading;
}

// LAPACK would follow a pivot out of the matrix.
static void solve(const Algebra *call, const char *trans, const void *factors, int leading,
                  const int *pivots, void *sides, int count)
{
    int n = (int)call->n, ldb = leading_of(call, "B"), info = 0;
    for (int i = 0; i < n; i++)
        if (pivots[i] < 1 || pivots[i] > n)
            return;
    if (sides)
        FORTRAN(working_letter(&call->routine), "getrs", trans, &n, &count, factors, &leading,
                pivots, sides, &ldb, &info);
}

static void solve_by_lu(const Algebra *call, void *const *data)
{
    enum { A, PIVOTS, B, INFO };
    solve(call, &"NTC"[argument_int(&call->arguments, "trans")], data[A], leading_of(call, "A"),
          data[PIVOTS], data[B], argument_int(&call->arguments, "nrhs"));
    if (data[INFO])
        *(int *)data[INFO] = 0;
}

static void solve_by_cholesky(const Algebra *call, void *const *data)
{
    enum { A, B, INFO };
    char letter = working_letter(&call->routine);
    bool is_upper = argument_int(&call->arguments, "uplo") == FILL_UPPER;
    int n = (int)call->n, count = argument_int(&call->arguments, "nrhs"),
        lda = leading_of(call, "A"), ldb = leading_of(call, "B");
    Number one = 0;
    element_set(type_lettered(letter), &one, 0, 1);
    for (int step = 0; data[B] && step < 2; step++)
        FORTRAN(letter, "trsm", "L", is_upper ? "U" : "L", is_upper == step ? "N" : "C", "N", &n,
                &count, &one, data[A], &lda, data[B], &ldb);
    *(int *)data[INFO] = 0;
}

// Solves for the identity. Without pivots the matrix has yet to be factorized, in a copy.
static void invert(const Algebra *call, void *const *data)
{
    const RoutineOperand *matrix = call->routine.operands;
    int n = (int)call->n, lda = (int)matrix->leading, given = algebra_operand(call, "ipiv"),
        *info = data[algebra_operand(call, "info")];
    void *result = data[algebra_operand(call, "B")];
    *info = 0;
    if (!n)
        return;
    void *factors = must_copy(data[0], routine_reach(matrix) * routine_type_bytes(matrix->type));
    int *pivots = given < 0 ? NEW_ARRAY(int, n) : must_copy(data[given], n * sizeof(int));
    if (given < 0)
        FORTRAN(working_letter(&call->routine), "getrf", &n, &n, factors, &lda, pivots, info);
    for (int column = n - 1; column >= 0; column--) {
        *info = element_get(matrix->type, factors, (uint64_t)column * lda + column) == 0
                    ? column + 1
                    : *info;
        for (int row = 0; row < n; row++)
            element_set(matrix->type, result, (uint64_t)column * leading_of(call, "B") + row,
                        row == column);
    }
    solve(call, "N", factors, lda, pivots, result, n);
    free(factors);
    free(pivots);
}

static uint32_t workspace_size(Arguments *arguments)
{
    uint32_t status = library_handle_accept(arguments);
    if (!status && !stand_in_has_gpu())
        *ARGUMENT_POINTER(int, arguments, "Lwork") = WORKSPACE_ELEMENTS;
    return status;
}

// clang-format off
const LibraryCall SOLVER_CALLS[] = {
    {"DnCreate SpCreate", .parameters = "result", library_handle_create},
    {"DnDestroy SpDestroy", .parameters = "handle", library_handle_destroy},
    {"DnSetStream SpSetStream", .parameters = "handle stream", library_handle_set_stream},
    {"DnGetStream SpGetStream", .parameters = "handle result", library_handle_get_stream},
    {"Dn?getrf_bufferSize", "SDCZ", "handle m n A lda Lwork", workspace_size, NULL},
    {"Dn?potrf_bufferSize", "SDCZ", "handle uplo n A lda Lwork", workspace_size, NULL},
    ALGEBRA("Dn?getrf", "SDCZ", "m n A lda Workspace ipiv info", lu, "?getrf", .order = "m n A lda ipiv info"),
    ALGEBRA("Dn?getrs", "SDCZ", "trans n nrhs A lda ipiv B ldb info", system_by_lu, .compute = solve_by_lu),
    ALGEBRA("Dn?potrf", "SDCZ", "uplo n A lda Workspace Lwork info", cholesky, "?potrf", .order = "uplo n A lda info"),
    ALGEBRA("Dn?potrfBatched", "SDCZ", "uplo n Aarray lda info batchCount", cholesky, "?potrf"),
    ALGEBRA("Dn?potrs", "SDCZ", "uplo n nrhs A lda B ldb info", system_by_cholesky, .compute = solve_by_cholesky),
    ALGEBRA("Dn?potrsBatched", "SDCZ", "uplo n nrhs Aarray lda Barray ldb info batchCount", system_by_cholesky, .compute = solve_by_cholesky),
    {0},
};

const LibraryCall BLAS_SOLVER_CALLS[] = {
    ALGEBRA("?getrfBatched", "SDCZ", "n Aarray lda ipiv info batchCount", lu, "?getrf", .order = "n n A lda ipiv info"),
    ALGEBRA("?getrsBatched", "SDCZ", "trans n nrhs Aarray lda ipiv Barray ldb info batchCount", system_by_lu, .compute = solve_by_lu),
    ALGEBRA("?getriBatched", "SDCZ", "n Aarray lda ipiv Barray ldb info batchCount", inverse, .compute = invert),
    ALGEBRA("?matinvBatched", "SDCZ", "n Aarray lda Barray ldb info batchCount", inverse, .compute = invert),
    {0},
};
// clang-format on
