// expect: clean
// Threads past the end return before the barrier, which counts exited threads as arrived.
#include <cstdio>
#include <vector>

const int BLOCK = 128, N = 3 * BLOCK + 45;

__global__ void subtract_previous(const int *in, int *out, int n)
{
    __shared__ int tile[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    if (i >= n)
        return;
    tile[t] = in[i];
    __syncthreads();
    out[i] = t == 0 ? tile[0] : tile[t] - tile[t - 1];
}

int main()
{
    std::vector<int> input(N), want(N), got(N);
    for (int i = 0; i < N; i++) {
        input[i] = i * i % 97;
        want[i] = i % BLOCK == 0 ? input[i] : input[i] - input[i - 1];
    }
    int *in, *out;
    cudaMalloc(&in, N * sizeof(int));
    cudaMalloc(&out, N * sizeof(int));
    cudaMemcpy(in, input.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    subtract_previous<<<(N + BLOCK - 1) / BLOCK, BLOCK>>>(in, out, N);
    cudaMemcpy(got.data(), out, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
