// One race in each kernel, each with a different repair.
__global__ void add_up(const float *values, float *total)
{
    __shared__ float tile[64];
    tile[threadIdx.x] = values[blockIdx.x * 64 + threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0)
        for (int i = 0; i < 64; i++)
            total[0] += tile[i];
}

__global__ void largest(const float *values, int *best)
{
    int mine = values[threadIdx.x] + threadIdx.x;
    if (mine > *best)
        *best = mine;
}

__global__ void shift_in_steps(float *values, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = 0; step < 2; step++) {
        float next = values[(i + 1) % n];
        __syncthreads();
        values[i] = next + 1;
        __syncthreads();
    }
}

#define SIDE 8

__global__ void transpose(const float *in, float *out)
{
    __shared__ float tile[SIDE][SIDE + 1];
    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * SIDE + threadIdx.x];
    out[threadIdx.y * SIDE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void sum_tiles(const float *in, float *out)
{
    __shared__ float tile[64];
    float sum = 0;
    for (int start = 0; start < 128; start += 64) {
        tile[threadIdx.x] = in[start + threadIdx.x];
        __syncthreads();
        sum += tile[63 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

__global__ void smooth(const float *now, float *next, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float right = now[(i + 1) % n];
    next[i] = right + i;
}

__global__ void count_in_block_scope(int *count)
{
    atomicAdd_block(count, 1);
}

__global__ void clear_and_count(int *count)
{
    if (blockIdx.x + threadIdx.x == 0)
        *count = 0;
    __syncthreads();
    atomicAdd(count, 1);
}

__device__ void put(float *row, int column, float value)
{
    row[column] = value;
}

__global__ void number_blocks(float *out)
{
    put(out, threadIdx.x, blockIdx.x);
}

__device__ int ready;

__global__ void hand_over(float *message, float *out)
{
    if (blockIdx.x == 0) {
        message[0] = 42;
        atomicExch(&ready, 1);
    } else {
        while (atomicAdd(&ready, 0) == 0) {
        }
        out[0] = message[0];
    }
}

__global__ void raise_flag(int *found)
{
    if (threadIdx.x % 2)
        *found = 1;
}

int main()
{
    const int n = 128;
    float *a, *b;
    int *counter;
    cudaMalloc(&a, n * sizeof(float));
    cudaMalloc(&b, n * sizeof(float));
    cudaMalloc(&counter, sizeof(int));
    cudaMemset(a, 0, n * sizeof(float));
    cudaMemset(b, 0, n * sizeof(float));
    cudaMemset(counter, 0, sizeof(int));

    add_up<<<2, 64>>>(a, b);
    largest<<<1, 64>>>(a, counter);
    shift_in_steps<<<2, 64>>>(a, n);
    transpose<<<1, dim3(SIDE, SIDE)>>>(a, b);
    sum_tiles<<<1, 64>>>(a, b);
    smooth<<<2, 64>>>(a, a, n);
    count_in_block_scope<<<2, 32>>>(counter);
    clear_and_count<<<2, 32>>>(counter);
    number_blocks<<<2, 32>>>(b);
    hand_over<<<2, 1>>>(a, b);
    raise_flag<<<1, 32>>>(counter);
    cudaDeviceSynchronize();
}
