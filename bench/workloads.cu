// Six race-free kernels that stand for common work, for timing a checker beside its peers.
// Usage: workloads small|large [NAME]. Prints "NAME SECONDS" for each; exits 1 on a wrong result.
// The time is the host's, from the launch until the device is idle, so it holds all that a checker
// adds. One small launch comes first, which keeps module loading and compilation out of it.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int TILE = 16, BLOCK = 256, BINS = 256;

__global__ void saxpy(const float *x, float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += 2 * x[i];
}

__global__ void stencil(const float *in, float *out, int side)
{
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y, at = y * side + x;
    bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
    out[at] = edge ? in[at] : in[at] + in[at - 1] + in[at + 1] + in[at - side] + in[at + side];
}

__global__ void matmul(const float *a, const float *b, float *c, int side)
{
    __shared__ float ta[TILE][TILE], tb[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * TILE + tx, y = blockIdx.y * TILE + ty;
    float sum = 0;
    for (int k = 0; k < side; k += TILE) {
        ta[ty][tx] = a[y * side + k + tx];
        tb[ty][tx] = b[(k + ty) * side + x];
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += ta[ty][i] * tb[i][tx];
        __syncthreads();
    }
    c[y * side + x] = sum;
}

__global__ void reduce(const float *in, float *sums)
{
    __shared__ float part[BLOCK];
    int t = threadIdx.x;
    part[t] = in[blockIdx.x * BLOCK + t];
    for (int half = BLOCK / 2; half; half /= 2) {
        __syncthreads();
        if (t < half)
            part[t] += part[t + half];
    }
    if (t == 0)
        sums[blockIdx.x] = part[0];
}

__global__ void histogram(const float *in, float *bins, int n)
{
    __shared__ unsigned counts[BINS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK)
        atomicAdd(&counts[(unsigned)in[i] * i * 2654435761u >> 24], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], (float)counts[threadIdx.x]);
}

__global__ void logistic(const float *in, float *out, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[i] / 4;
    for (int k = 0; k < rounds; k++)
        x = 2 * x * (1 - x);
    out[i] = x;
}

int main(int argc, char **argv)
{
    const bool large = argc > 1 && !strcmp(argv[1], "large");
    const int side = large ? 8192 : 1024, n = side * side, matrix = large ? 2048 : 256;
    std::vector<float> host(n, 1.0f);
    float *in, *out;
    cudaMalloc(&in, n * sizeof(float));
    cudaMalloc(&out, n * sizeof(float));
    cudaMemcpy(in, host.data(), n * sizeof(float), cudaMemcpyHostToDevice);

    int wrong = 0;
    auto measure = [&](const char *name, int at, double want, auto launch) {
        if (argc > 2 && strcmp(argv[2], name))
            return;
        launch(true);
        cudaMemset(out, 0, n * sizeof(float));
        cudaDeviceSynchronize();
        auto start = std::chrono::steady_clock::now();
        launch(false);
        cudaError_t status = cudaDeviceSynchronize();
        std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
        float got = 0;
        cudaMemcpy(&got, out + at, sizeof got, cudaMemcpyDeviceToHost);
        bool good = status == cudaSuccess && std::fabs(got - want) <= 0.01 * want;
        printf("%s %.6f%s\n", name, took.count(), good ? "" : " wrong");
        fflush(stdout);
        wrong |= !good;
    };
    auto tiles = [](int s) { return dim3(s / TILE, s / TILE); };
    const dim3 tile(TILE, TILE);

    cudaMemset(out, 0, n * sizeof(float));
    measure("saxpy", n - 1, 2,
            [&](bool tiny) { saxpy<<<tiny ? 1 : n / BLOCK, BLOCK>>>(in, out, n); });
    measure("stencil", n - side - 2, 5,
            [&](bool tiny) { stencil<<<tiles(tiny ? TILE : side), tile>>>(in, out, side); });
    measure("matmul", matrix * matrix - 1, matrix, [&](bool tiny) {
        int s = tiny ? TILE : matrix;
        matmul<<<tiles(s), tile>>>(in, in, out, s);
    });
    measure("reduce", n / BLOCK - 1, BLOCK,
            [&](bool tiny) { reduce<<<tiny ? 1 : n / BLOCK, BLOCK>>>(in, out); });
    measure("histogram", 7, n / BINS,
            [&](bool tiny) { histogram<<<tiny ? 1 : 1024, BLOCK>>>(in, out, tiny ? BLOCK : n); });
    measure("logistic", n / 16 - 1, 0.5,
            [&](bool tiny) { logistic<<<tiny ? 1 : n / 16 / BLOCK, BLOCK>>>(in, out, 2000); });
    cudaFree(in);
    cudaFree(out);
    return wrong;
}
