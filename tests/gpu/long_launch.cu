// Lasts about four seconds on any device, in twenty waves of blocks.
#include "../cases/case.h"

const int WAVES = 20, THREADS = 1024, NAPS = 400, NAP_NANOSECONDS = 500000;

__global__ void doze(int *done)
{
    for (int nap = 0; nap < NAPS; nap++)
        __nanosleep(NAP_NANOSECONDS);
    if (threadIdx.x == 0)
        atomicAdd(done, 1);
}

int main()
{
    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    int blocks =
        WAVES * device.multiProcessorCount * (device.maxThreadsPerMultiProcessor / THREADS);
    int *done = device_zeros<int>(1);
    doze<<<blocks, THREADS>>>(done);
    return verdict(value_at(done) == blocks);
}
