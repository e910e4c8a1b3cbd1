// expect: deadlock
#include "../case.h"

#ifdef FIXED
using Level = int;
#else
using Level = unsigned char;
#endif

__global__ void add_levels(const int *histogram, int *total)
{
    int sum = 0;
    for (Level level = 0; level < 256; level++) // <- here
        sum += histogram[level];
    *total = sum;
}

int main()
{
    int *total = device_unwritten<int>(1);
    add_levels<<<1, 1>>>(device_sequence(256), total);
    return verdict(value_at(total) == sum_below(256));
}
