// expect: clean
// Setting a bit field reads the never-written bits around it, and puts them back unused.
#include "../case.h"

const int N = 128;

struct Voxel {
    unsigned solid : 1, material : 6, light : 4, spare : 21;
};

__global__ void build(Voxel *voxels)
{
    Voxel &voxel = voxels[threadIdx.x];
    voxel.solid = threadIdx.x % 2;
    voxel.material = threadIdx.x % 64;
}

__global__ void solid_materials(const Voxel *voxels, int *out)
{
    Voxel voxel = voxels[threadIdx.x], lit;
    lit.light = 2;
    if (voxel.solid)
        out[threadIdx.x] = voxel.material * lit.light;
}

int main()
{
    Voxel *voxels = device_unwritten<Voxel>(N);
    int *out = device_zeros<int>(N);
    build<<<1, N>>>(voxels);
    solid_materials<<<1, N>>>(voxels, out);
    return verdict(holds(out, N, [](int i) { return i % 2 * (i % 64) * 2; }));
}
