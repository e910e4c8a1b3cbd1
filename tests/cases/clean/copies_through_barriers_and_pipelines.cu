// expect: clean
// nvcc: -arch=compute_80
// The three ways in which NVIDIA's headers wait for asynchronous copies.
#include "../case.h"

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>

#pragma nv_diag_suppress static_var_with_dynamic_init
namespace cg = cooperative_groups;
const int TILE = 64, ROUNDS = 4;

__global__ void add_reversed(const int *in, int *out)
{
    __shared__ alignas(16) int tile[TILE];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
    auto block = cg::this_thread_block();
    if (threadIdx.x == 0)
        init(&barrier, TILE);
    block.sync();
    auto pipeline = cuda::make_pipeline(block, &state);

    int sum = 0, mirror = TILE - 1 - threadIdx.x;
    for (int round = 0; round < ROUNDS; round++) {
        cuda::memcpy_async(block, tile, in, sizeof tile, barrier);
        barrier.arrive_and_wait();
        sum += tile[mirror];
        barrier.arrive_and_wait();

        pipeline.producer_acquire();
        cuda::memcpy_async(block, tile, in, sizeof tile, pipeline);
        pipeline.producer_commit();
        pipeline.consumer_wait();
        sum += tile[mirror];
        pipeline.consumer_release();
        block.sync();

        cg::memcpy_async(block, tile, in, sizeof tile);
        cg::wait(block);
        sum += tile[mirror];
        block.sync();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    int *in = device_sequence(TILE), *out = device_unwritten<int>(TILE);
    add_reversed<<<1, TILE>>>(in, out);
    return verdict(holds(out, TILE, [](int t) { return 3 * ROUNDS * (TILE - 1 - t); }));
}
