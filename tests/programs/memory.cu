// Allocates and uses memory as each of its arguments says, in order. Sizes are in MiB.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

constexpr size_t MiB = 1 << 20;

__global__ void nothing(int *out)
{
    *out = 1;
}

// No two neighbours write neighbouring elements, so each element needs a shadow cell of its own.
template <typename T> __global__ void scatter(T *cells, size_t count)
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count)
        cells[i * 1000003 % count] += 1;
}

template <typename T> void use(void *memory, size_t bytes)
{
    size_t count = bytes / sizeof(T);
    cudaMemset(memory, 0, bytes);
    scatter<<<count / 256, 256>>>((T *)memory, count);
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

cudaError_t allocate(const std::string &kind, size_t bytes, void **memory)
{
    size_t pitch;
    cudaChannelFormatDesc texel = cudaCreateChannelDesc<float>();
    if (kind == "managed")
        return cudaMallocManaged(memory, bytes);
    if (kind == "pinned")
        return cudaMallocHost(memory, bytes);
    if (kind == "registered")
        return cudaHostRegister(*memory = malloc(bytes), bytes, 0);
    if (kind == "pool")
        return cudaMallocAsync(memory, bytes, 0);
    if (kind == "pitched")
        return cudaMallocPitch(memory, &pitch, 4096, bytes / 4096);
    if (kind == "array")
        return cudaMallocArray((cudaArray_t *)memory, &texel, 8192, bytes / 32768);
    return cudaMalloc(memory, bytes);
}

int main(int, char **argv)
{
    int *cell;
    void *last = nullptr;
    size_t size = 0, available, total;
    cudaMalloc(&cell, sizeof(int));
    for (char **word = argv + 1; *word; word++) {
        std::string act = *word;
        cudaMemGetInfo(&available, &total);
        if (act == "launch") {
            nothing<<<1, 1>>>(cell);
        } else if (act == "sizes") {
            cudaDeviceProp device;
            cudaGetDeviceProperties(&device, 0);
            printf("%zu %zu %zu\n", available, total, device.totalGlobalMem);
        } else if (act == "probe") {
            std::vector<void *> taken;
            while (cudaMalloc(&last, MiB) == cudaSuccess)
                taken.push_back(last);
            for (void *memory : taken)
                cudaFree(memory);
            printf("%zu\n", taken.size());
        } else if (act == "use-words") {
            use<int>(last, size / MiB * MiB);
        } else if (act == "use-bytes") {
            use<char>(last, size);
        } else if (act == "use-last") {
            nothing<<<1, 1>>>((int *)last);
        } else if (act == "host") {
            size = atol(*++word) * MiB;
            last = memset(malloc(size), 1, size);
        } else {
            size = strcmp(*++word, "all") ? atol(*word) * MiB : available;
            printf("%s\n", cudaGetErrorName(allocate(act, size, &last)));
        }
        fflush(stdout);
    }
}
