// expect: stream-race
// The host function that uses a result is queued in another stream than the copy that brings it.
#include "../case.h"

const int N = 128;

struct Job {
    int *pinned, seen;
};

__global__ void add_indices(int *total)
{
    atomicAdd(total, threadIdx.x);
}

void collect(void *data)
{
    Job *job = (Job *)data;
    job->seen = *job->pinned; // <- here
}

int main()
{
    int *total = device_zeros<int>(1);
    Job job = {};
    cudaMallocHost(&job.pinned, sizeof(int));
    cudaStream_t work = new_stream();
    add_indices<<<1, N, 0, work>>>(total);
    cudaMemcpyAsync(job.pinned, total, sizeof(int), cudaMemcpyDeviceToHost, work); // <- here
#ifdef FIXED
    cudaLaunchHostFunc(work, collect, &job);
#else
    cudaLaunchHostFunc(new_stream(), collect, &job);
#endif
    cudaDeviceSynchronize();
    return verdict(job.seen == sum_below(N));
}
