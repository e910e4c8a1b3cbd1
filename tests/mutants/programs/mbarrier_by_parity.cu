// A producer warp and a consumer warp wait on the parities of two mbarriers, in PTX.
#include "program.h"

const int ROUNDS = 4;

__device__ bool has_completed(unsigned barrier, int parity)
{
    int answer;
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2;"
                 "selp.b32 %0, 1, 0, p; }"
                 : "=r"(answer)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return answer;
}

__global__ void relay(int *sums, const int *values)
{
    __shared__ unsigned long long barriers[2];
    __shared__ int buffer[32];
    unsigned full = __cvta_generic_to_shared(barriers), empty = full + sizeof(barriers[0]);
    int lane = threadIdx.x % 32;
    if (threadIdx.x < 2)
        asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(lane ? empty : full) : "memory");
    __syncthreads();
    for (int round = 0; round < ROUNDS; round++) {
        if (threadIdx.x < 32) {
            buffer[lane] = values[round * 32 + lane];
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(full) : "memory");
            while (!has_completed(empty, round % 2)) {
            }
        } else {
            while (!has_completed(full, round % 2)) {
            }
            sums[lane] += buffer[31 - lane] * (round + 1);
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(empty) : "memory");
        }
    }
}

int main()
{
    int *values = device_samples(ROUNDS * 32), *sums = device_zeros(32);
    relay<<<1, 64>>>(sums, values);
    print_device(sums, 32);
    return 0;
}
