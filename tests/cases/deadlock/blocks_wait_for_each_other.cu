// expect: deadlock
// Each of two blocks waits for the other's greeting before it sends its own.
#include "../case.h"

__global__ void shake_hands(int *greeted)
{
    int me = blockIdx.x, other = 1 - me;
#ifdef FIXED
    atomicExch(&greeted[other], 1);
#endif
    while (atomicAdd(&greeted[me], 0) == 0) // <- here
        __nanosleep(100);                   // <- here
#ifndef FIXED
    atomicExch(&greeted[other], 1);
#endif
}

int main()
{
    int *greeted = device_zeros<int>(2);
    shake_hands<<<2, 1>>>(greeted);
    return verdict(holds(greeted, 2, [](int) { return 1; }));
}
