// Races to replay. The first argument names the one to run.
#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>
#include <string>

__global__ void add_floats(float *total)
{
    total[1] += 0.25f;
}

__global__ void take_away(short *total)
{
    total[1] -= 1;
}

__global__ void add_unsigned(unsigned *total)
{
    total[1] += 1;
}

__global__ void add_halves(__half *total)
{
    total[1] = __float2half(__half2float(total[1]) + 0.5f);
}

__global__ void count_aloud(int *total, int *visits)
{
    total[1] += 1;
    atomicAdd(visits, 1);
    printf("block %d\n", blockIdx.x);
}

__global__ void print_neighbours()
{
    __shared__ int cells[64];
    cells[threadIdx.x] = 7;
    __syncthreads();
    cells[threadIdx.x] = threadIdx.x;
    int seen = cells[threadIdx.x ^ 32];
    if (threadIdx.x == 0)
        printf("%d\n", seen);
}

// The order of the queue differs from run to run, and rightly so.
__global__ void flag_and_queue(int *state)
{
    state[0] = 1;
    state[2 + atomicAdd(&state[1], 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void insist_on_order(int *ready)
{
    if (blockIdx.x == 0)
        ready[1] = 5;
    else
        assert(ready[1] == 5);
}

__global__ void count_with_scratch(int *total)
{
    free(malloc(4));
    total[1] += blockIdx.x;
}

__global__ void mark_pages(int *cells)
{
    cells[1024 * blockIdx.x] = 0;
    cells[1] += 1;
}

// The queue's order differs between runs with or without the race.
__global__ void queue_and_look(int *queue, int *length, int *any)
{
    queue[atomicAdd(length, 1)] = threadIdx.x;
    if (!*any)
        *any = 1 + threadIdx.x;
}

template <class T> T *starting_at(T start)
{
    T *cells;
    cudaMallocManaged(&cells, 1024 * sizeof(T));
    for (int i = 0; i < 1024; i++)
        cells[i] = start;
    return cells;
}

int main(int, char **argv)
{
    std::string race = argv[1];
    if (race == "float")
        add_floats<<<4, 64>>>(starting_at(0.5f));
    if (race == "short")
        take_away<<<4, 64>>>(starting_at<short>(0));
    if (race == "unsigned")
        add_unsigned<<<4, 64>>>(starting_at(4000000000u));
    if (race == "half")
        add_halves<<<4, 64>>>(starting_at(__float2half(1)));
    if (race == "printed")
        print_neighbours<<<1, 64>>>();
    if (race == "same value")
        flag_and_queue<<<4, 64>>>(starting_at(0));
    if (race == "queue")
        queue_and_look<<<2, 64>>>(starting_at(0), starting_at(0), starting_at(0));
    if (race == "assert")
        insist_on_order<<<2, 1>>>(starting_at(0));
    if (race == "heap")
        count_with_scratch<<<4, 1>>>(starting_at(0));
    if (race == "large" || race == "middling") {
        int pages = race == "large" ? 20000 : 15000, *cells;
        cudaMalloc(&cells, pages * 4096);
        cudaMemset(cells, 1, pages * 4096);
        mark_pages<<<pages, 1>>>(cells);
    }
    if (race == "aloud") {
        int *total = starting_at(100), *visits = starting_at(0);
        count_aloud<<<8, 1>>>(total, visits);
        cudaDeviceSynchronize();
        printf("total %d, visits %d\n", total[1], *visits);
    }
    return cudaDeviceSynchronize();
}
