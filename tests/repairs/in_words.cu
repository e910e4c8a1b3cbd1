// Repairs that are tried, but that no edit can make. The first three are examples/factorials in
// other styles.
#include <cstdio>

const int N = 256;

__device__ unsigned times(unsigned a, unsigned b)
{
    return (unsigned long long)a * b % 10007;
}

__global__ void step_through_helper(unsigned *a, int n)
{
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    for (int width = 1; width < n; width <<= 1) {
        int j = k / width * 2 * width + width + k % width;
        unsigned base = a[j - k % width - 1];
        a[j] = times(base, a[j]); // fix: make a launch for each step
        __syncthreads();
    }
}

#define SCALE(cell, by) cell = cell * (by) % 10007
__global__ void step_in_macro(unsigned *products, int count)
{
    const int me = threadIdx.x + blockDim.x * blockIdx.x;
    int run = 1;
    while (run < count) {
        if (me & run)
            SCALE(products[me], products[me / run * run - 1]); // fix: make a launch for each step
        __syncthreads();
        run *= 2;
    }
}

__device__ void carry(unsigned *to, const unsigned *from)
{
    *to *= *from; // fix: make a launch for each step
}
__global__ void compound_step(unsigned *values, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int level = 0; 1 << level < n; level++) {
        if (i >> level & 1)
            carry(values + i, values + (i >> level << level) - 1);
        __syncthreads();
    }
}

// A barrier would do for this launch's one block, and for no larger grid.
__global__ void smooth(unsigned *a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1)
        a[i] = a[i - 1] + a[i + 1]; // fix: second array
}

__global__ void product(unsigned *a)
{
    SCALE(a[0], 3 + 2 * threadIdx.x); // fix: a loop around atomicCAS
}

// The condition would not hold a second time.
__device__ void step_on(unsigned &place)
{
    place += N;
}
__global__ void changes_its_condition(unsigned *a)
{
    __shared__ unsigned tile[64];
    unsigned place = threadIdx.x;
    if (place < 50) {
        step_on(place);
        tile[threadIdx.x] = place; // fix: first result kept in a variable
        a[threadIdx.x] = tile[49 - threadIdx.x];
    }
}

int main()
{
    unsigned *values, first[N];
    for (int i = 0; i < N; i++)
        first[i] = 2 * i + 1;
    cudaMalloc(&values, sizeof first);
    auto fresh = [&] {
        cudaMemcpy(values, first, sizeof first, cudaMemcpyHostToDevice);
        return values;
    };
    step_through_helper<<<4, 32>>>(fresh(), N);
    step_in_macro<<<4, 64>>>(fresh(), N);
    compound_step<<<4, 64>>>(fresh(), N);
    smooth<<<1, N>>>(fresh(), N);
    product<<<2, 64>>>(fresh());
    changes_its_condition<<<1, 64>>>(fresh());
    cudaFree(values);
}
