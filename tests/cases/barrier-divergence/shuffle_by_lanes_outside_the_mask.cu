// expect: barrier-divergence
// needs-cpu: warp masks
// The mask names the lanes that keep their value, and every lane calls the shuffle with it.
#include "../case.h"

__global__ void compact_odd(const int *values, int *kept, int *count)
{
    int lane = threadIdx.x % 32, value = values[threadIdx.x];
    bool keeps = value % 2 == 1;
    unsigned keepers = __ballot_sync(0xffffffff, keeps);
#ifdef FIXED
    if (!keeps)
        return;
#endif
    int leader = __ffs(keepers) - 1, start = 0;
    if (lane == leader)
        start = atomicAdd(count, __popc(keepers));
    start = __shfl_sync(keepers, start, leader); // <- here
    if (keeps)
        kept[start + __popc(keepers & ((1u << lane) - 1))] = value;
}

int main()
{
    int *kept = device_zeros<int>(16);
    compact_odd<<<1, 32>>>(device_sequence(32), kept, device_zeros<int>(1));
    return verdict(holds(kept, 16, [](int i) { return 2 * i + 1; }));
}
