// expect: uninitialized-read
// A counter fresh from cudaMalloc is incremented on the assumption that it starts at zero.
#include <cstdio>
#include <vector>

const int N = 4096, LIMIT = 60;

__global__ void count_above(const int *values, int limit, int *count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (values[i] > limit)
        atomicAdd(count, 1); // <- here
}

int main()
{
    std::vector<int> input(N);
    int want = 0, got = -1;
    for (int i = 0; i < N; i++) {
        input[i] = i * 17 % 100;
        want += input[i] > LIMIT;
    }
    int *values, *count;
    cudaMalloc(&values, N * sizeof(int));
    cudaMalloc(&count, sizeof(int));
    cudaMemcpy(values, input.data(), N * sizeof(int), cudaMemcpyHostToDevice);
#ifdef FIXED
    cudaMemset(count, 0, sizeof(int));
#endif
    count_above<<<N / 256, 256>>>(values, LIMIT, count);
    cudaMemcpy(&got, count, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(values);
    cudaFree(count);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
