// expect: barrier-divergence
// needs-cpu: warp masks
// Eight lanes shuffle with the full mask, while the other lanes wait at a __syncthreads.
#include "../case.h"

const int WARPS = 8;

__global__ void share_total(const int *partial, int *out)
{
    __shared__ int total;
#ifdef FIXED
    unsigned mask = (1u << WARPS) - 1;
#else
    unsigned mask = 0xffffffff;
#endif
    if (threadIdx.x < WARPS) {
        int sum = partial[threadIdx.x];
        for (int half = WARPS / 2; half > 0; half /= 2)
            sum += __shfl_xor_sync(mask, sum, half); // <- here
        if (threadIdx.x == 0)
            total = sum;
    }
    __syncthreads(); // <- here
    out[threadIdx.x] = total;
}

int main()
{
    int *out = device_unwritten<int>(32 * WARPS);
    share_total<<<1, 32 * WARPS>>>(device_sequence(WARPS), out);
    return verdict(holds(out, 32 * WARPS, [](int) { return sum_below(WARPS); }));
}
