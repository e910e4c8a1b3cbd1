// Blelloch's exclusive prefix sum: a sweep up a tree, and a sweep down.
#include "program.h"

const int THREADS = 128, COUNT = 2 * THREADS;

__global__ void scan(int *values)
{
    __shared__ int tree[COUNT];
    int t = threadIdx.x;
    for (int i = t; i < COUNT; i += THREADS)
        tree[i] = values[i];
    for (int stride = 1; stride < COUNT; stride *= 2) {
        int right = (t + 1) * 2 * stride - 1;
        __syncthreads();
        if (right < COUNT)
            tree[right] += tree[right - stride];
    }
    if (t == 0)
        tree[COUNT - 1] = 0;
    for (int stride = COUNT / 2; stride > 0; stride /= 2) {
        int right = (t + 1) * 2 * stride - 1;
        __syncthreads();
        if (right < COUNT) {
            int left = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += left;
        }
    }
    __syncthreads();
    for (int i = t; i < COUNT; i += THREADS)
        values[i] = tree[i];
}

int main()
{
    int *values = device_samples(COUNT);
    scan<<<1, THREADS>>>(values);
    print_device(values, COUNT);
    return 0;
}
