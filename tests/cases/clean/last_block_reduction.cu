// expect: clean
// The block drawing the last atomic ticket sums all partial results, with a fence on both sides of
// the ticket.
#include <cstdio>
#include <vector>

const int BLOCKS = 32, BLOCK = 128, N = BLOCKS * BLOCK;

__device__ int block_sum(int value)
{
    __shared__ int cells[BLOCK];
    cells[threadIdx.x] = value;
    __syncthreads();
    for (int d = BLOCK / 2; d > 0; d /= 2) {
        if (threadIdx.x < d)
            cells[threadIdx.x] += cells[threadIdx.x + d];
        __syncthreads();
    }
    return cells[0];
}

__global__ void sum_all(const int *in, int *partial, unsigned *tickets, int *total)
{
    __shared__ bool is_last;
    int t = threadIdx.x;
    int sum = block_sum(in[blockIdx.x * BLOCK + t]);
    if (t == 0) {
        partial[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicAdd(tickets, 1u) == BLOCKS - 1;
        __threadfence();
    }
    __syncthreads();
    if (is_last) {
        sum = block_sum(t < BLOCKS ? partial[t] : 0);
        if (t == 0)
            *total = sum;
    }
}

int main()
{
    std::vector<int> input(N);
    int want = 0, got = -1;
    for (int i = 0; i < N; i++)
        want += input[i] = i % 41;
    int *in, *partial, *total;
    unsigned *tickets;
    cudaMalloc(&in, N * sizeof(int));
    cudaMalloc(&partial, BLOCKS * sizeof(int));
    cudaMalloc(&total, sizeof(int));
    cudaMalloc(&tickets, sizeof(unsigned));
    cudaMemcpy(in, input.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemset(tickets, 0, sizeof(unsigned));
    sum_all<<<BLOCKS, BLOCK>>>(in, partial, tickets, total);
    cudaMemcpy(&got, total, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(partial);
    cudaFree(total);
    cudaFree(tickets);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
