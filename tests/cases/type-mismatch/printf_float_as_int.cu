// expect: type-mismatch
// A float is printed with %d.
#include "../case.h"

__global__ void show(const float *values)
{
#ifdef FIXED
    printf("%f\n", values[threadIdx.x]);
#else
    printf("%d\n", values[threadIdx.x]); // <- here
#endif
}

int main()
{
    show<<<1, 2>>>(device_sequence<float>(2));
    return verdict(true);
}
