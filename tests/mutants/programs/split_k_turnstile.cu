// Blocks fold their slices into one tile in turn, through ld.acquire and st.release in PTX.
#include "program.h"

const int SLICES = 4, THREADS = 64;

__device__ int load_acquire(const int *flag)
{
    int value;
    asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
    return value;
}

__global__ void fold(int *tile, int *turn, int *slices)
{
    int slice = blockIdx.x, t = threadIdx.x;
    if (t == 0) {
        while (load_acquire(turn) != slice) {
        }
    }
    __syncthreads();
    tile[t] = 3 * tile[t] + slices[slice * THREADS + t];
    __syncthreads();
    if (t == 0)
        asm volatile("st.release.gpu.b32 [%0], %1;" ::"l"(turn), "r"(slice + 1) : "memory");
}

int main()
{
    int *slices = device_samples(SLICES * THREADS), *tile = device_zeros(THREADS);
    launch_cooperative(fold, SLICES, THREADS, tile, device_zeros(1), slices);
    print_device(tile, THREADS);
    return 0;
}
