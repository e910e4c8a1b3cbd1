// expect: global-race
// needs-cpu: the GPU engine does not check textures and surfaces
// An image is mirrored in place: a texture reads what a surface of the same array writes.
#include "../texture.h"

const int N = 64;

__global__ void mirror(cudaTextureObject_t in, cudaSurfaceObject_t out)
{
    int x = threadIdx.x;
    float value = tex2D<float>(in, N - 1 - x, 0);  // <- here
    surf2Dwrite(value, out, x * sizeof(float), 0); // <- here
}

int main()
{
    cudaArray_t image = array_sequence<float>(N, 1);
#ifdef FIXED
    cudaArray_t result = array_unwritten<float>(N, 1);
#else
    cudaArray_t result = image;
#endif
    mirror<<<1, N>>>(texture_of(resource_of(image)), surface_of(result));
    return verdict(array_to_host<float>(result, N, 1) ==
                   tabulate(N, [](int i) { return N - 1.0f - i; }));
}
