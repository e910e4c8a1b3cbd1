// A launch for each level of a search, whose frontier's size the host fetches into pinned memory.
#include "program.h"

const int NODES = 64, DEGREE = 3, THREADS = 4;

__global__ void expand(int *next, int *next_size, const int *frontier, int size, int *levels,
                       int level, const int *edges)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    for (int edge = 0; edge < DEGREE && i < size; edge++) {
        int neighbour = edges[frontier[i] * DEGREE + edge] % NODES;
        if (atomicCAS(&levels[neighbour], 0, level) == 0)
            next[atomicAdd(next_size, 1)] = neighbour;
    }
}

int main()
{
    int *edges = device_samples(NODES * DEGREE), *levels = device_zeros(NODES);
    int *frontiers[] = {device_zeros(NODES), device_zeros(NODES)};
    int *next_size = device_zeros(1), *size = pinned_zeros(1);
    *size = 1;
    for (int level = 1; *size > 0; level++) {
        cudaMemset(next_size, 0, sizeof(int));
        expand<<<NODES / THREADS, THREADS>>>(frontiers[level % 2], next_size,
                                             frontiers[1 - level % 2], *size, levels, level, edges);
        cudaMemcpy(size, next_size, sizeof(int), cudaMemcpyDeviceToHost);
    }
    print_device(levels, NODES);
    return 0;
}
