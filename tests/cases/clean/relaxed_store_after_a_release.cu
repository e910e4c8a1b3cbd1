// expect: clean
// In PTX, a thread's later stores to a flag carry what its release did.
#include "../case.h"

__global__ void hand_over(int *message, int *flag, int *received)
{
    if (blockIdx.x == 0) {
        *message = 42;
        asm volatile("st.release.gpu.s32 [%0], 1;" ::"l"(flag) : "memory");
        asm volatile("st.relaxed.gpu.s32 [%0], 2;" ::"l"(flag) : "memory");
        return;
    }
    for (int stage = 0; stage != 2;)
        asm volatile("ld.acquire.gpu.s32 %0, [%1];" : "=r"(stage) : "l"(flag) : "memory");
    *received = *message;
}

int main()
{
    int *received = device_zeros<int>(1);
    hand_over<<<2, 1>>>(device_zeros<int>(1), device_zeros<int>(1), received);
    return verdict(value_at(received) == 42);
}
