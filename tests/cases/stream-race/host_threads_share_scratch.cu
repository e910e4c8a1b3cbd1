// expect: stream-race
// Two host threads, each with a stream of its own, work through the same scratch array.
#include <thread>

#include "../case.h"

const int N = 256;

__global__ void reverse(int *values, int *scratch)
{
    scratch[threadIdx.x] = values[threadIdx.x]; // <- here
    __syncthreads();
    values[threadIdx.x] = scratch[N - 1 - threadIdx.x]; // <- here
}

void work(int *values, int *scratch)
{
    reverse<<<1, N, 0, cudaStreamPerThread>>>(values, scratch); // <- here
}

int main()
{
    int *a = device_sequence(N), *b = device_sequence(N), *scratch = device_unwritten<int>(2 * N);
    std::thread first(work, a, scratch);
#ifdef FIXED
    std::thread second(work, b, scratch + N);
#else
    std::thread second(work, b, scratch);
#endif
    first.join();
    second.join();
    cudaDeviceSynchronize();
    auto reversed = [](int i) { return N - 1 - i; };
    return verdict(holds(a, N, reversed) && holds(b, N, reversed));
}
