// expect: global-race
// needs-cpu: a thread that has read a flag is taken to follow one that has fenced
// No fence makes the other blocks wait for the counter to be cleared, so this is no mere warning.
#include "../case.h"

const int BLOCKS = 8;

__global__ void draw_tickets(int *counter, int *tickets)
{
#ifndef FIXED
    if (blockIdx.x == 0)
        *counter = 0; // <- here
#endif
    __threadfence();
    tickets[blockIdx.x] = atomicAdd(counter, 1); // <- here
}

int main()
{
    int *counter = device_zeros<int>(1);
    draw_tickets<<<BLOCKS, 1>>>(counter, device_unwritten<int>(BLOCKS));
    return verdict(value_at(counter) == BLOCKS);
}
