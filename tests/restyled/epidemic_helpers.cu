// examples/epidemic with helper functions, a struct of arrays and a generator of its own.
#include <cstdio>

constexpr int TEAM = 64;

struct Generator {
    unsigned long long state, increment;
};

struct Town {
    Generator *dice;
    char *condition;
    int size;
};

__device__ int citizen()
{
    return blockIdx.x * TEAM + threadIdx.x;
}

__device__ void seed(Generator &generator, int who)
{
    // out-of-bounds: sizeof is missing | town.size * sizeof(
    generator.state = who;
    generator.increment = 1;
}

__global__ void settle(Town town)
{
    if (citizen() >= town.size)
        return;
    seed(town.dice[citizen()], citizen());
    town.condition[citizen()] = citizen() % 3;
}

__device__ void clear(int *counters, int slot)
{
    // out-of-bounds: counts threads across the whole grid | threadIdx.x
    counters[slot] = 0;
}

__global__ void survey(Town town, int *ill)
{
    __shared__ int votes[TEAM];
    clear(votes, citizen());
    if (citizen() < town.size)
        votes[threadIdx.x] += town.condition[citizen()] == 1;
    atomicAdd(ill, votes[threadIdx.x]);
}

int main()
{
    Town town = {.size = 160};
    int *ill, count = 0;
    cudaMalloc(&town.dice, town.size);
    cudaMalloc(&town.condition, town.size);
    cudaMalloc(&ill, sizeof count);
    cudaMemset(ill, 0, sizeof count);
    settle<<<3, TEAM>>>(town);
    survey<<<3, TEAM>>>(town, ill);
    cudaMemcpy(&count, ill, sizeof count, cudaMemcpyDeviceToHost);
    puts(count == 53 ? "ok" : "wrong");
}
