// Three stages of 16-byte cp.async in PTX, with the single barrier a step that a GEMM has.
#include "program.h"

const int THREADS = 64, TILE = 4 * THREADS, STAGES = 3, TILES = 5;

__device__ void fetch(int *stage, const int *values, int tile)
{
    unsigned to = __cvta_generic_to_shared(stage + 4 * threadIdx.x);
    size_t from = __cvta_generic_to_global(values) + (tile * TILE + 4 * threadIdx.x) * sizeof(int);
    if (tile < TILES)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
    asm volatile("cp.async.commit_group;" ::: "memory");
}

__global__ void sum_columns(int *sums, const int *values)
{
    __shared__ __align__(16) int stages[STAGES][TILE];
    fetch(stages[0], values, 0);
    fetch(stages[1], values, 1);
    for (int i = 0; i < TILES; i++) {
        asm volatile("cp.async.wait_group 1;" ::: "memory");
        __syncthreads();
        fetch(stages[(i + 2) % STAGES], values, i + 2);
        for (int j = threadIdx.x; j < TILE; j += THREADS)
            sums[threadIdx.x] += stages[i % STAGES][j] * (i + 1);
    }
}

int main()
{
    int *values = device_samples(TILES * TILE), *sums = device_zeros(THREADS);
    sum_columns<<<1, THREADS>>>(sums, values);
    print_device(sums, THREADS);
    return 0;
}
