// expect: type-mismatch
// A format asks for three numbers and is given two.
#include "../case.h"

__global__ void show()
{
#ifdef FIXED
    printf("thread %2u of block %u: %5.1f%%\n", threadIdx.x, blockIdx.x, 50.0f * threadIdx.x);
#else
    printf("thread %2u of block %u: %5.1f%%\n", threadIdx.x, blockIdx.x); // <- here
#endif
}

int main()
{
    show<<<1, 2>>>();
    return verdict(true);
}
