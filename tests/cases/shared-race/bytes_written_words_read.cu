// expect: shared-race
// Each thread stores one byte, and a quarter of them read whole words before the rest are done.
#include "../case.h"

const int BLOCK = 128;

__global__ void pack_bytes(unsigned *out)
{
    __shared__ unsigned words[BLOCK / 4];
    int t = threadIdx.x;
    reinterpret_cast<unsigned char *>(words)[t] = t / 4; // <- here
#ifdef FIXED
    __syncthreads();
#endif
    if (t % 4 == 0)
        out[t / 4] = words[t / 4]; // <- here
}

int main()
{
    unsigned *out = device_unwritten<unsigned>(BLOCK / 4);
    pack_bytes<<<1, BLOCK>>>(out);
    return verdict(holds(out, BLOCK / 4, [](int i) { return i * 0x01010101; }));
}
