// expect: clean
// Tiles smaller and larger than a warp, and the lanes that share a branch, each act as a group.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "../case.h"

namespace cg = cooperative_groups;
const int BLOCK = 128, N = 2 * BLOCK;

template <int SIZE> __global__ void tile_sums(const int *values, int *sums)
{
    auto tile = cg::tiled_partition<SIZE>(cg::this_thread_block());
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = cg::reduce(tile, values[i], cg::plus<int>());
    if (tile.thread_rank() == 0)
        sums[i / SIZE] = sum;
}

__global__ void mirror_in_tiles(int *values)
{
    __shared__ int cells[BLOCK];
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[threadIdx.x] = values[i];
    tile.sync();
    values[i] = cells[threadIdx.x ^ 7];
}

__global__ void count_multiples_of_three(const int *values, int *count)
{
    if (values[blockIdx.x * blockDim.x + threadIdx.x] % 3 != 0)
        return;
    cg::coalesced_group finders = cg::coalesced_threads();
    int so_far = cg::inclusive_scan(finders, 1);
    if (finders.thread_rank() == finders.size() - 1)
        atomicAdd(count, so_far);
}

template <int SIZE> bool tile_sums_are_right(const int *values)
{
    int *sums = device_unwritten<int>(N / SIZE);
    tile_sums<SIZE><<<N / BLOCK, BLOCK>>>(values, sums);
    return holds(sums, N / SIZE, [](int tile) { return tile * SIZE * SIZE + sum_below(SIZE); });
}

int main()
{
    int *values = device_sequence(N), *count = device_zeros<int>(1);
    bool sums_are_right = tile_sums_are_right<4>(values) && tile_sums_are_right<32>(values) &&
                          tile_sums_are_right<64>(values) && tile_sums_are_right<128>(values);
    mirror_in_tiles<<<N / BLOCK, BLOCK>>>(values);
    count_multiples_of_three<<<N / BLOCK, BLOCK>>>(values, count);
    return verdict(sums_are_right && holds(values, N, [](int i) { return i ^ 7; }) &&
                   value_at(count) == (N + 2) / 3);
}
