// expect: out-of-bounds
// A tile is filled with one more element than it was declared with, next to another shared array.
#include "../case.h"

const int BLOCK = 64;

__global__ void differences(const int *in, int *out)
{
#ifdef FIXED
    __shared__ int tile[BLOCK + 1], steps[BLOCK];
#else
    __shared__ int tile[BLOCK], steps[BLOCK];
#endif
    int t = threadIdx.x;
    tile[t + 1] = in[t + 1]; // <- here
    if (t == 0)
        tile[0] = in[0];
    __syncthreads();
    steps[t] = tile[t + 1] - tile[t]; // <- here
    out[t] = steps[t];
}

int main()
{
    int *out = device_unwritten<int>(BLOCK);
    differences<<<1, BLOCK>>>(device_sequence(BLOCK + 1), out);
    return verdict(holds(out, BLOCK, [](int) { return 1; }));
}
