// expect: stream-race
// The host reads a pinned result right after queueing the asynchronous copy that fills it.
#include <cstdio>

const int N = 16384;

__global__ void sum_remainders(int *total)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(total, i % 7);
}

int main()
{
    int want = 0;
    for (int i = 0; i < N; i++)
        want += i % 7;
    int *total, *pinned;
    cudaMalloc(&total, sizeof(int));
    cudaMallocHost(&pinned, sizeof(int));
    *pinned = -1;
    cudaStream_t stream;
    cudaStreamCreate(&stream);

    cudaMemsetAsync(total, 0, sizeof(int), stream);
    sum_remainders<<<N / 256, 256, 0, stream>>>(total);
    cudaMemcpyAsync(pinned, total, sizeof(int), cudaMemcpyDeviceToHost, stream); // <- here
#ifdef FIXED
    cudaStreamSynchronize(stream);
#endif
    int got = *pinned; // <- here

    cudaDeviceSynchronize();
    cudaStreamDestroy(stream);
    cudaFreeHost(pinned);
    cudaFree(total);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
