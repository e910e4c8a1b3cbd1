// examples/cipher in C++, with helpers. The map's next value is computed and dropped.
#include <cstdio>

__device__ double next(double x)
{
    return 3.99 * x * (1 - x);
}

__device__ int site_of(double x)
{
    if (x < 0.2 || x >= 0.8)
        return -1;
    return int((x - 0.2) / 0.6 * 256);
}

__global__ void encrypt(const char *text, double key, int *counts)
{
    double x = key;
    for (int steps = 1; steps < 60000; steps++) {
        next(x);
        if (site_of(x) == text[threadIdx.x]) {
            // uninitialized-copy: -1 | 32 to 119 | 0.1234567 (the argument key) never changes
            counts[threadIdx.x] = steps;
            break;
        }
    }
}

int main()
{
    char *text;
    int *counts, cipher[14];
    cudaMalloc(&text, 14);
    cudaMalloc(&counts, sizeof cipher);
    cudaMemcpy(text, "attack at dawn", 14, cudaMemcpyHostToDevice);
    encrypt<<<1, 14>>>(text, 0.1234567, counts);
    cudaMemcpy(cipher, counts, sizeof cipher, cudaMemcpyDeviceToHost);
    puts(cipher[0] ? "ok" : "wrong");
}
