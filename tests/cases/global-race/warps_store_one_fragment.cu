// expect: global-race
// Each warp needs a place of its own for its fragment.
#include "../case.h"

#include <mma.h>

using namespace nvcuda::wmma;
const int SIDE = 16, WARPS = 4;

__global__ void number_tiles(float *tiles)
{
    int warp = threadIdx.x / warpSize;
    fragment<accumulator, SIDE, SIDE, SIDE, float> number;
    fill_fragment(number, warp);
    number.x[0] = 0; // the values differ elsewhere
#ifdef FIXED
    tiles += warp * SIDE * SIDE;
#endif
    store_matrix_sync(tiles, number, SIDE, mem_row_major); // <- here
}

int main()
{
    float *tiles = device_zeros<float>(WARPS * SIDE * SIDE);
    number_tiles<<<1, WARPS * 32>>>(tiles);
    return verdict(value_at(tiles + WARPS * SIDE * SIDE - 1) == WARPS - 1);
}
