// expect: deadlock
// A kernel polls for a flag from a kernel that is queued behind it.
#include "../case.h"

__global__ void wait_for(volatile int *ready, int *done)
{
    while (*ready == 0) { // <- here
    }
    *done = 1;
}

__global__ void announce(volatile int *ready)
{
    *ready = 1;
}

int main()
{
    int *ready = device_zeros<int>(1), *done = device_zeros<int>(1);
#ifdef FIXED
    announce<<<1, 1>>>(ready);
    wait_for<<<1, 1>>>(ready, done);
#else
    wait_for<<<1, 1>>>(ready, done); // <- here
    announce<<<1, 1>>>(ready);
#endif
    return verdict(value_at(done) == 1);
}
