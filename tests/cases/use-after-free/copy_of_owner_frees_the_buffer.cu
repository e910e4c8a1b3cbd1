// expect: use-after-free
// An object that owns device memory is passed by value, and its copy's destructor frees it.
#include "../case.h"

const int N = 128;

struct Buffer {
    int *data = device_sequence(N);

    ~Buffer()
    {
        cudaFree(data); // <- here
    }
};

__global__ void increment(int *values)
{
    values[threadIdx.x]++; // <- here
}

#ifdef FIXED
void step(const Buffer &buffer)
#else
void step(Buffer buffer)
#endif
{
    increment<<<1, N>>>(buffer.data);
}

int main()
{
    Buffer buffer;
    step(buffer);
    step(buffer);
    return verdict(holds(buffer.data, N, [](int i) { return i + 2; }));
}
