// expect: uninitialized-read
// needs-cpu: the GPU engine does not check textures and surfaces
// Only the first row is filled, and y = 1 lies between its centre and that of the second.
#include "../texture.h"

const int N = 32;

__global__ void sample(cudaTextureObject_t texture, float *out)
{
#ifdef FIXED
    float y = 0.5f;
#else
    float y = 1;
#endif
    out[threadIdx.x] = tex2D<float>(texture, threadIdx.x + 0.5f, y); // <- here
}

int main()
{
    float *out = device_unwritten<float>(N);
    cudaArray_t array = array_unwritten<float>(N, 2);
    size_t row = N * sizeof(float);
    cudaMemcpy2DToArray(array, 0, 0, device_sequence<float>(N), row, row, 1, cudaMemcpyDefault);
    sample<<<1, N>>>(texture_of(resource_of(array), cudaFilterModeLinear), out);
    return verdict(holds(out, N, [](int i) { return i; }));
}
