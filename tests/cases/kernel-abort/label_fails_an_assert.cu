// expect: kernel-abort
// Labels are numbered from one, and the kernel asserts that they are below the number of classes.
#include <cassert>

#include "../case.h"

const int N = 128, CLASSES = 8;

#ifdef FIXED
const int FIRST_LABEL = 0;

#else
const int FIRST_LABEL = 1;

#endif

__global__ void count_labels(const int *labels, int *counts)
{
    int label = labels[threadIdx.x];
    assert(label < CLASSES); // <- here
    atomicAdd(&counts[label], 1);
}

int main()
{
    int *labels = to_device(tabulate(N, [](int i) { return FIRST_LABEL + i % CLASSES; }));
    int *counts = device_zeros<int>(CLASSES);
    count_labels<<<1, N>>>(labels, counts);
    return verdict(holds(counts, CLASSES, [](int) { return N / CLASSES; }));
}
