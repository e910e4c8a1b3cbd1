// expect: out-of-bounds
// A kernel uses an extern __shared__ array but is launched with no dynamic shared memory.
#include <cstdio>
#include <vector>

const int BLOCK = 64, N = 8 * BLOCK;

__global__ void smooth_rings(const int *in, int *out)
{
    extern __shared__ int ring[];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    ring[t] = in[i]; // <- here
    __syncthreads();
    out[i] = ring[t] + ring[(t + 1) % BLOCK]; // <- here
}

int main()
{
    std::vector<int> input(N), want(N), got(N);
    for (int i = 0; i < N; i++)
        input[i] = i * 9 % 71;
    for (int i = 0; i < N; i++)
        want[i] = input[i] + input[i / BLOCK * BLOCK + (i + 1) % BLOCK];
    int *in, *out;
    cudaMalloc(&in, N * sizeof(int));
    cudaMalloc(&out, N * sizeof(int));
    cudaMemcpy(in, input.data(), N * sizeof(int), cudaMemcpyHostToDevice);
#ifdef FIXED
    smooth_rings<<<N / BLOCK, BLOCK, BLOCK * sizeof(int)>>>(in, out);
#else
    smooth_rings<<<N / BLOCK, BLOCK>>>(in, out); // <- here
#endif
    cudaMemcpy(got.data(), out, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
