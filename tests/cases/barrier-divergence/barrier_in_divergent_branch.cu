// expect: barrier-divergence
// Only half of the warps enter the branch holding a __syncthreads, while the rest wait at a
// different one.
#include <cstdio>
#include <vector>

const int BLOCKS = 4, BLOCK = 128, HALF = BLOCK / 2, N = BLOCKS * BLOCK;

__global__ void sum_of_pair_products(const int *in, int *out)
{
    __shared__ int values[BLOCK], products[HALF];
    int t = threadIdx.x;
    values[t] = in[blockIdx.x * BLOCK + t];
#ifdef FIXED
    __syncthreads();
#endif
    if (t < HALF) {
#ifndef FIXED
        __syncthreads(); // <- here
#endif
        products[t] = values[t] * values[t + HALF];
    }
    __syncthreads(); // <- here
    if (t == 0) {
        int sum = 0;
        for (int k = 0; k < HALF; k++)
            sum += products[k];
        out[blockIdx.x] = sum;
    }
}

int main()
{
    std::vector<int> input(N), want(BLOCKS, 0), got(BLOCKS);
    for (int i = 0; i < N; i++)
        input[i] = i % 23;
    for (int i = 0; i < N; i++)
        if (i % BLOCK < HALF)
            want[i / BLOCK] += input[i] * input[i + HALF];
    int *in, *out;
    cudaMalloc(&in, N * sizeof(int));
    cudaMalloc(&out, BLOCKS * sizeof(int));
    cudaMemcpy(in, input.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    sum_of_pair_products<<<BLOCKS, BLOCK>>>(in, out);
    cudaMemcpy(got.data(), out, BLOCKS * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
