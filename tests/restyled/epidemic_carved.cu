// examples/epidemic with its counters carved from one dynamic buffer, and a size in a variable.
#include <cstdio>
#include <curand_kernel.h>

extern __shared__ int workspace[];

__global__ void setup(curandState *rng, int *status, int agents)
{
    int id = threadIdx.x + blockIdx.x * blockDim.x;
    if (id < agents) {
        // out-of-bounds: sizeof is missing | rng_size * sizeof(curandState)
        curand_init(7, 0, 0, rng + id);
        status[id] = id % 3;
    }
}

__global__ void tally(const int *status, int agents, int *totals)
{
    int *healthy = workspace, *sick = &healthy[blockDim.x];
    int id = threadIdx.x + blockIdx.x * blockDim.x;
    healthy[threadIdx.x] = id < agents && status[id] == 0;
    // out-of-bounds: counts threads across the whole grid | threadIdx.x | not give the launch
    sick[id] = id < agents && status[id] == 1;
    __syncthreads();
    atomicAdd(&totals[0], healthy[threadIdx.x]);
    atomicAdd(&totals[1], sick[threadIdx.x]);
}

int main()
{
    int agents = 150, threads = 64, blocks = (agents + threads - 1) / threads, counts[2];
    size_t rng_size = agents;
    curandState *rng;
    int *status, *totals;
    cudaMalloc((void **)&rng, rng_size);
    cudaMalloc((void **)&status, agents * sizeof(int));
    cudaMalloc((void **)&totals, sizeof counts);
    cudaMemset(totals, 0, sizeof counts);
    setup<<<blocks, threads>>>(rng, status, agents);
    tally<<<blocks, threads, 2 * threads * sizeof(int)>>>(status, agents, totals);
    cudaMemcpy(counts, totals, sizeof counts, cudaMemcpyDeviceToHost);
    puts(counts[0] == 50 && counts[1] == 50 ? "ok" : "wrong");
}
