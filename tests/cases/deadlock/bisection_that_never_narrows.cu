// expect: deadlock
// A binary search keeps its midpoint in the range, and so stops shrinking at two elements.
#include "../case.h"

const int N = 256;

__global__ void find(const int *sorted, int *places)
{
    int wanted = threadIdx.x, low = 0, high = N - 1;
    while (low < high) {               // <- here
        int middle = (low + high) / 2; // <- here
#ifdef FIXED
        int past = middle + 1;
#else
        int past = middle; // <- here
#endif
        if (sorted[middle] < wanted) // <- here
            low = past;              // <- here
        else
            high = middle;
    } // <- here
    places[wanted] = low;
}

int main()
{
    int *places = device_unwritten<int>(N);
    find<<<1, N>>>(device_sequence(N), places);
    return verdict(holds(places, N, [](int i) { return i; }));
}
