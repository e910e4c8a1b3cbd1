// Grids that end before their bounds checks do, over memory that was cleared, and launches that
// only look like that.
#include <cstdio>

constexpr int N = 1000, WIDTH = 100, HEIGHT = 40, BYTES = 4 * WIDTH * HEIGHT * sizeof(float);
float host[BYTES / sizeof(float)];

__device__ int place()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void fill(float *a, int n)
{
    int i = place();
    if (i < n)
        a[i] = 1;
}

__global__ void escape_times(float *image, int width, int height)
{
    int x = place(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    int steps = 0;
    for (float z = 0; z < 4 && steps < 9; steps++)
        z = z * z + x * 0.01f;
    image[y * width + x] = steps;
}

struct Volume {
    float *cells;
    int3 size;
};

__global__ void interior(Volume v)
{
    int x = place(), y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
    if (x > 0 && y > 0 && z > 0 && x < v.size.x - 1 && y < v.size.y - 1 && z < v.size.z - 1)
        v.cells[(z * v.size.y + y) * v.size.x + x] = 1;
}

__global__ void whole_rows(float *a, size_t rows, int width)
{
    size_t row = place();
    if (row < rows)
        for (int column = 0; column < width; column++)
            a[row * width + column] += 1;
}

__global__ void one_block(float *a, int n)
{
    if (threadIdx.x < n)
        a[threadIdx.x] = 1;
}

__global__ void interleaved(float *a, int n)
{
    int i = threadIdx.x * gridDim.x + blockIdx.x;
    if (i < n)
        a[i] = 1;
}

__global__ void from_first(float *a, int first, int n)
{
    int i = first + place();
    if (i < n)
        a[i] = 1;
}

__constant__ int constant_count;

__global__ void up_to_constant(float *a)
{
    if (place() < constant_count)
        a[place()] = 1;
}

__global__ void up_to_count(float *a, const int *count)
{
    if (place() < *count)
        a[place()] = 1;
}

__global__ void histogram(const float *values, int n, float *bins)
{
    if (place() < n)
        atomicAdd(&bins[(int)values[place()]], 1);
}

__global__ void count_by_block(const float *values, int n, float *counts)
{
    int count = __syncthreads_count(place() < n && values[place()] == 0);
    if (threadIdx.x == 0)
        counts[blockIdx.x] = count;
}

// --- These cover all that they mean to.

__global__ void grid_stride(float *a, int n)
{
    for (int i = place(); i < n; i += gridDim.x * blockDim.x)
        a[i] = 1;
}

__global__ void given_stride(float *a, int n, int stride)
{
    int i = place();
    if (i >= n)
        return;
    do
        a[i] = 1;
    while ((i += stride) < n);
}

__global__ void two_each(float *a, int n)
{
    int i = place();
    if (i < n)
        a[i] = 1;
    if (i + 512 < n)
        a[i + 512] = 1;
}

__global__ void quarters(float *a, int n)
{
    int i = place();
    if (i < n)
        for (int k = 0; k < 4; k++)
            a[i + k * (n / 4)] = 1;
}

__global__ void with_tail(float *a, int n, int covered)
{
    int i = place();
    if (i < n)
        a[i] = 1;
    if (i == covered - 1)
        for (int j = covered; j < n; j++)
            a[j] = 1;
}

__global__ void chunk(float *a, int n, int offset)
{
    int i = place() + offset;
    if (i < n)
        a[i] = 1;
}

__global__ void flat_grid(float *a, int n)
{
    int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n)
        a[i] = 1;
}

__global__ void flat_check(float *a, int width, int height)
{
    int i = (blockIdx.y * blockDim.y + threadIdx.y) * width + place();
    if (i < width * height)
        a[i] = 1;
}

__global__ void block_sums(float *sums, int n)
{
    int count = __syncthreads_count(place() < n);
    if (threadIdx.x == 0)
        sums[blockIdx.x] = count;
}

__global__ void tail_by_last_block(float *a, int n)
{
    if (place() < n)
        a[place()] = 1;
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0)
        for (int j = gridDim.x * blockDim.x; j < n; j++)
            a[j] = 1;
}

__global__ void share_of_process(float *a, int first, int n)
{
    if (first + place() < n)
        a[first + place()] = 1;
}

__global__ void crop(const float *in, int n, float *out)
{
    if (place() < n)
        out[place()] = in[place()];
}

float *cleared()
{
    float *a;
    cudaMalloc(&a, BYTES);
    cudaMemset(a, 0, BYTES);
    return a;
}

void fetch(float *a, int bytes = BYTES)
{
    cudaMemcpy(host, a, bytes, cudaMemcpyDeviceToHost);
}

int *count_of(int value)
{
    int *count = (int *)cleared();
    cudaMemcpy(count, &value, sizeof value, cudaMemcpyHostToDevice);
    return count;
}

