// expect: clean
// A one-pass prefix sum: each block publishes its own sum, then walks back over earlier blocks'
// until it meets a finished prefix. There are more blocks than the device holds at once.
#include "../case.h"

const int TILES = 4000, BLOCK = 32, N = TILES * BLOCK;

enum Status { PENDING, HAS_SUM, HAS_PREFIX };

struct Tile {
    volatile Status status;
    int sum, prefix;
};

__device__ Tile tiles[TILES];
__device__ int next_tile;

__device__ void publish(Tile &tile, Status status)
{
    __threadfence();
    tile.status = status;
}

__device__ int sum_before(int number)
{
    int before = 0;
    for (int earlier = number - 1; earlier >= 0; earlier--) {
        Status status;
        while ((status = tiles[earlier].status) == PENDING) {
        }
        __threadfence();
        if (status == HAS_PREFIX)
            return before + tiles[earlier].prefix;
        before += tiles[earlier].sum;
    }
    return before;
}

__global__ void prefix_sum(int *values)
{
    __shared__ int number, before;
    int t = threadIdx.x;
    if (t == 0)
        number = atomicAdd(&next_tile, 1);
    __syncthreads();

    int sum = values[number * BLOCK + t];
    for (int reach = 1; reach < BLOCK; reach *= 2) {
        int earlier = __shfl_up_sync(0xffffffff, sum, reach);
        sum += t >= reach ? earlier : 0;
    }
    if (t == BLOCK - 1) {
        tiles[number].sum = sum;
        publish(tiles[number], HAS_SUM);
        before = sum_before(number);
        tiles[number].prefix = before + sum;
        publish(tiles[number], HAS_PREFIX);
    }
    __syncthreads();
    values[number * BLOCK + t] = before + sum;
}

int main()
{
    int *values = to_device(std::vector<int>(N, 3));
    prefix_sum<<<TILES, BLOCK>>>(values);
    return verdict(holds(values, N, [](int i) { return 3 * (i + 1); }));
}
