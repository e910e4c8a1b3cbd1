// expect: clean
// The compare-and-swap loop of NVIDIA's programming guide takes its first guess from a plain read,
// which the swap then confirms or corrects. So does the toolkit's atomicAdd for bfloat16.
#include <cuda_bf16.h>

#include "../case.h"

const int N = 1024;

__device__ void atomic_max(float *address, float value)
{
    int *bits = (int *)address, seen = *bits, assumed;
    do {
        assumed = seen;
        seen = atomicCAS(bits, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
    } while (seen != assumed);
}

__global__ void find_largest(const float *values, float *largest)
{
    atomic_max(largest, values[blockIdx.x * blockDim.x + threadIdx.x]);
}

__global__ void count_threads(__nv_bfloat16 *count)
{
    atomicAdd(count, __nv_bfloat16(1));
}

int main()
{
    float *largest = device_zeros<float>(1);
    find_largest<<<N / 128, 128>>>(device_sequence<float>(N), largest);
    auto *count = device_zeros<__nv_bfloat16>(1);
    count_threads<<<2, 8>>>(count);
    return verdict(value_at(largest) == N - 1 && float(value_at(count)) == 16);
}
