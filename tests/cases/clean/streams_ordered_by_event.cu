// expect: clean
// Two non-blocking streams share a buffer, with events ordering both its use and its later reuse.
#include <cstdio>

const int N = 4096, ROUNDS = 3;

__global__ void produce(int *buffer, int round)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    buffer[i] = i + round;
}

__global__ void consume(const int *buffer, int *totals)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    totals[i] += buffer[N - 1 - i];
}

int main()
{
    int *buffer, *totals, *got;
    cudaMalloc(&buffer, N * sizeof(int));
    cudaMalloc(&totals, N * sizeof(int));
    cudaMallocHost(&got, N * sizeof(int));
    cudaStream_t producer, consumer;
    cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking);
    cudaEvent_t full, drained;
    cudaEventCreateWithFlags(&full, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&drained, cudaEventDisableTiming);

    cudaMemsetAsync(totals, 0, N * sizeof(int), consumer);
    for (int round = 0; round < ROUNDS; round++) {
        if (round > 0)
            cudaStreamWaitEvent(producer, drained, 0);
        produce<<<N / 256, 256, 0, producer>>>(buffer, round);
        cudaEventRecord(full, producer);
        cudaStreamWaitEvent(consumer, full, 0);
        consume<<<N / 256, 256, 0, consumer>>>(buffer, totals);
        cudaEventRecord(drained, consumer);
    }
    cudaMemcpyAsync(got, totals, N * sizeof(int), cudaMemcpyDeviceToHost, consumer);
    cudaStreamSynchronize(consumer);

    bool ok = true;
    for (int i = 0; i < N; i++)
        ok = ok && got[i] == ROUNDS * (N - 1 - i) + ROUNDS * (ROUNDS - 1) / 2;
    cudaEventDestroy(full);
    cudaEventDestroy(drained);
    cudaStreamDestroy(producer);
    cudaStreamDestroy(consumer);
    cudaFreeHost(got);
    cudaFree(buffer);
    cudaFree(totals);
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
