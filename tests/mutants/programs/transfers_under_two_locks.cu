// Transfers between accounts, each under both accounts' locks, taken in order of their numbers.
#include "program.h"

const int TRANSFERS = 8, ACCOUNTS = 4;

__device__ void lock(int *mutex)
{
    while (atomicExch(mutex, 1) != 0) {
    }
    __threadfence();
}

__device__ void unlock(int *mutex)
{
    __threadfence();
    *(volatile int *)mutex = 0;
}

__global__ void transfer(int *balances, int *mutexes, const int *amounts)
{
    int amount = amounts[blockIdx.x];
    int from = blockIdx.x % ACCOUNTS, to = (from + 1 + amount % (ACCOUNTS - 1)) % ACCOUNTS;
    lock(&mutexes[min(from, to)]);
    lock(&mutexes[max(from, to)]);
    balances[from] -= amount;
    balances[to] += amount;
    unlock(&mutexes[to]);
    unlock(&mutexes[from]);
}

int main()
{
    int *amounts = device_samples(TRANSFERS), *balances = device_zeros(ACCOUNTS);
    transfer<<<TRANSFERS, 1>>>(balances, device_zeros(ACCOUNTS), amounts);
    print_device(balances, ACCOUNTS);
    return 0;
}
