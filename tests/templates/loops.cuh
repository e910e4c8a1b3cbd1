// A stand-in for a template library. Like the real ones, it has benign races of its own.
#pragma once

namespace loops
{

inline int *scratch_flag()
{
    static int *flag;
    if (!flag)
        cudaMalloc(&flag, sizeof *flag);
    return flag;
}

struct Array {
    int *data;

    explicit Array(int length)
    {
        cudaMalloc(&data, length * sizeof *data);
        cudaMemset(data, 0, length * sizeof *data);
    }
};

// Deeper than a finding keeps of a stack.
template <int Depth, class Body> __device__ void nested(Body body, int i)
{
    if constexpr (Depth > 0)
        nested<Depth - 1>(body, i);
    else
        body(i);
}

template <int Depth> __device__ void store(int *to, int value)
{
    if constexpr (Depth > 0)
        store<Depth - 1>(to, value);
    else
        *to = value;
}

template <class Body> __global__ void each_kernel(Body body, int *flag)
{
    extern __shared__ int last[];
    nested<20>(body, threadIdx.x);
    *last = threadIdx.x;
    *flag = *(volatile int *)last + threadIdx.x;
}

template <class Body> void for_each(int count, Body body)
{
    each_kernel<<<1, count, sizeof(int)>>>(body, scratch_flag());
    cudaDeviceSynchronize();
}

template <class Join> __global__ void reduce_kernel(Join join)
{
    extern __shared__ int last[];
    last[threadIdx.x] = 0;
    join(last[threadIdx.x], last[threadIdx.x ^ 1]);
}

template <class Join> void reduce(Join join)
{
    reduce_kernel<<<1, 64, 64 * sizeof(int)>>>(join);
}

template <class Body> void on_stream(Body body, Array flag)
{
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    each_kernel<<<1, 1, sizeof(int), stream>>>(body, flag.data);
}

static __global__ void scatter_kernel(int *to, const int *indices)
{
    to[indices[threadIdx.x]] = threadIdx.x;
}

inline void scatter(Array to, Array indices, int count)
{
    scatter_kernel<<<1, count>>>(to.data, indices.data);
    cudaDeviceSynchronize();
}

inline __device__ int any_thread()
{
    __shared__ volatile int chosen;
    chosen = threadIdx.x;
    return chosen;
}

inline __device__ int fetch(const int *from)
{
    return *from;
}

} // namespace loops
