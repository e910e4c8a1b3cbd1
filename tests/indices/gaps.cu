// Data that nothing wrote. None may get a patch: zeros would hide a missing result or input.
#define GLOBAL_ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void above(const float *in, float *out, float threshold)
{
    int i = GLOBAL_ID;
    // uninitialized-copy: 0 to 63 | 99.5 (the argument threshold) | kept every thread away
    if (in[i] > threshold)
        out[i] = in[i];
}

__global__ void no_rounds(float *out, int rounds, bool is_enabled)
{
    // uninitialized-copy: 0 (the argument is_enabled) | not the argument rounds
    if (rounds > 0 && is_enabled)
        out[GLOBAL_ID] = 1;
}

__global__ void swapped_grid(float *image, int width, int height)
{
    int x = GLOBAL_ID, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        image[y * width + x] = 1;
}

__global__ void fill(float *out, int n)
{
    int i = GLOBAL_ID;
    if (i < n)
        out[i] = 1;
}

__global__ void evens(float *out)
{
    if (GLOBAL_ID / 8 % 2 == 0)
        out[GLOBAL_ID] = 1;
}

__global__ void axpy(const float *x, float *y)
{
    // uninitialized-read: if it is an input, copy its values
    y[GLOBAL_ID] += 2 * x[GLOBAL_ID];
}

__global__ void smallest(int *least)
{
    // uninitialized-read: the value that the update should start from | not cudaMemset
    atomicMin(least, threadIdx.x);
}

__global__ void count(int *bins)
{
    // uninitialized-read: fill all of it first
    atomicAdd(&bins[threadIdx.x % 8], 1);
}

__global__ void twice(const float *in, float *out)
{
    // uninitialized-read: give it its data | not cudaMemset
    out[GLOBAL_ID] = 2 * in[GLOBAL_ID];
}

__device__ void reset(int *cells, int me, int count)
{
    if (me < count)
        cells[me] = 0;
}

__global__ void carved_bins(int *total)
{
    extern __shared__ int pool[];
    int *bins = pool + 4;
    reset(bins, GLOBAL_ID, 4);
    __syncthreads();
    // uninitialized-read: only the first block's is set | threadIdx.x
    atomicAdd(&bins[threadIdx.x % 4], 1);
    __syncthreads();
    if (threadIdx.x < 4)
        total[4 * blockIdx.x + threadIdx.x] = bins[threadIdx.x];
}

int main()
{
    static float host[1024];
    for (int i = 0; i < 64; i++)
        host[i] = i;
    float *in, *a, *b, *c, *d, *e, *f, *y, *blank;
    int *least, *bins, *total;
    cudaMalloc(&in, 256);
    cudaMemcpy(in, host, 256, cudaMemcpyHostToDevice);

    cudaMalloc(&a, 256);
    above<<<2, 32>>>(in, a, 99.5f);
    cudaMemcpy(host, a, 256, cudaMemcpyDeviceToHost);
    cudaMalloc(&b, 256);
    no_rounds<<<2, 32>>>(b, 3, false);
    cudaMemcpy(host, b, 256, cudaMemcpyDeviceToHost);
    cudaMalloc(&c, 30 * 14 * sizeof(float));
    swapped_grid<<<dim3(2, 4), dim3(8, 8)>>>(c, 30, 14);
    // uninitialized-copy: axes are the wrong way round | 30 threads along x
    cudaMemcpy(host, c, 30 * 14 * sizeof(float), cudaMemcpyDeviceToHost);
    cudaMalloc(&d, 256);
    fill<<<2, 32>>>(d, 40);
    // uninitialized-copy: stops the kernel after 40 elements | not cudaMemset
    cudaMemcpy(host, d, 256, cudaMemcpyDeviceToHost);
    cudaMalloc(&e, 4000);
    fill<<<2, 32>>>(e, 1000);
    // uninitialized-copy: covered 64 of 1000 | launch 32 blocks | not round
    cudaMemcpy(host, e, 4000, cudaMemcpyDeviceToHost);
    cudaMalloc(&f, 256);
    evens<<<2, 32>>>(f);
    // uninitialized-copy: write every element | not cudaMemset | not clear
    cudaMemcpy(host, f, 256, cudaMemcpyDeviceToHost);

    cudaMalloc(&y, 256);
    axpy<<<2, 32>>>(in, y);
    cudaMemcpy(host, y, 256, cudaMemcpyDeviceToHost);
    cudaMalloc(&least, 4);
    smallest<<<1, 32>>>(least);
    cudaMemcpy(host, least, 4, cudaMemcpyDeviceToHost);
    cudaMalloc(&bins, 32);
    cudaMemset(bins, 0, 8);
    count<<<1, 32>>>(bins);
    cudaMemcpy(host, bins, 32, cudaMemcpyDeviceToHost);
    cudaMalloc(&blank, 256);
    twice<<<2, 32>>>(blank, in);
    cudaMemcpy(host, in, 256, cudaMemcpyDeviceToHost);
    cudaMalloc(&total, 32);
    carved_bins<<<2, 32, 32>>>(total);
    cudaMemcpy(host, total, 32, cudaMemcpyDeviceToHost);
}
