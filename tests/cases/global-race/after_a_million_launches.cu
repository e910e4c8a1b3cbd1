// expect: global-race
// Launch after launch passes two counters between two blocks. Only the last works in place.
#include <utility>

#include "../case.h"

const int LAUNCHES = (1 << 20) + 2;

__global__ void pass_on(const int *from, int *to)
{
    to[blockIdx.x] = from[1 - blockIdx.x] + 1; // <- here
}

int main()
{
    int *now = device_zeros<int>(2), *next = device_zeros<int>(2);
    for (int launch = 1; launch < LAUNCHES; launch++) {
        pass_on<<<2, 1>>>(now, next);
        std::swap(now, next);
    }
#ifndef FIXED
    next = now;
#endif
    pass_on<<<2, 1>>>(now, next);
    return verdict(holds(next, 2, [](int) { return LAUNCHES; }));
}
