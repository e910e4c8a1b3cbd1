// expect: stream-race
// The host fills its pinned buffer with the next batch while the last may still be on its way.
#include "../case.h"

const int N = 1024, BATCHES = 4;

__global__ void accumulate(const int *batch, int *sums)
{
    sums[threadIdx.x] += batch[threadIdx.x];
}

int main()
{
    int *batch = device_unwritten<int>(N), *sums = device_zeros<int>(N), *staging;
    cudaMallocHost(&staging, N * sizeof(int));
    cudaStream_t stream = new_stream();
    cudaEvent_t sent;
    cudaEventCreate(&sent);
    for (int number = 0; number < BATCHES; number++) {
        for (int i = 0; i < N; i++)
            staging[i] = number;                                                          // <- here
        cudaMemcpyAsync(batch, staging, N * sizeof(int), cudaMemcpyHostToDevice, stream); // <- here
        cudaEventRecord(sent, stream);
        accumulate<<<1, N, 0, stream>>>(batch, sums);
#ifdef FIXED
        while (cudaEventQuery(sent) == cudaErrorNotReady) {
        }
#endif
    }
    return verdict(holds(sums, N, [](int) { return sum_below(BATCHES); }));
}
