// expect: api-error
// One block is asked to hold a thread per element, over the limit of 1024, and the failed launch
// goes unchecked.
#include <cstdio>
#include <vector>

const int N = 2000;

__global__ void square(int *values, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        values[i] *= values[i];
}

int main()
{
    std::vector<int> input(N), want(N), got(N);
    for (int i = 0; i < N; i++) {
        input[i] = i;
        want[i] = i * i;
    }
    int *values;
    cudaMalloc(&values, N * sizeof(int));
    cudaMemcpy(values, input.data(), N * sizeof(int), cudaMemcpyHostToDevice);
#ifdef FIXED
    square<<<(N + 255) / 256, 256>>>(values, N);
#else
    square<<<1, N>>>(values, N); // <- here
#endif
    cudaMemcpy(got.data(), values, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(values);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
