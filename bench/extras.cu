// Work of any size, beside the six workloads: a sort, scattered and plain accesses, tiny launches.
// Usage: extras SCALE [NAME]. Prints "NAME SECONDS" for each; exits 1 on a wrong result.
#include <cub/device/device_radix_sort.cuh>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int BLOCK = 256, TINY_LAUNCHES = 100000;
constexpr unsigned long long STRIDE = 1000003; // a prime, so that its multiples reach every element

__global__ void scatter(const unsigned *in, unsigned *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i * STRIDE % n] = in[(i + 1) * STRIDE % n];
}

__global__ void sweep(const unsigned *in, unsigned *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] += in[i];
}

__global__ void increment(unsigned *counts)
{
    counts[threadIdx.x]++;
}

int main(int argc, char **argv)
{
    const int n = (argc > 1 ? atoi(argv[1]) : 1) << 20;
    const size_t bytes = n * sizeof(unsigned);
    std::vector<unsigned> keys(n), got(n);
    for (int i = 0; i < n; i++)
        keys[i] = i * 2654435761u;
    unsigned *in, *out;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, keys.data(), bytes, cudaMemcpyHostToDevice);

    bool is_wrong = false;
    auto measure = [&](const char *name, auto work, auto is_right) {
        if (argc > 2 && strcmp(argv[2], name))
            return;
        work(true);
        cudaMemset(out, 0, bytes);
        cudaDeviceSynchronize();
        auto start = std::chrono::steady_clock::now();
        work(false);
        cudaDeviceSynchronize();
        std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
        is_wrong |= cudaMemcpy(got.data(), out, bytes, cudaMemcpyDeviceToHost) || !is_right();
        printf("%s %.6f\n", name, took.count());
        fflush(stdout);
    };

    void *room;
    size_t room_bytes = 0;
    cub::DeviceRadixSort::SortKeys(nullptr, room_bytes, in, out, n);
    cudaMalloc(&room, room_bytes);
    measure(
        "sort",
        [&](bool warms_up) {
            cub::DeviceRadixSort::SortKeys(room, room_bytes, in, out, warms_up ? 1 << 14 : n);
        },
        [&] { return std::is_sorted(got.begin(), got.end()) && got[n - 1] > got[0]; });
    measure(
        "scatter", [&](bool warms_up) { scatter<<<warms_up ? 1 : n / BLOCK, BLOCK>>>(in, out, n); },
        [&] { return got[0] == keys[STRIDE % n]; });
    measure(
        "sweep", [&](bool warms_up) { sweep<<<warms_up ? 1 : n / BLOCK, BLOCK>>>(in, out); },
        [&] { return got == keys; });
    measure(
        "launches",
        [&](bool warms_up) {
            for (int i = 0; i < (warms_up ? 1 : TINY_LAUNCHES); i++)
                increment<<<1, 32>>>(out);
        },
        [&] { return got[31] == TINY_LAUNCHES; });

    printf("device_bytes %zu\n", 2 * bytes + room_bytes);
    return is_wrong;
}
