// expect: clean
// Warps reduce with shuffles, and the first warp finishes in shared memory ordered only by
// __syncwarp.
#include <cstdio>
#include <vector>

const int BLOCKS = 8, BLOCK = 256, WARPS = BLOCK / 32, N = BLOCKS * BLOCK;

__global__ void block_sums(const int *in, int *out)
{
    __shared__ int partial[WARPS];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int sum = in[blockIdx.x * BLOCK + threadIdx.x];
    for (int d = 16; d > 0; d /= 2)
        sum += __shfl_down_sync(0xffffffffu, sum, d);
    if (lane == 0)
        partial[warp] = sum;
    __syncthreads();
    if (warp == 0) {
        for (int d = WARPS / 2; d > 0; d /= 2) {
            if (lane < d)
                partial[lane] += partial[lane + d];
            __syncwarp();
        }
        if (lane == 31)
            out[blockIdx.x] = partial[0];
    }
}

int main()
{
    std::vector<int> input(N), want(BLOCKS, 0), got(BLOCKS);
    for (int i = 0; i < N; i++) {
        input[i] = i * 11 % 53;
        want[i / BLOCK] += input[i];
    }
    int *in, *out;
    cudaMalloc(&in, N * sizeof(int));
    cudaMalloc(&out, BLOCKS * sizeof(int));
    cudaMemcpy(in, input.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    block_sums<<<BLOCKS, BLOCK>>>(in, out);
    cudaMemcpy(got.data(), out, BLOCKS * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
