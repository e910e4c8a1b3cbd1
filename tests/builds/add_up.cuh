// A sum with a race, which -DFIXED repairs. It has no includes, so that NVRTC can build it too.
__device__ inline void add(float *total, float value)
{
#ifdef FIXED
    atomicAdd(total, value);
#else
    *total += value; // <- here
#endif
}

#ifdef SEPARATE
__device__ float term(int i);
#else
__device__ inline float term(int i)
{
    return i % 4;
}
#endif

extern "C" __global__ void add_up(float *total)
{
    float value = term(blockIdx.x * blockDim.x + threadIdx.x);
    add(total, value); // <- caller
}
