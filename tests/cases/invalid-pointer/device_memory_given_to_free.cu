// expect: invalid-pointer
// says: call cudaFree
#include <cstdlib>

#include "../case.h"

__global__ void set(int *value)
{
    *value = 1;
}

int main()
{
    int *value = device_unwritten<int>(1);
    set<<<1, 1>>>(value);
    bool is_right = value_at(value) == 1;
#ifdef FIXED
    cudaFree(value);
#else
    free(value); // <- here
#endif
    return verdict(is_right);
}
