// expect: global-race
// needs-cpu: threads that fence and read flags
// Each thread takes a sound lock to change an account, but reads the balance before it holds it.
#include "../case.h"

const int N = 256, ACCOUNTS = 8;

__global__ void deposit(int *locks, int *balances)
{
    int account = (blockIdx.x * blockDim.x + threadIdx.x) % ACCOUNTS;
#ifndef FIXED
    int before = balances[account]; // <- here
#endif
    while (atomicCAS(&locks[account], 0, 1) != 0) {
    }
    __threadfence();
#ifdef FIXED
    int before = balances[account];
#endif
    balances[account] = before + 5; // <- here
    __threadfence();
    atomicExch(&locks[account], 0);
}

int main()
{
    int *balances = device_zeros<int>(ACCOUNTS);
    deposit<<<N / 64, 64>>>(device_zeros<int>(ACCOUNTS), balances);
    return verdict(holds(balances, ACCOUNTS, [](int) { return 5 * N / ACCOUNTS; }));
}
