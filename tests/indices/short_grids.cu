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
    // short-grid: 3 blocks along z where interior needs 9
    interior<<<dim3(1, 1, 3), dim3(16, 16)>>>({a = cleared(), {10, 10, 10}});
    fetch(a);
    // short-grid: 32 of 40 rows of 100 elements
    whole_rows<<<1, 32>>>(a = cleared(), HEIGHT, WIDTH);
    fetch(a);
    // short-grid: follows threadIdx.x alone
    one_block<<<1, 256>>>(a = cleared(), N);
    fetch(a);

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
}

int main()
{
    correct();
    mistakes();
}
