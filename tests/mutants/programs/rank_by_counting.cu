// __syncthreads_count ranks the keys of a few threads, each of which shares its key in turn.
#include "program.h"

const int THREADS = 96, QUERIES = 6;

__global__ void rank_keys(int *ranks, const int *keys)
{
    __shared__ int pivot;
    int key = keys[threadIdx.x];
    for (int query = 0; query < QUERIES; query++) {
        if (threadIdx.x == query * 17)
            pivot = key;
        __syncthreads();
        int smaller = __syncthreads_count(key < pivot);
        if (threadIdx.x == 0)
            ranks[query] = smaller;
    }
}

int main()
{
    int *keys = device_samples(THREADS), *ranks = device_zeros(QUERIES);
    rank_keys<<<1, THREADS>>>(ranks, keys);
    print_device(ranks, QUERIES);
    return 0;
}
