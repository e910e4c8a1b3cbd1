// expect: fragile-sync
// needs-cpu: the reader's fence
// The writer fences before it raises a volatile flag, and the reader does not after seeing it.
#include "../case.h"

__global__ void hand_over(int *message, volatile int *ready, int *received)
{
    if (blockIdx.x == 0) {
        *message = 42; // <- here
        __threadfence();
        *ready = 1;
    } else {
        while (*ready == 0) {
        }
#ifdef FIXED
        __threadfence();
#endif
        *received = *message; // <- here
    }
}

int main()
{
    int *received = device_unwritten<int>(1);
    hand_over<<<2, 1>>>(device_zeros<int>(1), device_zeros<int>(1), received);
    return verdict(value_at(received) == 42);
}
