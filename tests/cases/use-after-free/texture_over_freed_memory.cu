// expect: use-after-free
// needs-cpu: the GPU engine does not check textures and surfaces
// A texture object does not keep its memory alive.
#include "../texture.h"

const int N = 64;

__global__ void copy(cudaTextureObject_t texture, int *out)
{
    out[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x); // <- here
}

int main()
{
    int *values = device_sequence(N), *out = device_unwritten<int>(N);
    cudaTextureObject_t texture = texture_of(resource_of(values, N));
#ifndef FIXED
    cudaFree(values);
#endif
    copy<<<1, N>>>(texture, out);
    return verdict(holds(out, N, [](int i) { return i; }));
}
