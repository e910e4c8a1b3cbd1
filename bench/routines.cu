// Times calls of cuBLAS, and the same calls of OpenBLAS, which does their work on the CPU. Prints
// `NAME SECONDS` for one call of each, and `NAME_beneath SECONDS`.
#include <cblas.h>
#include <chrono>
#include <cstdio>
#include <cublas_v2.h>
#include <vector>

constexpr int SIDE = 1024, COUNT = SIDE * SIDE;

template <typename Call> static void time_calls(const char *name, const char *suffix, Call call)
{
    using Clock = std::chrono::steady_clock;
    call();
    int calls = 0;
    std::chrono::duration<double> spent{};
    for (Clock::time_point start = Clock::now(); spent.count() < 0.02;
         spent = Clock::now() - start) {
        call();
        calls++;
    }
    printf("%s%s %.9f\n", name, suffix, spent.count() / calls);
}

template <typename Call, typename Beneath>
static void compare(const char *name, Call call, Beneath beneath)
{
    time_calls(name, "", call);
    time_calls(name, "_beneath", beneath);
}

int main()
{
    std::vector<float> on_host(3 * COUNT, 1);
    float *x = on_host.data(), *y = x + COUNT, *z = y + COUNT, *a, *b, *c;
    for (float **array : {&a, &b, &c}) {
        cudaMalloc(array, COUNT * sizeof(float));
        cudaMemcpy(*array, x, COUNT * sizeof(float), cudaMemcpyHostToDevice);
    }
    cublasHandle_t blas;
    cublasCreate(&blas);
    const float one = 1, zero = 0;
    for (int n : {16, 128, SIDE}) {
        char name[32];
        snprintf(name, sizeof name, "saxpy_%d", n * n);
        compare(
            name, [&] { cublasSaxpy(blas, n * n, &one, a, 1, c, 1); },
            [&] { cblas_saxpy(n * n, 1, x, 1, z, 1); });
        snprintf(name, sizeof name, "sgemv_%d", n);
        compare(
            name, [&] { cublasSgemv(blas, CUBLAS_OP_N, n, n, &one, a, n, b, 1, &zero, c, 1); },
            [&] { cblas_sgemv(CblasColMajor, CblasNoTrans, n, n, 1, x, n, y, 1, 0, z, 1); });
        snprintf(name, sizeof name, "sgemm_%d", n);
        compare(
            name,
            [&] {
                cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, b, n, &zero, c, n);
            },
            [&] {
                cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, x, n, y, n, 0, z,
                            n);
            });
    }
    return cublasDestroy(blas);
}
