// expect: global-race
// A lock made of bare atomics lets one block in at a time, but does not order what they write.
#include "../case.h"

const int BLOCKS = 24, BLOCK = 64;

struct Lock {
    int *taken;

    __device__ void acquire()
    {
        while (atomicCAS(taken, 0, 1) != 0) {
        }
#ifdef FIXED
        __threadfence();
#endif
    }

    __device__ void release()
    {
#ifdef FIXED
        __threadfence();
#endif
        atomicExch(taken, 0);
    }
};

__global__ void add_blocks(Lock lock, int *sums)
{
    if (threadIdx.x == 0)
        lock.acquire();
    __syncthreads();
    sums[threadIdx.x] += blockIdx.x; // <- here
    __syncthreads();
    if (threadIdx.x == 0)
        lock.release();
}

int main()
{
    int *sums = device_zeros<int>(BLOCK);
    add_blocks<<<BLOCKS, BLOCK>>>(Lock{device_zeros<int>(1)}, sums);
    return verdict(holds(sums, BLOCK, [](int) { return sum_below(BLOCKS); }));
}
