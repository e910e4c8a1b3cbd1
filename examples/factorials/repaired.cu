// 1!, 2!, ... n! modulo a prime, as an in-place prefix product in log2(n) steps.
//
//     warpcheck repaired.cu [N [PRIME]]
//
// The repair: each step is a launch of its own, which starts only when every block of the one
// before has finished.
#include "factorials.h"

// Each step joins finished runs of `span` values in pairs: the second of a pair is multiplied
// through by the last value of the first.
__global__ void join_runs(uint32_t *values, int n, uint32_t prime, int span)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && (i & span)) {
        uint32_t carried = values[i / span * span - 1];
        values[i] = multiply(values[i], carried, prime);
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
    int span = 1;
    do {
        join_runs<<<blocks_for(problem.n), BLOCK>>>(values, problem.n, problem.prime, span);
        span *= 2;
    } while (span < problem.n);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(numbers.data(), values, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(values));
    return print_and_verify(numbers, problem);
}
