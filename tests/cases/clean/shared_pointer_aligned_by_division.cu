// expect: clean
// The address goes through a division, and then only an argument is added to it.
#include "../case.h"

#include <cstdint>

const int COUNT = 64;

__global__ void reverse(int *out, size_t alignment, size_t offset)
{
    extern __shared__ char arena[];
    uintptr_t start = (reinterpret_cast<uintptr_t>(arena) + alignment) / alignment * alignment;
    int *values = reinterpret_cast<int *>(start + offset);
    values[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = values[COUNT - 1 - threadIdx.x];
}

int main()
{
    int *out = device_unwritten<int>(COUNT);
    reverse<<<1, COUNT, 32 + COUNT * sizeof(int)>>>(out, 16, 16);
    return verdict(holds(out, COUNT, [](int i) { return COUNT - 1 - i; }));
}
