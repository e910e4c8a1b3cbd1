// expect: shared-race
// nvcc: -arch=compute_80
// needs-cpu: copies in flight
// says: asynchronous copy
// Only the barrier that a copy was given waits for it. Another does not, and nor does block.sync().
#include "../case.h"

#include <cooperative_groups.h>
#include <cuda/barrier>

#pragma nv_diag_suppress static_var_with_dynamic_init
const int TILE = 64;

__global__ void add_tiles(const int *in, int *out)
{
    __shared__ alignas(16) int tiles[2][TILE];
    __shared__ cuda::barrier<cuda::thread_scope_block> ready[2];
    auto block = cooperative_groups::this_thread_block();
    if (threadIdx.x < 2)
        init(&ready[threadIdx.x], TILE);
    block.sync();
    for (int i = 0; i < 2; i++)
        cuda::memcpy_async(block, tiles[i], in + i * TILE, sizeof tiles[i], ready[i]); // <- here
#ifdef FIXED
    ready[1].arrive_and_wait();
#endif
    ready[0].arrive_and_wait();
    block.sync();
    out[threadIdx.x] = tiles[0][threadIdx.x] + tiles[1][threadIdx.x]; // <- here
}

int main()
{
    int *in = device_sequence(2 * TILE), *out = device_unwritten<int>(TILE);
    add_tiles<<<1, TILE>>>(in, out);
    return verdict(holds(out, TILE, [](int t) { return 2 * t + TILE; }));
}
