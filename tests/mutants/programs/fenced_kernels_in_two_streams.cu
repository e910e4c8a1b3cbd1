// Two last-block reductions in two streams, of which the second starts from the first's result.
#include "program.h"

const int BLOCKS = 4;

__global__ void add_squares(int *total, const int *start, int *values, unsigned *finished)
{
    values[blockIdx.x] *= values[blockIdx.x];
    __threadfence();
    if (atomicInc(finished, BLOCKS - 1) == BLOCKS - 1) {
        __threadfence();
        *total = *start;
        for (int i = 0; i < BLOCKS; i++)
            *total += values[i];
    }
}

int main()
{
    int *values = device_samples(2 * BLOCKS), *totals = managed_zeros(3);
    unsigned *finished = device_zeros<unsigned>(2);
    cudaStream_t first = non_blocking_stream(), second = non_blocking_stream();
    cudaEvent_t has_first = new_event();
    add_squares<<<BLOCKS, 1, 0, first>>>(totals + 1, totals, values, finished);
    cudaEventRecord(has_first, first);
    cudaStreamWaitEvent(second, has_first);
    add_squares<<<BLOCKS, 1, 0, second>>>(totals + 2, totals + 1, values + BLOCKS, finished + 1);
    cudaStreamSynchronize(second);
    print(totals, 3);
    return 0;
}
