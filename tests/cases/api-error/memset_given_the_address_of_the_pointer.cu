// expect: api-error
// says: not its address
// The counters stay unwritten, which only follows from the refusal.
#include "../case.h"

const int COUNT = 64;

__global__ void count_up(int *counters)
{
    counters[threadIdx.x]++;
}

int main()
{
    int *counters = device_unwritten<int>(COUNT);
#ifdef FIXED
    cudaMemset(counters, 0, COUNT * sizeof(int));
#else
    cudaMemset(&counters, 0, COUNT * sizeof(int)); // <- here
#endif
    count_up<<<1, COUNT>>>(counters);
    return verdict(holds(counters, COUNT, [](int) { return 1; }));
}
