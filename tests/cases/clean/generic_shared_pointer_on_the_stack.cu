// expect: clean
// A generic pointer to shared memory is stored in a frame and loaded again. The asm converts the
// variable's 64-bit address directly, where nvcc would go through a 32-bit register.
#include <cstdio>

__shared__ int tile[32];

struct View {
    int *data;
    int size;
};

__global__ void reverse(int *out)
{
    int *generic;
    asm("cvta.shared.u64 %0, tile;" : "=l"(generic));
    View view;
    view.data = generic;
    view.data[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[31 - threadIdx.x];
}

int main()
{
    int *out, first = 0;
    cudaMalloc(&out, 32 * sizeof(int));
    reverse<<<1, 32>>>(out);
    cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost);
    cudaFree(out);
    puts(first == 31 ? "ok" : "wrong");
    return first != 31;
}
