// expect: uninitialized-read
// needs-cpu: the GPU engine does not follow a value through a division of integers
// Dividing by eight is a computation, though a shift does it.
#include "../case.h"

__global__ void count_words(const size_t *bytes, size_t *words)
{
    words[threadIdx.x] = bytes[threadIdx.x] / 8; // <- here
}

int main()
{
#ifdef FIXED
    size_t *bytes = device_zeros<size_t>(32);
#else
    size_t *bytes = device_unwritten<size_t>(32);
#endif
    size_t *words = device_zeros<size_t>(32);
    count_words<<<1, 32>>>(bytes, words);
    return verdict(value_at(words) == 0);
}
