// expect: clean
// Each even block publishes a message with a release store and the next block reads it after an
// acquire load.
#include <cstdio>
#include <cuda/atomic>
#include <vector>

const int PAIRS = 4, BLOCK = 64, N = PAIRS * BLOCK;

__global__ void exchange(int *mail, int *ready, int *out)
{
    int pair = blockIdx.x / 2, t = threadIdx.x, base = pair * BLOCK;
    cuda::atomic_ref<int, cuda::thread_scope_device> flag(ready[pair]);
    if (blockIdx.x % 2 == 0) {
        mail[base + t] = 7 * (base + t);
        __syncthreads();
        if (t == 0)
            flag.store(1, cuda::memory_order_release);
    } else {
        if (t == 0)
            while (flag.load(cuda::memory_order_acquire) == 0) {
            }
        __syncthreads();
        out[base + t] = mail[base + BLOCK - 1 - t];
    }
}

int main()
{
    std::vector<int> want(N), got(N);
    for (int i = 0; i < N; i++)
        want[i] = 7 * (i / BLOCK * BLOCK + BLOCK - 1 - i % BLOCK);
    int *mail, *ready, *out;
    cudaMalloc(&mail, N * sizeof(int));
    cudaMalloc(&ready, PAIRS * sizeof(int));
    cudaMalloc(&out, N * sizeof(int));
    cudaMemset(ready, 0, PAIRS * sizeof(int));
    exchange<<<2 * PAIRS, BLOCK>>>(mail, ready, out);
    cudaMemcpy(got.data(), out, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(mail);
    cudaFree(ready);
    cudaFree(out);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
