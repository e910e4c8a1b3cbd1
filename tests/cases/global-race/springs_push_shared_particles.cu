// expect: global-race
// Neighbouring springs add to the same particle's force, two calls deep and through a struct.
#include "../case.h"

const int SPRINGS = 256;

struct Particle {
    float position, force;

    __device__ void push(float amount)
    {
#ifdef FIXED
        atomicAdd(&force, amount);
#else
        force += amount; // <- here
#endif
    }
};

__device__ void pull_together(Particle &left, Particle &right)
{
    float tension = right.position - left.position;
    left.push(tension);
    right.push(-tension);
}

__global__ void apply_springs(Particle *chain)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    pull_together(chain[i], chain[i + 1]);
}

int main()
{
    Particle *chain = to_device(tabulate(SPRINGS + 1, [](int i) { return Particle{2.0f * i, 0}; }));
    apply_springs<<<SPRINGS / 64, 64>>>(chain);
    std::vector<Particle> got = to_host(chain, SPRINGS + 1);
    bool is_right = got.front().force == 2 && got.back().force == -2;
    for (int i = 1; i < SPRINGS; i++)
        is_right &= got[i].force == 0;
    return verdict(is_right);
}
