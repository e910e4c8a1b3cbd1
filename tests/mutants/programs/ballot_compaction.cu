// Keeps the odd values in place and in order, with a ballot in each warp and counts in a table.
#include "program.h"

const int WARPS = 3, THREADS = WARPS * 32;

__global__ void keep_odd(int *values)
{
    __shared__ int counts[WARPS];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, value = values[threadIdx.x];
    unsigned keepers = __ballot_sync(~0u, value % 2);
    if (lane == 0)
        counts[warp] = __popc(keepers);
    __syncthreads();
    int place = __popc(keepers & ((1u << lane) - 1));
    for (int earlier = 0; earlier < warp; earlier++)
        place += counts[earlier];
    if (value % 2)
        values[place] = value;
}

int main()
{
    int *values = device_samples(THREADS);
    keep_odd<<<1, THREADS>>>(values);
    print_device(values, THREADS);
    return 0;
}
