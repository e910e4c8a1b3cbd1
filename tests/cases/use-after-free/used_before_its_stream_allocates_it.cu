// expect: use-after-free
// Memory is allocated in one stream and cleared in another, which may get there first.
#include "../case.h"

const int N = 256;

__global__ void add_index(int *values)
{
    values[threadIdx.x] += threadIdx.x; // <- here
}

int main()
{
    cudaStream_t setup = new_stream(), work = new_stream();
    int *values;
    cudaMallocAsync(&values, N * sizeof(int), setup);
#ifdef FIXED
    cudaStreamSynchronize(setup);
#endif
    cudaMemsetAsync(values, 0, N * sizeof(int), work); // <- here
    add_index<<<1, N, 0, work>>>(values);
    return verdict(holds(values, N, [](int i) { return i; }));
}
