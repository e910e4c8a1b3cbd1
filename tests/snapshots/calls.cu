// Calls that CUDA refuses, a wrong format, and a failed assertion.
#include <cassert>
#include <cstdio>

__global__ void number(int *out)
{
    out[threadIdx.x] = threadIdx.x;
}

__global__ void show(float value)
{
    printf("%d\n", value);
}

__global__ void check(int limit)
{
    assert(threadIdx.x < limit);
}

int main()
{
    int host[32] = {}, *numbers, *pinned, n = 32;
    cudaMalloc(&numbers, sizeof host);
    cudaMallocHost(&pinned, sizeof host);

    number<<<1, 2000>>>(numbers);
    number<<<n / 256, 256>>>(numbers);
    number<<<dim3(1, 70000), 32>>>(numbers);
    number<<<1, 32, 64 << 10>>>(numbers);
    cudaMemcpy(host, numbers, sizeof host, cudaMemcpyHostToDevice);
    cudaMemset(host, 0, sizeof host);
    cudaFree(numbers + 1);
    cudaFree(pinned);
    show<<<1, 1>>>(1.5f);
    check<<<1, 32>>>(31);
    cudaDeviceSynchronize();
}
