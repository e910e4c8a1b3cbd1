// expect: clean
// needs-cpu: its last kernel waits for one that a GPU would still have to load
// Waits that end by their time limits, in the order of those, and one that a later kernel ends.
#include "../case.h"

#include <cuda/atomic>
#include <cuda/semaphore>

using namespace cuda::std::chrono;
using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
const int ATTEMPTS = 50;
const long long PERIOD = 10000000;

__device__ cuda::binary_semaphore<cuda::thread_scope_device> never(0), later(0);

__global__ void count_periods(int *flag, int *periods)
{
    int passed = 0;
    for (long long last = clock64(); passed < ATTEMPTS && !Flag(*flag).load();) {
        long long now = clock64();
        passed += now - last > PERIOD;
        last = now - last > PERIOD ? now : last;
    }
    *periods = passed;
}

__global__ void outlast(int *has_acquired)
{
    if (blockIdx.x == 0) {
        *has_acquired = later.try_acquire_for(seconds(600));
        return;
    }
    for (int attempt = 0; attempt < ATTEMPTS; attempt++)
        if (never.try_acquire_for(seconds(1)))
            return;
    later.release();
}

__global__ void receive(int *flag, int *message)
{
    Flag(*flag).wait(0);
    *message = Flag(*flag).load();
}

__global__ void send(int *flag)
{
    Flag(*flag).store(7);
    Flag(*flag).notify_all();
}

int main()
{
    int *flag = device_zeros<int>(1), *results = device_zeros<int>(3);
    count_periods<<<1, 1>>>(flag, results);
    outlast<<<2, 1>>>(results + 1);
    cudaDeviceSynchronize();
    receive<<<1, 1, 0, new_stream()>>>(flag, results + 2);
    send<<<1, 1, 0, new_stream()>>>(flag);
    return verdict(to_host(results, 3) == std::vector<int>{ATTEMPTS, 1, 7});
}