void mistakes()
{
    float *a;
    // short-grid: 768 threads where fill needs 1000 | (N + 256 - 1) / 256
    fill<<<N / 256, 256>>>(a = cleared(), N);
    fetch(a);
    // short-grid: wrong way round | 100 threads along x, and 40 along y
    escape_times<<<dim3(3, 7), dim3(16, 16)>>>(a = cleared(), WIDTH, HEIGHT);
    fetch(a);
    // short-grid: 1 thread along y | launch 40 blocks along y
    escape_times<<<4, 32>>>(a = cleared(), WIDTH, HEIGHT);
    fetch(a);
    // short-grid: launch 4 blocks along x and 40 blocks along y
    escape_times<<<3, 32>>>(a = cleared(), WIDTH, HEIGHT);
    fetch(a);
    // short-grid: launch 32 blocks along y
    escape_times<<<dim3(2, 2), 16>>>(a = cleared(), 32, 32);
    fetch(a);
    // short-grid: 3 blocks along z where interior needs 9
    interior<<<dim3(1, 1, 3), dim3(16, 16)>>>({a = cleared(), {10, 10, 10}});
    fetch(a);
    // short-grid: 32 of 40 rows of 100 elements
    whole_rows<<<1, 32>>>(a = cleared(), HEIGHT, WIDTH);
    fetch(a);
    // short-grid: follows threadIdx.x alone
    one_block<<<1, 256>>>(a = cleared(), N);
    fetch(a);
    // short-grid: 2 blocks along y
    flat_grid<<<dim3(3, 1), 256>>>(a = cleared(), N);
    fetch(a);
    // short-grid: 768 threads where interleaved needs 1000
    interleaved<<<N / 256, 256>>>(a = cleared(), N);
    fetch(a);
    // short-grid: 768 threads where from_first needs 990
    from_first<<<(N - 10) / 256, 256>>>(a = cleared(), 10, N);
    fetch(a);
    cudaMemcpyToSymbol(constant_count, &N, sizeof N);
    // short-grid: 768 threads where up_to_constant needs 1000
    up_to_constant<<<N / 256, 256>>>(a = cleared());
    fetch(a);
    // short-grid: 768 threads where up_to_count needs 1000
    up_to_count<<<N / 256, 256>>>(a = cleared(), count_of(N));
    fetch(a);
    // short-grid: part of values is never read | (N + 256 - 1) / 256
    histogram<<<N / 256, 256>>>(cleared(), N, a = cleared());
    fetch(a);
    // short-grid: 768 threads where count_by_block needs 1000
    count_by_block<<<N / 256, 256>>>(cleared(), N, a = cleared());
    fetch(a, 3 * sizeof(float));

    cudaMallocManaged(&a, BYTES);
    cudaMemset(a, 0, BYTES);
    // short-grid: launch 4 blocks, or use a grid-stride loop
    fill<<<1, 256>>>(a, N);
    cudaDeviceSynchronize();
    host[0] = a[N - 1];
    cudaFree(a);
}

void correct()
{
    float *a;
    fill<<<4, 256>>>(a = cleared(), N), fetch(a);
    grid_stride<<<1, 64>>>(a = cleared(), N), fetch(a);
    given_stride<<<1, 64>>>(a = cleared(), N, 64), fetch(a);
    two_each<<<2, 256>>>(a = cleared(), N), fetch(a);
    quarters<<<1, N / 4>>>(a = cleared(), N), fetch(a);
    with_tail<<<3, 256>>>(a = cleared(), N, 768), fetch(a);
    flat_grid<<<dim3(2, 2), 256>>>(a = cleared(), N), fetch(a);
    flat_check<<<dim3(2, 5), dim3(50, 8)>>>(a = cleared(), WIDTH, HEIGHT), fetch(a);
    block_sums<<<4, 256>>>(a = cleared(), N), fetch(a);
    fill<<<2, 256>>>(a = cleared(), N), fetch(a, 512 * sizeof(float));

    a = cleared();
    for (int offset = 0; offset < N; offset += 256)
        chunk<<<1, 256>>>(a, N, offset), fetch(a);
    a = cleared();
    for (int offset = 768; offset >= 0; offset -= 256)
        fill<<<1, 256>>>(a + offset, N - offset);
    fetch(a);
    fill<<<3, 256>>>(a = cleared(), N);
    one_block<<<1, N - 768>>>(a + 768, N - 768), fetch(a);
    fill<<<3, 256>>>(a = cleared(), N);
    cudaMemset(a + 768, 0, (N - 768) * sizeof(float)), fetch(a);

    interleaved<<<4, 256>>>(a = cleared(), N), fetch(a);
    tail_by_last_block<<<3, 256>>>(a = cleared(), N), fetch(a);
    share_of_process<<<2, 256>>>(a = cleared(), 0, N), fetch(a);
    int *count = count_of(512);
    up_to_count<<<2, 256>>>(a = cleared(), count);
    cudaMemcpy(count, &N, sizeof N, cudaMemcpyHostToDevice), fetch(a);
}

void correct_readers()
{
    float *a = cleared(), *in = cleared();
    histogram<<<1, N - 768>>>(in + 768, N - 768, a), fetch(a);
    histogram<<<3, 256>>>(in, N, a), fetch(a);
    count_by_block<<<3, 256>>>(in = cleared(), N, a);
    cudaMemcpy(a + 3, in + 768, (N - 768) * sizeof(float), cudaMemcpyDeviceToDevice), fetch(a);
    crop<<<2, 256>>>(cleared(), N, a), fetch(a, 512 * sizeof(float));
}

int main()
{
    correct();
    correct_readers();
    mistakes();
}
