// expect: kernel-abort
// grid.sync() needs a cooperative launch, and the kernel is started with <<<...>>>.
#include <cooperative_groups.h>

#include "../case.h"

const int BLOCKS = 4, BLOCK = 64, N = BLOCKS * BLOCK;

__global__ void reverse(int *values)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int value = values[N - 1 - i];
    cooperative_groups::this_grid().sync(); // <- here
    values[i] = value;
}

int main()
{
    int *values = device_sequence(N);
#ifdef FIXED
    void *arguments[] = {&values};
    cudaLaunchCooperativeKernel(reverse, BLOCKS, BLOCK, arguments);
#else
    reverse<<<BLOCKS, BLOCK>>>(values);
#endif
    return verdict(holds(values, N, [](int i) { return N - 1 - i; }));
}
