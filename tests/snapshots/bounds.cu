// One stray index in each kernel, each with a different cause.
#include <curand_kernel.h>

__global__ void fill(double *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = i;
}

__global__ void seed(curandState *states)
{
    curand_init(threadIdx.x, 0, 0, &states[threadIdx.x]);
}

__global__ void no_guard(int *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = i;
}

__global__ void loose_guard(int *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n)
        out[i] = i;
}

__global__ void write_left(int *out)
{
    int i = threadIdx.x;
    out[i - 1] = i;
}

__global__ void write_left_unsigned(int *out)
{
    out[threadIdx.x - 1] = 1;
}

__global__ void far_row(char *image, int row, int width)
{
    image[row * width] = 1;
}

__global__ void pitched_rows(float *rows, size_t pitch)
{
    rows[threadIdx.x * pitch] = 1;
}

__global__ void stage_without_size()
{
    extern __shared__ float staged[];
    staged[threadIdx.x] = 1;
}

__global__ void stage_with_count()
{
    extern __shared__ float staged[];
    staged[threadIdx.x] = 2;
}

template <class T> __global__ void stage_by_global_index(T value)
{
    __shared__ T tile[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[i] = value;
}

__global__ void short_history(int *out, int length)
{
    int history[4];
    for (int i = 0; i < length; i++)
        history[i] = i;
    *out = history[0];
}

int main()
{
    const int n = 100;
    double *counted, *mistyped;
    curandState *random;
    int *a, *b, *c, *d, host[2 * n] = {};
    char *image;
    float *rows;
    size_t pitch;
    cudaMalloc(&counted, n);
    cudaMalloc((void **)&mistyped, n * sizeof(float));
    cudaMalloc(&random, 64);
    cudaMalloc(&a, n * sizeof(int));
    cudaMalloc(&b, n * sizeof(int));
    cudaMalloc(&c, n * sizeof(int));
    cudaMalloc(&d, n * sizeof(int));
    cudaMalloc(&image, 4096);
    cudaMallocPitch(&rows, &pitch, n * sizeof(float), 8);

    fill<<<2, 64>>>(counted, n);
    fill<<<2, 64>>>(mistyped, n);
    seed<<<1, 64>>>(random);
    no_guard<<<2, 64>>>(a);
    loose_guard<<<2, 64>>>(b, n);
    write_left<<<1, 32>>>(c);
    write_left_unsigned<<<1, 32>>>(d);
    far_row<<<1, 1>>>(image, 50000, 50000);
    pitched_rows<<<1, 8>>>(rows, pitch);
    stage_without_size<<<1, 64>>>();
    stage_with_count<<<1, 64, 64>>>();
    stage_by_global_index<<<2, 32>>>(1.5);
    short_history<<<1, 1>>>(a, 40);

    int *half;
    cudaMalloc(&half, n * sizeof(int));
    cudaMemcpy(half, host, sizeof host, cudaMemcpyHostToDevice);
}
