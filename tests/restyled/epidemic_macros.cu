// examples/epidemic with macros, a grid-stride loop and a two-dimensional shared array.
#include <cstdio>
#include <curand_kernel.h>

#define NUM_PEOPLE 192
#define TPB 32
#define GID (blockDim.x * blockIdx.x + threadIdx.x)
#define FOR_PEOPLE(p) for (int p = GID; p < NUM_PEOPLE; p += gridDim.x * blockDim.x)
#define COUNTER(kind, who) s_counts[kind][who]
#define CUDA_CALL(x) ((x) == cudaSuccess || puts("failed"))

__global__ void initRandom(curandState_t *d_states, int *d_health)
{
    FOR_PEOPLE(p)
    {
        curandState_t local;
        curand_init(p, 0, 0, &local);
        // out-of-bounds: sizeof is missing | NUM_PEOPLE * sizeof(curandState_t)
        d_states[p] = local;
        d_health[p] = p % 2;
    }
}

__global__ void countStates(const int *d_health, int *d_sums)
{
    __shared__ int s_counts[2][TPB];
    for (int kind = 0; kind < 2; kind++)
        // out-of-bounds: counts threads across the whole grid | threadIdx.x
        COUNTER(kind, GID) = 0;
    FOR_PEOPLE(p)
    {
        COUNTER(d_health[p], threadIdx.x) = COUNTER(d_health[p], threadIdx.x) + 1;
    }
    for (int kind = 0; kind < 2; kind++)
        atomicAdd(d_sums + kind, COUNTER(kind, threadIdx.x));
}

int main()
{
    curandState_t *d_states;
    int *d_health, *d_sums, sums[2];
    CUDA_CALL(cudaMalloc(&d_states, NUM_PEOPLE));
    CUDA_CALL(cudaMalloc(&d_health, NUM_PEOPLE * sizeof(int)));
    CUDA_CALL(cudaMalloc(&d_sums, sizeof sums));
    CUDA_CALL(cudaMemset(d_sums, 0, sizeof sums));
    initRandom<<<3, TPB>>>(d_states, d_health);
    countStates<<<3, TPB>>>(d_health, d_sums);
    CUDA_CALL(cudaMemcpy(sums, d_sums, sizeof sums, cudaMemcpyDeviceToHost));
    puts(sums[0] == 96 && sums[1] == 96 ? "ok" : "wrong");
}
