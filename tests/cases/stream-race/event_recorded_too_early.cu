// expect: stream-race
// The consumer waits for an event that was recorded before the producer's launch, not after it.
#include "../case.h"

const int N = 256;

__global__ void produce(int *buffer)
{
    buffer[threadIdx.x] = threadIdx.x; // <- here
}

__global__ void consume(const int *buffer, int *out)
{
    out[threadIdx.x] = 2 * buffer[threadIdx.x]; // <- here
}

int main()
{
    int *buffer = device_zeros<int>(N), *out = device_unwritten<int>(N);
    cudaStream_t producer = new_stream(), consumer = new_stream();
    cudaEvent_t filled;
    cudaEventCreate(&filled);
#ifdef FIXED
    produce<<<1, N, 0, producer>>>(buffer);
    cudaEventRecord(filled, producer);
#else
    cudaEventRecord(filled, producer);
    produce<<<1, N, 0, producer>>>(buffer); // <- here
#endif
    cudaStreamWaitEvent(consumer, filled);
    consume<<<1, N, 0, consumer>>>(buffer, out); // <- here
    return verdict(holds(out, N, [](int i) { return 2 * i; }));
}
