// expect: uninitialized-copy
// needs-cpu: unwritten values
// says: only copies of unwritten values
#include "../case.h"

const int N = 64;

__global__ void reverse(const int *in, int *out)
{
    out[threadIdx.x] = in[N - 1 - threadIdx.x]; // <- here
}

int main()
{
    int *values = device_sequence(N), *scratch = device_unwritten<int>(N);
#ifdef FIXED
    reverse<<<1, N>>>(values, scratch);
#else
    reverse<<<1, N>>>(scratch, values);
#endif
    reverse<<<1, N>>>(scratch, values);
    return verdict(holds(values, N, [](int i) { return i; }));
}
