// expect: invalid-pointer
// says: integers can be filtered only if they are read as normalized floats
// needs-cpu: the GPU engine does not check textures and surfaces
// Integers cannot be filtered, and nobody looks at the error.
#include "../texture.h"

const int N = 64;

__global__ void copy(cudaTextureObject_t texture, int *out)
{
    out[threadIdx.x] = tex2D<int>(texture, threadIdx.x + 0.5f, 0.5f); // <- here
}

int main()
{
    int *out = device_unwritten<int>(N);
    cudaResourceDesc resource = resource_of(array_sequence<int>(N, 1));
#ifdef FIXED
    copy<<<1, N>>>(texture_of(resource, cudaFilterModePoint), out);
#else
    copy<<<1, N>>>(texture_of(resource, cudaFilterModeLinear), out);
#endif
    return verdict(holds(out, N, [](int i) { return i; }));
}
