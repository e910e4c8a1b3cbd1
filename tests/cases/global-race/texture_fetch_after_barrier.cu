// expect: global-race
// says: even across a barrier
// needs-cpu: the GPU engine does not check textures and surfaces
// A barrier orders the threads, but does not refresh the texture's cache.
#include "../texture.h"

const int N = 64;

__global__ void double_and_mirror(int *values, cudaTextureObject_t texture, int *out)
{
    int x = threadIdx.x;
    values[x] = 2 * tex1Dfetch<int>(texture, x);
    __syncthreads();
#ifdef FIXED
    out[x] = values[N - 1 - x];
#else
    out[x] = tex1Dfetch<int>(texture, N - 1 - x); // <- here
#endif
}

int main()
{
    int *values = device_sequence(N), *out = device_unwritten<int>(N);
    double_and_mirror<<<1, N>>>(values, texture_of(resource_of(values, N)), out);
    return verdict(holds(out, N, [](int i) { return 2 * (N - 1 - i); }));
}
