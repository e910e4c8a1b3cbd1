// expect: clean
// needs-cpu: its time limits would take minutes there
// One kernel gives up several waits in a row. Another backs off until a later kernel signals.
#include "../case.h"

#include <cuda/atomic>

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
const int ATTEMPTS = 3;
const long long PATIENCE = 100000000000;

__global__ void give_up(int *flag, int *failures)
{
    int failed = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        long long start = clock64();
        while (!Flag(*flag).load() && clock64() - start < PATIENCE)
            ;
        failed += !Flag(*flag).load();
    }
    *failures = failed;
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
    int *flag = device_zeros<int>(1), *results = device_zeros<int>(2);
    give_up<<<1, 1>>>(flag, results);
    cudaDeviceSynchronize();
    receive<<<1, 1, 0, new_stream()>>>(flag, results + 1);
    send<<<1, 1, 0, new_stream()>>>(flag);
    return verdict(to_host(results, 2) == std::vector<int>{ATTEMPTS, 7});
}
