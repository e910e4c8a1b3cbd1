// expect: clean
// Struct padding and never-filled slots are copied on the device and to the host, but their values
// are never used.
#include <cstdio>
#include <vector>

const int CAPACITY = 256, USED = 100;

struct alignas(16) Record {
    char tag; // seven bytes of padding follow
    double value;
};

__global__ void fill(Record *records, int used)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= used)
        return;
    records[i].tag = 'a' + i % 26;
    records[i].value = 0.25 * i;
}

__global__ void duplicate(const Record *from, Record *to)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i];
}

int main()
{
    std::vector<Record> got(CAPACITY);
    const size_t bytes = CAPACITY * sizeof(Record);
    Record *first, *second, *third;
    cudaMalloc(&first, bytes);
    cudaMalloc(&second, bytes);
    cudaMalloc(&third, bytes);
    fill<<<CAPACITY / 64, 64>>>(first, USED);
    duplicate<<<CAPACITY / 64, 64>>>(first, second);
    cudaMemcpy(third, second, bytes, cudaMemcpyDeviceToDevice);
    cudaMemcpy(got.data(), third, bytes, cudaMemcpyDeviceToHost);
    cudaFree(first);
    cudaFree(second);
    cudaFree(third);
    bool ok = true;
    for (int i = 0; i < USED; i++)
        ok = ok && got[i].tag == 'a' + i % 26 && got[i].value == 0.25 * i;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
