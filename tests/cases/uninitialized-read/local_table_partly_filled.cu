// expect: uninitialized-read
// needs-cpu: unwritten values
// A thread's table of Fibonacci numbers is started with one entry, where it needs two.
#include "../case.h"

const int LENGTH = 20;

__global__ void fibonacci(int *out)
{
    int table[LENGTH];
#ifdef FIXED
    table[0] = 0;
#endif
    table[1] = 1;
    for (int i = 2; i < LENGTH; i++)
        table[i] = table[i - 1] + table[i - 2]; // <- here
    out[threadIdx.x] = table[threadIdx.x];      // <- here
}

int main()
{
    int *out = device_unwritten<int>(LENGTH);
    fibonacci<<<1, LENGTH>>>(out);
    return verdict(to_host(out, LENGTH).back() == 4181);
}
