// expect: api-error
// says: 80000 bytes of constant memory
// needs-cpu: the driver cannot load the module
// A table of 20,000 floats is more than the 64 KiB that a module's constants may take.
#include "../case.h"

#ifdef FIXED
__device__ float table[20000] = {3};
#else
__constant__ float table[20000] = {3};
#endif

__global__ void look_up(float *out)
{
    out[threadIdx.x] = table[threadIdx.x];
}

int main()
{
    float *out = device_unwritten<float>(32);
    look_up<<<1, 32>>>(out); // <- here
    return verdict(value_at(out) == 3);
}
