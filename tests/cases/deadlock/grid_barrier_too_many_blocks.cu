// expect: deadlock
// A hand-made grid barrier spins for blocks that cannot start until the spinning ones have
// finished.
#include <cstdio>
#include <vector>

const int BLOCK = 512, N = 1024 * BLOCK;

__global__ void fill_then_reverse(int *scratch, int *out, unsigned *arrived)
{
    int first = blockIdx.x * BLOCK + threadIdx.x, stride = gridDim.x * BLOCK;
    for (int i = first; i < N; i += stride)
        scratch[i] = 3 * i;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1u);
        while (atomicAdd(arrived, 0u) < gridDim.x) { // <- here
        }
        __threadfence();
    }
    __syncthreads();
    for (int i = first; i < N; i += stride)
        out[i] = scratch[N - 1 - i];
}

int main()
{
    std::vector<int> want(N), got(N);
    for (int i = 0; i < N; i++)
        want[i] = 3 * (N - 1 - i);
    int *scratch, *out;
    unsigned *arrived;
    cudaMalloc(&scratch, N * sizeof(int));
    cudaMalloc(&out, N * sizeof(int));
    cudaMalloc(&arrived, sizeof(unsigned));
    cudaMemset(arrived, 0, sizeof(unsigned));
#ifdef FIXED
    int blocks = 4; // few enough to be resident together
#else
    int blocks = N / BLOCK;
#endif
    fill_then_reverse<<<blocks, BLOCK>>>(scratch, out, arrived); // <- here
    cudaMemcpy(got.data(), out, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(scratch);
    cudaFree(out);
    cudaFree(arrived);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
