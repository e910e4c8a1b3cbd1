// expect: misaligned-access
// says: a surface's x counts bytes
// needs-cpu: the GPU engine does not check textures and surfaces
// A surface's x counts bytes.
#include "../texture.h"

const int N = 32;

__global__ void copy(cudaSurfaceObject_t image, int *out)
{
#ifdef FIXED
    out[threadIdx.x] = surf2Dread<int>(image, threadIdx.x * sizeof(int), 0);
#else
    out[threadIdx.x] = surf2Dread<int>(image, threadIdx.x, 0); // <- here
#endif
}

int main()
{
    int *out = device_unwritten<int>(N);
    copy<<<1, N>>>(surface_of(array_sequence<int>(N, 1)), out);
    return verdict(holds(out, N, [](int i) { return i; }));
}
