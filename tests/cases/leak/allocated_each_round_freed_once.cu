// expect: leak
// options: --leaks
// A buffer is allocated in every round of a loop, and only the last is freed.
#include "../case.h"

const int N = 128, ROUNDS = 5;

__global__ void fill(int *values, int round)
{
    values[threadIdx.x] = round;
}

int main()
{
    int *values = nullptr;
    bool is_right = true;
    for (int round = 0; round < ROUNDS; round++) {
#ifdef FIXED
        cudaFree(values);
#endif
        cudaMalloc(&values, N * sizeof(int)); // <- here
        fill<<<1, N>>>(values, round);
        is_right &= holds(values, N, [&](int) { return round; });
    }
    cudaFree(values);
    return verdict(is_right);
}
