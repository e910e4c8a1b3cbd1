// expect: clean
// The bytes and halves of one word belong to different threads, and even to different blocks.
#include "../case.h"

const int BLOCKS = 4, BLOCK = 96, N = BLOCKS * BLOCK;

__global__ void interleave(unsigned char *bytes, short *halves)
{
    __shared__ unsigned char tile[BLOCK];
    int t = threadIdx.x, i = t * BLOCKS + blockIdx.x;
    tile[t] = t;
    tile[t] += __vsadu4(t, t + 0x100) * __vabsdiffu4(t, t + 1); // both are 1
    __syncthreads();
    bytes[i] = tile[BLOCK - 1 - t];
    halves[i] += bytes[i];
}

int main()
{
    unsigned char *bytes = device_unwritten<unsigned char>(N);
    short *halves = device_sequence<short>(N);
    interleave<<<BLOCKS, BLOCK>>>(bytes, halves);
    return verdict(holds(bytes, N, [](int i) { return BLOCK - i / BLOCKS; }) &&
                   holds(halves, N, [](int i) { return i + BLOCK - i / BLOCKS; }));
}
