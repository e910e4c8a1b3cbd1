// expect: type-mismatch
// A size_t is printed with %d, which also shifts the argument that follows it.
#include "../case.h"

__global__ void show(size_t pitch)
{
#ifdef FIXED
    printf("pitch %llu, thread %d\n", (unsigned long long)pitch, threadIdx.x);
#else
    printf("pitch %d, thread %d\n", pitch, threadIdx.x); // <- here
#endif
}

int main()
{
    show<<<1, 2>>>(512);
    return verdict(true);
}
