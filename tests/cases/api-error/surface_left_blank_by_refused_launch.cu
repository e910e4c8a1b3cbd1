// expect: api-error
// One block for a whole image. That the image then stays unwritten is no second mistake.
#include "../texture.h"

const int SIDE = 64;

__global__ void paint(cudaSurfaceObject_t image)
{
    int x = threadIdx.x, y = blockIdx.x + threadIdx.y;
    surf2Dwrite(y * SIDE + x, image, x * sizeof(int), y);
}

int main()
{
    cudaArray_t image = array_unwritten<int>(SIDE, SIDE);
#ifdef FIXED
    paint<<<SIDE, SIDE>>>(surface_of(image));
#else
    paint<<<1, dim3(SIDE, SIDE)>>>(surface_of(image)); // <- here
#endif
    return verdict(array_to_host<int>(image, SIDE, SIDE) ==
                   tabulate(SIDE * SIDE, [](int i) { return i; }));
}
