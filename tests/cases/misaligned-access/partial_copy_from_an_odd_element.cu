// expect: misaligned-access
// nvcc: -arch=compute_80
// A copy of 16 bytes needs them aligned, even if it takes only some of them.
#include "../case.h"

#ifdef FIXED
const int FIRST = 4;
#else
const int FIRST = 1;
#endif

__global__ void take_three(const int *from, int *out, int size)
{
    __shared__ alignas(16) int tile[4];
    unsigned to = __cvta_generic_to_shared(tile);
    asm("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(size)); // <- here
    asm volatile("cp.async.wait_all;" ::: "memory");
    *out = tile[2] + tile[3];
}

int main()
{
    int *out = device_zeros<int>(1);
    take_three<<<1, 1>>>(device_sequence(16) + FIRST, out, 3 * sizeof(int));
    return verdict(value_at(out) == FIRST + 2);
}
