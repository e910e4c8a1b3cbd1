// Mistakes that --fix repairs. The program then prints "ok".
#include <cmath>
#include <cstdio>
#include <vector>

#define CHECK(call) ((call) == cudaSuccess || puts("failed"))
const int SAMPLES = 90;

__device__ int global_id()
{
    return threadIdx.x + blockDim.x * blockIdx.x;
}

__global__ void add(const int *a, int *b, int length)
{
    const int me = global_id();
    int left = a[me];
    b[me] = left + 1;
}

__global__ void by_constant(int *out)
{
    out[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

__global__ void paint(int *image, int height, int width)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int at = row * width + column;
    image[at] = 1;
}

__global__ void inclusive(int *out, int n)
{
    int i = global_id();
    if (i > n)
        return;
    out[i] = 1;
}

__global__ void inclusive_prefix(const int *longer, int *out, int n)
{
    int i = global_id();
    if (i <= n)
        out[i] = longer[i] + 1;
}

__global__ void inclusive_loop(int *out, int n)
{
    for (int k = 0; k <= n; k++)
        out[k] = 1;
}

__global__ void inclusive_flat(int *image, int w, int h)
{
    int cell = (blockIdx.y * blockDim.y + threadIdx.y) * w + threadIdx.x;
    if (cell <= w * h)
        image[cell] = 1;
}

__global__ void extra_row(int *image, int w, int h)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w)
        image[y * w + x] = 1;
}

__global__ void checked(int *out, int n)
{
    if (global_id() < n)
        out[global_id()] = 1;
}

__global__ void unchecked(int *out, int n)
{
    int i = global_id();
    out[i] = n > 0;
}

__global__ void checked_2d(int *image, int w, int h)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w && y < h)
        image[y * w + x] = 1;
}

__global__ void increment(int *cells, int n)
{
    if (global_id() < n)
        cells[global_id()]++;
}

__global__ void narrow(int *out, int n)
{
    if (global_id() < n)
        out[global_id()] = 1;
}

__global__ void staged(int *out)
{
    extern __shared__ int tile[];
    tile[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = tile[31 - threadIdx.x];
}

__global__ void staged_wide(int *out)
{
    extern __shared__ double wide[];
    wide[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = wide[31 - threadIdx.x];
}

__global__ void row_sums(int *sums, int terms)
{
    for (int k = 0; k < terms; k++)
        sums[threadIdx.x] = sums[threadIdx.x] + (k == 0);
}

__global__ void far_cell(char *image, int row, int width, int *out)
{
    int at = threadIdx.x + row * width;
    image[at] = 1;
    out[threadIdx.x] = 1;
}

static bool is_right = true;

static int *zeros(int count)
{
    int *made;
    cudaMalloc(&made, count * sizeof(int));
    cudaMemset(made, 0, count * sizeof(int));
    return made;
}

#define EXPECT_ONES(array, count)                                                        \
    {                                                                                    \
        std::vector<int> got(count);                                                     \
        cudaMemcpy(got.data(), array, got.size() * sizeof(int), cudaMemcpyDeviceToHost); \
        is_right &= got == std::vector<int>(count, 1);                                   \
    }

int main()
{
    const int n = 100, threads = 32, w = 20, h = 13;
    int *a = zeros(n), *b, *c, *d, *e, *f, *g, *i, *j, *k, *l, *m;
    add<<<(n + threads - 1) / threads, threads>>>(a, a, n);
    EXPECT_ONES(a, n);
    cudaMalloc(&b, SAMPLES * sizeof(int));
    by_constant<<<3, 32>>>(b);
    EXPECT_ONES(b, SAMPLES);
    c = zeros(w * h);
    paint<<<dim3(3, 2), dim3(8, 8)>>>(c, h, w);
    EXPECT_ONES(c, w * h);
    d = zeros(n);
    inclusive<<<4, 32>>>(d, n);
    EXPECT_ONES(d, n);
    int *prefix = zeros(n), *wide = zeros(32);
    inclusive_prefix<<<4, 32>>>(zeros(128), prefix, n);
    EXPECT_ONES(prefix, n);
    staged_wide<<<1, threads, threads * sizeof(float)>>>(wide);
    EXPECT_ONES(wide, 32);
    e = zeros(n);
    inclusive_loop<<<1, 1>>>(e, n);
    EXPECT_ONES(e, n);
    int *flat = zeros(w * h), *square = zeros(16 * 16);
    inclusive_flat<<<dim3(1, 2), dim3(w, 8)>>>(flat, w, h);
    EXPECT_ONES(flat, w * h);
    extra_row<<<dim3(16 / 8 + 1, 16 / 8 + 1), dim3(8, 8)>>>(square, 16, 16);
    EXPECT_ONES(square, 16 * 16);

    cudaMalloc(&f, n * sizeof(int));
    int blocks = ceil(n / threads);
    checked<<<blocks, threads>>>(f, n);
    EXPECT_ONES(f, n);
    cudaMalloc(&g, n * sizeof(int));
    unchecked<<<n / 32, 32>>>(g, n);
    EXPECT_ONES(g, n);
    cudaMalloc(&i, w * h * sizeof(int));
    dim3 tile(8, 8), grid(w / tile.x, h / tile.y);
    checked_2d<<<grid, tile>>>(i, w, h);
    EXPECT_ONES(i, w * h);

    cudaMalloc((void **)&j, n);
    cudaMemset(j, 0, n);
    increment<<<4, 32>>>(j, n);
    if (blocks == 4)
        EXPECT_ONES(j, n);
    cudaMalloc(&k, sizeof(short) * n);
    narrow<<<4, 32>>>(k, n);
    l = zeros(32);
    staged<<<1, threads, threads>>>(l);
    EXPECT_ONES(l, 32);
    CHECK(cudaMalloc(&m, 32 * sizeof(int)));
    row_sums<<<1, 32>>>(m, 5);
    EXPECT_ONES(m, 32);

    char *huge;
    cudaMalloc(&huge, 46400ULL * 46400);
    far_cell<<<1, 32>>>(huge, 46399, 46400, l);
    puts(is_right ? "ok" : "wrong");
}
