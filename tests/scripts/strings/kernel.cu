extern "C" __global__ void from_file(int *a)
{
    // out-of-bounds: a[7]
    a[threadIdx.x + 7] = 7;
}
