// expect: global-race
// Every block updates the same global counters with an atomic that is only atomic within one block.
#include <cstdio>
#include <vector>

const int N = 8192, BINS = 16;

__global__ void count_labels(const int *labels, int *counts)
{
    int label = labels[blockIdx.x * blockDim.x + threadIdx.x];
#ifdef FIXED
    atomicAdd(&counts[label], 1);
#else
    atomicAdd_block(&counts[label], 1); // <- here
#endif
}

int main()
{
    std::vector<int> input(N), want(BINS, 0), got(BINS);
    for (int i = 0; i < N; i++) {
        input[i] = (i * 7 + i / 5) % BINS;
        want[input[i]]++;
    }
    int *labels, *counts;
    cudaMalloc(&labels, N * sizeof(int));
    cudaMalloc(&counts, BINS * sizeof(int));
    cudaMemcpy(labels, input.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemset(counts, 0, BINS * sizeof(int));
    count_labels<<<N / 256, 256>>>(labels, counts);
    cudaMemcpy(got.data(), counts, BINS * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(labels);
    cudaFree(counts);
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
