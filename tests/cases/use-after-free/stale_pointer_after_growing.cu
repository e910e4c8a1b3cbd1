// expect: use-after-free
// An array is moved to a larger allocation, and a view of it still points at the old one.
#include "../case.h"

const int N = 64;

struct View {
    const int *first;
};

__global__ void append_copy(View view, int *values)
{
    values[N + threadIdx.x] = view.first[threadIdx.x]; // <- here
}

int main()
{
    int *values = device_sequence(N);
    View view = {values};

    int *larger = device_unwritten<int>(2 * N);
    cudaMemcpy(larger, values, N * sizeof(int), cudaMemcpyDeviceToDevice);
    cudaFree(values);
    values = larger;
#ifdef FIXED
    view.first = values;
#endif
    append_copy<<<1, N>>>(view, values);
    return verdict(holds(values, 2 * N, [](int i) { return i % N; }));
}
