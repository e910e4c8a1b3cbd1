// expect: redundant-threads
// A host loop was moved into a kernel as it stood, so every thread does all of it.
#include "../case.h"

const int N = 512;

__global__ void triple(const int *in, int *out) // <- here
{
#ifdef FIXED
    int first = blockIdx.x * blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x;
#else
    int first = 0, step = 1;
#endif
    for (int i = first; i < N; i += step)
        out[i] = 3 * in[i]; // <- here
}

int main()
{
    int *out = device_unwritten<int>(N);
    triple<<<4, 128>>>(device_sequence(N), out);
    return verdict(holds(out, N, [](int i) { return 3 * i; }));
}
