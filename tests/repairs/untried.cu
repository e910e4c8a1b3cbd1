// Races whose advice comes from the code alone, as on a GPU.
#include <initializer_list>

const int N = 64, BLOCKS = 4, ALL = N * BLOCKS;

#define TALLY(counter) counter = counter + 1
__global__ void sum_in_macro(int *a)
{
    TALLY(a[threadIdx.x % 2]); // fix: ^make it one step, with atomicAdd
}

__global__ void steps_that_do_not_commute(int *a)
{
    for (int step = 0; step < 2; step++) {
        int own = (blockIdx.x * N + threadIdx.x + N * step) % ALL;
        a[own] = 3 * a[own] + step; // fix: ^(?!.*atomic).*a launch for each step
        __syncthreads();
    }
}

__global__ void scan_in_steps(int *a)
{
    int k = blockIdx.x * N + threadIdx.x;
    for (int width = 1; width <= ALL; width *= 2) {
        int j = k / width * 2 * width + width + k % width;
        int base = a[j - k % width - 1];
        a[j] += base + 1; // fix: ^(?!.*atomic).*a launch for each step
        __syncthreads();
    }
}

__device__ unsigned finished;
__global__ void last_block_without_fence(int *a)
{
    __shared__ bool is_last;
    atomicAdd(&a[threadIdx.x], 1);
    __syncthreads();
    if (threadIdx.x == 0)
        is_last = atomicAdd(&finished, 1) == gridDim.x - 1;
    __syncthreads();
    if (is_last)
        a[N + threadIdx.x] = a[threadIdx.x]; // fix: __threadfence
}

__device__ int mutex;
__global__ void plain_unlock(int *a)
{
    if (threadIdx.x != 0)
        return;
    while (atomicCAS(&mutex, 0, 1) != 0) {
    }
    atomicAdd(a, 1);
    mutex = 0; // fix: write it with atomicExch
}

int main()
{
    for (auto kernel : {sum_in_macro, steps_that_do_not_commute, scan_in_steps,
                        last_block_without_fence, plain_unlock}) {
        int *a;
        cudaMalloc(&a, 2 * ALL * sizeof(int));
        cudaMemset(a, 0, 2 * ALL * sizeof(int));
        kernel<<<BLOCKS, N>>>(a);
        cudaFree(a);
    }
}
