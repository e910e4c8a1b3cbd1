// expect: out-of-bounds
// nvcc: -arch=compute_80
// An asynchronous copy takes 16 bytes, unless it is told that fewer are there.
#include "../case.h"

const int THREADS = 32, CHUNK = 4, N = 90;

__global__ void pad_with_zeros(const int *in, int *out)
{
    __shared__ alignas(16) int tile[THREADS * CHUNK];
    int first = threadIdx.x * CHUNK;
    unsigned to = __cvta_generic_to_shared(tile + first);
#ifdef FIXED
    int size = max(0, min(N - first, CHUNK)) * sizeof(int);
#else
    int size = first < N ? CHUNK * sizeof(int) : 0;
#endif
    const int *from = in + first;
    asm("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(size)); // <- here
    asm volatile("cp.async.wait_all;" ::: "memory");
    for (int i = first; i < first + CHUNK; i++)
        out[i] = tile[i];
}

int main()
{
    int *out = device_unwritten<int>(THREADS * CHUNK);
    pad_with_zeros<<<1, THREADS>>>(device_sequence(N), out);
    return verdict(holds(out, THREADS * CHUNK, [](int i) { return i < N ? i : 0; }));
}
