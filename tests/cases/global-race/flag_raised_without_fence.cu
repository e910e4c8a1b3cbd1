// expect: global-race
// A block writes a message and raises an atomic flag, with no fence to keep the two in order.
#include "../case.h"

__global__ void hand_over(int *message, int *ready, int *received)
{
    if (blockIdx.x == 0) {
        *message = 42; // <- here
#ifdef FIXED
        __threadfence();
#endif
        atomicExch(ready, 1);
    } else {
        while (atomicAdd(ready, 0) == 0) {
        }
        __threadfence();
        *received = *message; // <- here
    }
}

int main()
{
    int *received = device_unwritten<int>(1);
    hand_over<<<2, 1>>>(device_zeros<int>(1), device_zeros<int>(1), received);
    return verdict(value_at(received) == 42);
}
