// Overruns that look alike in the text and differ in their indices. None may get a patch: a bounds
// check would drop results, or the evidence leaves a choice.
#define GLOBAL_ID (blockIdx.x * blockDim.x + threadIdx.x)

extern __shared__ unsigned char arena[];

__device__ void put(float *row, unsigned at, float value)
{
    // out-of-bounds: counts threads across the whole grid | threadIdx.x | not give the launch
    row[at] = value;
}

__global__ void carved(int width)
{
    float *left = (float *)arena, *right = left + width;
    put(right, GLOBAL_ID, 1);
}

__global__ void carved_too_small(int width)
{
    int *keys = (int *)arena, *values = keys + width;
    int slot = GLOBAL_ID - blockIdx.x * blockDim.x;
    // out-of-bounds: at least 256 bytes | not whole grid
    values[slot] = 1;
}

__global__ void shared_by_block()
{
    __shared__ int totals[2];
    if (threadIdx.x == 0)
        // out-of-bounds: grows with blockIdx.x | global memory
        totals[blockIdx.x] = 1;
}

__global__ void one_for_each_block(float *partial)
{
    if (threadIdx.x == 0)
        // out-of-bounds: has 4 blocks | allocate 4 elements for partial | not guard the
        partial[blockIdx.x] = 1;
}

__global__ void row_for_each_block(float *rows, int width)
{
    int x = GLOBAL_ID;
    if (x < width)
        // out-of-bounds: 200 blocks along y | allocate 10000 elements for rows | not rounded
        rows[blockIdx.y * width + x] = 1;
}

__global__ void longer_input(const float *in, float *out)
{
    // out-of-bounds: indexes in the same way is longer | allocate 128 elements | not guard the
    out[GLOBAL_ID] = in[GLOBAL_ID];
}

__global__ void checked_for_more(float *out, int n)
{
    int i = GLOBAL_ID;
    if (i < n)
        // out-of-bounds: lets 120 threads through | room for only 100 | allocate 120 elements
        out[i] = 1;
}

__global__ void told_of_more(float *out, int n)
{
    // out-of-bounds: allocate 128 elements | not guard the
    out[GLOBAL_ID] = n;
}

__global__ void wrong_row_length(float *image, int width, int height)
{
    int x = GLOBAL_ID, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        // out-of-bounds: the other way round | a row has 8 elements, and not 24
        image[y * height + x] = 1;
}

__global__ void swapped_grid(float *image, int width)
{
    int x = GLOBAL_ID, y = blockIdx.y * blockDim.y + threadIdx.y;
    // out-of-bounds: axes are the wrong way round | needs 16 threads along y | not guard the
    image[y * width + x] = 1;
}

__global__ void offsets_with_end(int *offsets, const int *ends, int n)
{
    int i = GLOBAL_ID;
    if (i <= n)
        // out-of-bounds: Otherwise allocate 101 elements | use < in place | not off by one
        offsets[i] = ends[i];
}

__global__ void spare_before_barrier(float *out, int n)
{
    __shared__ float tile[64];
    int i = GLOBAL_ID;
    tile[threadIdx.x] = n;
    __syncthreads();
    // out-of-bounds: rounded up | if (i < n) | must still reach each barrier
    out[i] = tile[63 - threadIdx.x];
}

__global__ void staged_tail(const float *in, float *out, int n)
{
    __shared__ float tile[64];
    int i = GLOBAL_ID;
    // out-of-bounds: read i < n ? in[i] : 0 | 0 suits a sum | part of tile | not guard the
    tile[threadIdx.x] = in[i];
    __syncthreads();
    atomicAdd(out, tile[63 - threadIdx.x]);
}

__global__ void carved_tail(const float *in, int n)
{
    float *squares = (float *)arena;
    int i = GLOBAL_ID;
    // out-of-bounds: read (i < n ? in[i] : 0) | part of squares | not guard the
    squares[threadIdx.x] = 2 * in[i];
}

__global__ void shuffled_tail(const float *in, float *out, int n)
{
    int i = GLOBAL_ID;
    // out-of-bounds: read i < n ? in[i] : 0 | leave mine unset | not guard the
    float mine = in[i];
    atomicAdd(out, __shfl_xor_sync(~0u, mine, 1));
}

