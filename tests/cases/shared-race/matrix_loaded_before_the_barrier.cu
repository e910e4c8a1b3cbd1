// expect: shared-race
// Each warp loads, with ldmatrix, the tile that the other warp has filled.
#include "../case.h"

__global__ void swap_tiles(int *out)
{
    __shared__ alignas(16) int tiles[2][32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, word;
    tiles[warp][lane] = threadIdx.x; // <- here
#ifdef FIXED
    __syncthreads();
#endif
    unsigned row = __cvta_generic_to_shared(&tiles[1 - warp][lane % 8 * 4]);
    asm("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(word) : "r"(row)); // <- here
    out[threadIdx.x] = word;
}

int main()
{
    int *out = device_unwritten<int>(64);
    swap_tiles<<<1, 64>>>(out);
    return verdict(holds(out, 64, [](int t) { return t ^ 32; }));
}
