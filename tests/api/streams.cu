// expect: clean
// Streams, events and host functions, and work that has to wait for the host.
#include "expect.h"

#include <atomic>
#include <thread>
#include <unistd.h>

__global__ void await(volatile int *flag, int *result)
{
    while (!*flag) {
    }
    *result = *flag;
}

// Two of these take turns, many times over.
__global__ void rally(int *ball, int side, int strokes)
{
    for (int stroke = side; stroke < strokes; stroke += 2)
        while (atomicCAS(ball, stroke, stroke + 1) != stroke) {
        }
}

cudaStream_t first, second;
int *device, *pinned;

void queries()
{
    unsigned flags;
    int least, greatest, priority;
    unsigned long long one, other;
    cudaStreamCaptureStatus capture;
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, greatest - 100));
    OK(cudaStreamGetPriority(second, &priority));
    EQUAL(priority, greatest);
    OK(cudaStreamGetFlags(first, &flags));
    EQUAL(flags, cudaStreamNonBlocking);
    OK(cudaStreamGetId(first, &one));
    OK(cudaStreamGetId(second, &other));
    TRUE(one != other);
    OK(cudaStreamIsCapturing(first, &capture));
    EQUAL(capture, cudaStreamCaptureStatusNone);
    FAILS(cudaErrorInvalidValue, cudaStreamCreateWithFlags(&first, 4));
}

void timing()
{
    float milliseconds;
    cudaEvent_t start, end, untimed;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    OK(cudaEventQuery(start));
    OK(cudaStreamWaitEvent(first, start));
    FAILS(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, end));

    OK(cudaEventRecord(start, first));
    OK(cudaLaunchHostFunc(
        first, [](void *) { usleep(50000); }, nullptr));
    OK(cudaEventRecord(end, first));
    OK(cudaEventRecord(untimed, first));
    OK(cudaEventSynchronize(untimed));
    OK(cudaEventElapsedTime(&milliseconds, start, end));
    TRUE(milliseconds > 40);
    FAILS(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, untimed));
    OK(cudaEventDestroy(start));
}

void host_function_holds_its_stream()
{
    static std::atomic<bool> open;
    auto gate = [](void *) {
        while (!open)
            usleep(100);
        pinned[0] = 11;
    };
    auto check = [](cudaStream_t stream, cudaError_t status, void *) {
        TRUE(stream == second && status == cudaSuccess && pinned[1] == 11);
    };
    cudaEvent_t copied;
    OK(cudaEventCreate(&copied));
    OK(cudaLaunchHostFunc(first, gate, nullptr));
    OK(cudaMemcpyAsync(device, pinned, sizeof(int), cudaMemcpyHostToDevice, first));
    OK(cudaEventRecord(copied, first));
    OK(cudaStreamWaitEvent(second, copied));
    OK(cudaMemcpyAsync(pinned + 1, device, sizeof(int), cudaMemcpyDeviceToHost, second));
    OK(cudaStreamAddCallback(second, check, nullptr, 0));
    EQUAL(cudaStreamQuery(second), cudaErrorNotReady);
    EQUAL(cudaEventQuery(copied), cudaErrorNotReady);
    OK(cudaGetLastError());
    open = true;
    OK(cudaStreamSynchronize(second));
    EQUAL(pinned[1], 11);
}

void kernel_waits_for_another_host_thread()
{
    pinned[0] = 0;
    await<<<1, 1, 0, first>>>(pinned, device);
    std::thread late([] {
        usleep(300000);
        *(volatile int *)pinned = 12;
    });
    OK(cudaStreamSynchronize(first));
    late.join();
    EQUAL(fetch(device), 12);
}

void kernels_wait_for_each_other()
{
    OK(cudaMemset(device, 0, sizeof(int)));
    OK(cudaDeviceSynchronize());
    rally<<<1, 1, 0, first>>>(device, 0, 2000);
    rally<<<1, 1, 0, second>>>(device, 1, 2000);
    OK(cudaDeviceSynchronize());
    EQUAL(fetch(device), 2000);
}

int main()
{
    OK(cudaMalloc(&device, sizeof(int)));
    OK(cudaMallocHost(&pinned, 2 * sizeof(int)));
    queries();
    timing();
    host_function_holds_its_stream();
    kernel_waits_for_another_host_thread();
    kernels_wait_for_each_other();
    OK(cudaStreamDestroy(first));
    OK(cudaStreamDestroy(second));
    return verdict();
}
