// A bitonic sorting network in shared memory, which stores only when it swaps.
#include "program.h"

const int COUNT = 64;

__global__ void sort(int *values)
{
    __shared__ int keys[COUNT];
    int t = threadIdx.x;
    keys[t] = values[t];
    __syncthreads();
    for (int run = 2; run <= COUNT; run *= 2) {
        for (int distance = run / 2; distance > 0; distance /= 2) {
            int partner = t ^ distance;
            if (partner > t && (keys[t] > keys[partner]) == ((t & run) == 0)) {
                int mine = keys[t];
                keys[t] = keys[partner];
                keys[partner] = mine;
            }
            __syncthreads();
        }
    }
    values[t] = keys[t];
}

int main()
{
    int *values = device_samples(COUNT);
    sort<<<1, COUNT>>>(values);
    print_device(values, COUNT);
    return 0;
}
