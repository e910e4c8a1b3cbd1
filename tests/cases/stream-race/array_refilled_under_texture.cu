// expect: stream-race
// needs-cpu: the GPU engine does not check textures and surfaces
// The next frame is copied into an array while another stream still samples it.
#include "../texture.h"

const int N = 64;

__global__ void copy(cudaTextureObject_t texture, int *out)
{
    out[threadIdx.x] = tex2D<int>(texture, threadIdx.x, 0); // <- here
}

int main()
{
    int *out = device_unwritten<int>(N), *frame = device_zeros<int>(N);
    cudaArray_t array = array_sequence<int>(N, 1);
    cudaStream_t working, loading;
    cudaStreamCreate(&working);
    cudaStreamCreate(&loading);
    copy<<<1, N, 0, working>>>(texture_of(resource_of(array)), out);
#ifdef FIXED
    cudaStreamSynchronize(working);
#endif
    size_t row = N * sizeof(int);
    cudaMemcpy2DToArrayAsync(array, 0, 0, frame, row, row, 1, cudaMemcpyDefault, loading);
    cudaDeviceSynchronize();
    return verdict(holds(out, N, [](int i) { return i; }));
}
