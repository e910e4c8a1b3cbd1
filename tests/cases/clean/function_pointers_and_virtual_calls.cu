// expect: clean
// An object made in one kernel is called in another, and a function's address goes by the host.
#include <new>

#include "../case.h"

struct Shape {
    __device__ virtual int area(int scale) const = 0;
};

struct Square : Shape {
    __device__ int area(int scale) const override
    {
        return scale * scale;
    }
};

struct Strip : Shape {
    __device__ int area(int scale) const override
    {
        return scale;
    }
};

using Adjust = float (*)(float, float, float);

__device__ float add_all(float a, float b, float c)
{
    return a + b + c;
}

__device__ Adjust chosen = add_all;

__global__ void make(Shape **shapes, long *room)
{
    shapes[0] = new (room) Square;
    shapes[1] = new (room + 1) Strip;
}

__global__ void measure(Shape **shapes, Adjust adjust, int *areas)
{
    int i = threadIdx.x;
    areas[i] = adjust(shapes[i % 2]->area(i), 1, 2);
}

int main()
{
    Adjust adjust;
    cudaMemcpyFromSymbol(&adjust, chosen, sizeof adjust);
    Shape **shapes = device_unwritten<Shape *>(2);
    int *areas = device_unwritten<int>(64);
    make<<<1, 1>>>(shapes, device_unwritten<long>(2));
    measure<<<1, 64>>>(shapes, adjust, areas);
    return verdict(holds(areas, 64, [](int i) { return (i % 2 ? i : i * i) + 3; }));
}
