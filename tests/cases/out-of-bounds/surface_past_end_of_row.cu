// expect: out-of-bounds
// says: a surface is written at x = 120, but its rows have only 120 bytes
// needs-cpu: the GPU engine does not check textures and surfaces
// The block is wider than the image. In memory, the spare threads would land in the next row.
#include "../texture.h"

const int WIDTH = 30, HEIGHT = 4;

__global__ void paint(cudaSurfaceObject_t image)
{
    int x = threadIdx.x, y = threadIdx.y;
#ifdef FIXED
    surf2Dwrite(y * WIDTH + x, image, x * sizeof(int), y, cudaBoundaryModeZero);
#else
    surf2Dwrite(y * WIDTH + x, image, x * sizeof(int), y); // <- here
#endif
}

int main()
{
    cudaArray_t image = array_unwritten<int>(WIDTH, HEIGHT);
    paint<<<1, dim3(32, HEIGHT)>>>(surface_of(image));
    return verdict(array_to_host<int>(image, WIDTH, HEIGHT) ==
                   tabulate(WIDTH * HEIGHT, [](int i) { return i; }));
}
