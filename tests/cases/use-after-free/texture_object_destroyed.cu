// expect: use-after-free
// says: a texture object is used after it was destroyed
// needs-cpu: the GPU engine does not check textures and surfaces
// A texture object is destroyed inside the loop that uses it.
#include "../texture.h"

const int N = 64;

__global__ void copy(cudaTextureObject_t texture, int *out)
{
    out[threadIdx.x] = tex2D<int>(texture, threadIdx.x, 0); // <- here
}

int main()
{
    int *out = device_unwritten<int>(N);
    cudaTextureObject_t texture = texture_of(resource_of(array_sequence<int>(N, 1)));
    for (int round = 0; round < 2; round++) {
        copy<<<1, N>>>(texture, out);
        cudaDeviceSynchronize();
#ifndef FIXED
        cudaDestroyTextureObject(texture);
#endif
    }
    return verdict(holds(out, N, [](int i) { return i; }));
}
