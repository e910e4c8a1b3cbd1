// expect: clean
// CUB's radix sort and prefix sum pass data between blocks through their own look-back protocol.
#include <algorithm>
#include <cstdio>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <vector>

const int N = 50000;

int main()
{
    std::vector<unsigned> want(N), got(N);
    for (int i = 0; i < N; i++)
        want[i] = i * 2654435761u >> 16;
    unsigned *keys, *sorted, *sums;
    cudaMalloc(&keys, N * sizeof(unsigned));
    cudaMalloc(&sorted, N * sizeof(unsigned));
    cudaMalloc(&sums, N * sizeof(unsigned));
    cudaMemcpy(keys, want.data(), N * sizeof(unsigned), cudaMemcpyHostToDevice);

    size_t sort_bytes = 0, scan_bytes = 0;
    cub::DeviceRadixSort::SortKeys(nullptr, sort_bytes, keys, sorted, N);
    cub::DeviceScan::InclusiveSum(nullptr, scan_bytes, sorted, sums, N);
    void *scratch;
    cudaMalloc(&scratch, std::max(sort_bytes, scan_bytes));
    cub::DeviceRadixSort::SortKeys(scratch, sort_bytes, keys, sorted, N);
    cub::DeviceScan::InclusiveSum(scratch, scan_bytes, sorted, sums, N);
    cudaMemcpy(got.data(), sums, N * sizeof(unsigned), cudaMemcpyDeviceToHost);
    cudaFree(scratch);
    cudaFree(keys);
    cudaFree(sorted);
    cudaFree(sums);

    std::sort(want.begin(), want.end());
    std::partial_sum(want.begin(), want.end(), want.begin());
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
