// expect: clean
// Host threads use one array from their own streams, and each waits for its work before it unlocks.
#include <mutex>
#include <thread>

#include "../case.h"

const int N = 128, THREADS = 4, ROUNDS = 10;

__global__ void increment(int *values)
{
    values[threadIdx.x]++;
}

int main()
{
    int *values = device_zeros<int>(N);
    std::mutex mutex;
    auto work = [&] {
        for (int round = 0; round < ROUNDS; round++) {
            std::lock_guard<std::mutex> turn(mutex);
            increment<<<1, N, 0, cudaStreamPerThread>>>(values);
            cudaStreamSynchronize(cudaStreamPerThread);
        }
    };
    for (std::thread &thread : tabulate(THREADS, [&](int) { return std::thread(work); }))
        thread.join();
    return verdict(holds(values, N, [](int) { return THREADS * ROUNDS; }));
}
