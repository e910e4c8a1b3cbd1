// A single-pass prefix sum, in which each tile looks back over those before it.
#include "program.h"

const int TILES = 6;
enum { EMPTY, HAS_SUM, HAS_PREFIX };

struct Tile {
    int state, sum, prefix;
};

__device__ int look_back(Tile *tiles, int own)
{
    int before = 0, state = EMPTY;
    for (int i = own - 1; i >= 0 && state != HAS_PREFIX; i--) {
        do {
            state = *(volatile int *)&tiles[i].state;
        } while (state == EMPTY);
        __threadfence();
        before += state == HAS_PREFIX ? tiles[i].prefix : tiles[i].sum;
    }
    return before;
}

__global__ void scan(int *values, Tile *tiles, int *started)
{
    int lane = threadIdx.x, own = 0, before = 0;
    if (lane == 0)
        own = atomicAdd(started, 1);
    own = __shfl_sync(~0u, own, 0);
    int sum = values[own * 32 + lane];
    for (int distance = 1; distance < 32; distance *= 2) {
        int lower = __shfl_up_sync(~0u, sum, distance);
        sum += lane >= distance ? lower : 0;
    }
    if (lane == 31) {
        tiles[own].sum = sum;
        __threadfence();
        atomicExch(&tiles[own].state, HAS_SUM);
        before = look_back(tiles, own);
        tiles[own].prefix = before + sum;
        __threadfence();
        atomicExch(&tiles[own].state, HAS_PREFIX);
    }
    values[own * 32 + lane] = sum + __shfl_sync(~0u, before, 31);
}

int main()
{
    int *values = device_samples(TILES * 32);
    scan<<<TILES, 32>>>(values, device_zeros<Tile>(TILES), device_zeros(1));
    print_device(values, TILES * 32);
    return 0;
}