__global__ void updated_tail(const float *in, float *out, int n)
{
    int i = GLOBAL_ID;
    float top = -1;
    // out-of-bounds: guard the access with if (i < n) | not neutral
    top = fmaxf(top, in[i]);
    atomicAdd(out, __shfl_xor_sync(~0u, top, 1));
}

__global__ void sized_by_name()
{
    extern __shared__ double wide[];
    // out-of-bounds: use sizeof(double) in place of sizeof(float)
    wide[threadIdx.x + 1] = 1;
}

__global__ void sized_by_number()
{
    extern __shared__ double wide[];
    // out-of-bounds: 4 bytes for each of 32 elements | pass 32 * sizeof(double)
    wide[threadIdx.x] = 1;
}

__global__ void half_as_many()
{
    extern __shared__ double wide[];
    // out-of-bounds: more than wide has elements | not sizeof
    wide[threadIdx.x] = 1;
}

__global__ void no_count_given(float *out)
{
    // out-of-bounds: rounded up | give the kernel the size, 100 elements | not < n
    out[GLOBAL_ID] = 1;
}

__global__ void neighbours(const float *in, float *out, int n)
{
    int i = GLOBAL_ID, next = i + 1;
    if (i < n)
        // out-of-bounds: no neighbour after it
        out[i] = in[i] + in[next];
}

__global__ void shared_seeds(unsigned *seeds)
{
    // global-race: follows threadIdx.x alone | blockIdx.x * blockDim.x | not atomic
    seeds[threadIdx.x] = seeds[threadIdx.x] * 1664525 + 1;
}

__global__ void merge_bins(unsigned *bins)
{
    // global-race: not follows threadIdx
    bins[threadIdx.x] += 2;
}

template <class T> T *zeros(int count)
{
    T *made;
    cudaMalloc(&made, count * sizeof(T));
    cudaMemset(made, 0, count * sizeof(T));
    return made;
}

__global__ void clear_in_fours(float4 *cells, int n)
{
    if (GLOBAL_ID < n)
        // out-of-bounds: divide the kernel's count | not multiply
        cells[GLOBAL_ID] = float4{};
}

int main()
{
    float *cells;
    cudaMalloc(&cells, 128 * sizeof(float));
    clear_in_fours<<<2, 64>>>((float4 *)cells, 128);
    float *partial, *rows;
    cudaMalloc(&partial, 100 / 32 * sizeof(float));
    cudaMalloc(&rows, 150 * 50 * sizeof(float));
    carved<<<3, 32, 64 * sizeof(float)>>>(32);
    carved_too_small<<<3, 32, 48 * sizeof(int)>>>(32);
    shared_by_block<<<3, 32>>>();
    one_for_each_block<<<4, 32>>>(partial);
    row_for_each_block<<<dim3(2, 200), 32>>>(rows, 50);
    longer_input<<<2, 64>>>(zeros<float>(128), zeros<float>(100));
    checked_for_more<<<2, 64>>>(zeros<float>(100), 120);
    told_of_more<<<2, 64>>>(zeros<float>(100), 120);
    wrong_row_length<<<dim3(1, 3), dim3(8, 8)>>>(zeros<float>(8 * 24), 8, 24);
    swapped_grid<<<dim3(2, 4), dim3(8, 8)>>>(zeros<float>(32 * 16), 32);
    offsets_with_end<<<2, 64>>>(zeros<int>(100), zeros<int>(101), 100);
    spare_before_barrier<<<2, 64>>>(zeros<float>(100), 100);
    staged_tail<<<2, 64>>>(zeros<float>(100), zeros<float>(2), 100);
    carved_tail<<<2, 64, 64 * sizeof(float)>>>(zeros<float>(100), 100);
    shuffled_tail<<<2, 64>>>(zeros<float>(100), zeros<float>(2), 100);
    updated_tail<<<2, 64>>>(zeros<float>(100), zeros<float>(2), 100);
    size_t with_halo = (32 + 2) * sizeof(float);
    sized_by_name<<<1, 32, with_halo>>>();
    sized_by_number<<<1, 32, 32 * 4>>>();
    half_as_many<<<1, 32, 16 * sizeof(double)>>>();
    no_count_given<<<2, 64>>>(zeros<float>(100));
    neighbours<<<2, 64>>>(zeros<float>(100), zeros<float>(100), 100);
    shared_seeds<<<4, 32>>>(zeros<unsigned>(128));
    merge_bins<<<4, 32>>>(zeros<unsigned>(32));
}
