// expect: shared-race
// A thread stores a whole vector, and another reads a word from the middle of it.
#include "../case.h"

const int BLOCK = 64;

__global__ void mirror(const int4 *in, int *out)
{
    __shared__ int4 points[BLOCK];
    points[threadIdx.x] = in[threadIdx.x]; // <- here
#ifdef FIXED
    __syncthreads();
#endif
    out[threadIdx.x] = points[BLOCK - 1 - threadIdx.x].y; // <- here
}

int main()
{
    int4 *in = to_device(tabulate(BLOCK, [](int i) { return make_int4(0, i, 0, 0); }));
    int *out = device_unwritten<int>(BLOCK);
    mirror<<<1, BLOCK>>>(in, out);
    return verdict(holds(out, BLOCK, [](int i) { return BLOCK - 1 - i; }));
}
