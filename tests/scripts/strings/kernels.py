IMPORTED = """
extern "C" __global__ void imported(int *a)
{
    // out-of-bounds: a[6]
    a[threadIdx.x + 6] = 6;
}
"""
