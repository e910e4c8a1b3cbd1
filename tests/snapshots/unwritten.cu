// Values that nothing wrote, used in a kernel or fetched by the host.
#include <cstdio>

__global__ void count(int *total)
{
    atomicAdd(total, 1);
}

__global__ void sum_unset(int *out, int n)
{
    int sum;
    for (int i = 0; i < n; i++)
        sum += i;
    out[threadIdx.x] = sum;
}

__global__ void clear_by_global_index(int *out)
{
    __shared__ int bins[4];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 4)
        bins[i] = 0;
    __syncthreads();
    if (threadIdx.x == 0 && bins[1] > 0)
        out[blockIdx.x] = 1;
}

__global__ void number(float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = i;
}

__global__ void keep_large(float *kept, int limit)
{
    if (threadIdx.x > limit)
        kept[threadIdx.x] = 1;
}

int main()
{
    const int n = 1000;
    static float host[n];
    int *total, *sums;
    float *numbers, *kept;
    cudaMalloc(&total, sizeof(int));
    cudaMalloc(&sums, 32 * sizeof(int));
    cudaMalloc(&numbers, sizeof host);
    cudaMalloc(&kept, 32 * sizeof(float));

    count<<<1, 32>>>(total);
    cudaMemcpy(host, total, sizeof(int), cudaMemcpyDeviceToHost);
    sum_unset<<<1, 32>>>(sums, 4);
    cudaMemcpy(host, sums, 32 * sizeof(int), cudaMemcpyDeviceToHost);
    clear_by_global_index<<<2, 32>>>(sums);
    number<<<n / 256, 256>>>(numbers, n);
    cudaMemcpy(host, numbers, sizeof host, cudaMemcpyDeviceToHost);
    keep_large<<<1, 32>>>(kept, 100);
    cudaMemcpy(host, kept, 32 * sizeof(float), cudaMemcpyDeviceToHost);
}
