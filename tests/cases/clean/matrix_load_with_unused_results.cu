// expect: clean
// Only the first of ldmatrix's four results is used. The others must not land on other values.
#include <cstdio>

__global__ void first_words(unsigned *out)
{
    __shared__ __align__(16) unsigned rows[32][4];
    for (int i = 0; i < 4; i++)
        rows[threadIdx.x][i] = 4 * threadIdx.x + i;
    __syncthreads();
    unsigned first;
    asm volatile("{ .reg .b32 b, c, d;"
                 "ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, b, c, d}, [%1]; }"
                 : "=r"(first)
                 : "r"((unsigned)__cvta_generic_to_shared(rows[threadIdx.x]))
                 : "memory");
    out[threadIdx.x] = first;
}

int main()
{
    unsigned *out, got[32];
    cudaMalloc(&out, sizeof got);
    first_words<<<1, 32>>>(out);
    cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost);
    cudaFree(out);
    bool is_right = true;
    for (unsigned i = 0; i < 32; i++)
        is_right &= got[i] == i;
    puts(is_right ? "ok" : "wrong");
    return !is_right;
}
