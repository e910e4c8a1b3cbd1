// expect: uninitialized-read
// cudaMemset clears a quarter of the flags, and the others decide a branch all the same.
#include "../case.h"

const int N = 512;

__global__ void count_unvisited(const int *visited, int *count)
{
    if (!visited[blockIdx.x * blockDim.x + threadIdx.x]) // <- here
        atomicAdd(count, 1);
}

int main()
{
    int *visited = device_unwritten<int>(N), *count = device_zeros<int>(1);
#ifdef FIXED
    cudaMemset(visited, 0, N * sizeof(int));
#else
    cudaMemset(visited, 0, N);
#endif
    count_unvisited<<<N / 128, 128>>>(visited, count);
    return verdict(value_at(count) == N);
}
