// 1!, 2!, ... n! modulo a prime, as an in-place prefix product in log2(n) steps.
//
//     warpcheck faulty.cu [N [PRIME]]
//
// The mistake: __syncthreads() separates the steps, but it holds back the threads of one block
// only. So this is right while N fits in one block, and beyond that only by luck.
#include "factorials.h"

// Each step joins finished runs of `span` values in pairs: the second of a pair is multiplied
// through by the last value of the first.
__global__ void prefix_product(uint32_t *values, int n, uint32_t prime)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int span = 1; span < n; span *= 2) {
        if (i < n && (i & span)) {
            uint32_t carried = values[i / span * span - 1];
            values[i] = multiply(values[i], carried, prime);
        }
        __syncthreads();
    }
}

int main(int argc, char **argv)
{
    Problem problem = parse_arguments(argc, argv);
    std::vector<uint32_t> numbers = factors(problem);
    size_t bytes = problem.n * sizeof(uint32_t);

    uint32_t *values;
    CHECK(cudaMalloc(&values, bytes));
    CHECK(cudaMemcpy(values, numbers.data(), bytes, cudaMemcpyHostToDevice));
    prefix_product<<<blocks_for(problem.n), BLOCK>>>(values, problem.n, problem.prime);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(numbers.data(), values, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(values));
    return print_and_verify(numbers, problem);
}
