// Writes to an array that takes half of the device's memory, which leaves no room for its shadow.
#include "../cases/case.h"

// Its indices come from memory, so nothing proves them distinct.
__global__ void mark(char *bytes, const int *places)
{
    bytes[places[threadIdx.x]] = 1;
}

int main()
{
    size_t available, total;
    cudaMemGetInfo(&available, &total);
    mark<<<1, 32>>>(device_unwritten<char>(available / 2), device_sequence(32));
    return verdict(true);
}
