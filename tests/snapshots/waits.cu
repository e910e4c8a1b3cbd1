// Work that is not waited for, and threads that wait in vain.
__global__ void produce(int *data)
{
    data[threadIdx.x] = threadIdx.x;
}

__global__ void consume(const int *data, int *out)
{
    out[threadIdx.x] = data[threadIdx.x];
}

__global__ void split_barrier(int *out)
{
    __shared__ int values[64];
    values[threadIdx.x] = threadIdx.x;
    if (threadIdx.x < 32) {
        __syncthreads();
        out[threadIdx.x] = values[threadIdx.x + 32];
    }
    __syncthreads();
}

__global__ void wait_for_nobody(int *flag)
{
    if (threadIdx.x == 0)
        while (atomicAdd(flag, 0) == 0) {
        }
    __syncthreads();
}

int main()
{
    int *data, *out, *pinned;
    cudaMalloc(&data, 32 * sizeof(int));
    cudaMalloc(&out, 32 * sizeof(int));
    cudaMallocHost(&pinned, 32 * sizeof(int));
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);

    produce<<<1, 32, 0, first>>>(data);
    consume<<<1, 32, 0, second>>>(data, out);
    cudaMemcpyAsync(pinned, out, 32 * sizeof(int), cudaMemcpyDeviceToHost, second);
    int early = pinned[5];
    cudaDeviceSynchronize();

    split_barrier<<<1, 64>>>(out);
    cudaMemset(out, 0, sizeof(int));
    wait_for_nobody<<<1, 64>>>(out);
    cudaDeviceSynchronize();
    return early;
}
