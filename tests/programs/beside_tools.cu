// A correct program whose host touches pages that warpcheck would protect: the end of an array, one
// that a kernel has filled in part, and a flag. With an argument, it leaks a block of its own.
#include <cstdio>
#include <cstdlib>

__global__ void fill(int *values, volatile int *flag)
{
    values[0] += 1;
    __threadfence_system();
    *flag = 1;
}

int main(int count, char **)
{
    int *values, *flag, first = 0;
    cudaMallocManaged(&values, 100 * sizeof(int));
    cudaMallocHost(&flag, sizeof(int));
    values[0] = *flag = 0;
    fill<<<1, 1>>>(values, flag);
    while (!*(volatile int *)flag) {
    }
    cudaMemcpy(&first, values, sizeof first, cudaMemcpyDefault);
    for (int i = 1; i < 10 * count - 10; i++)
        printf("%p\n", malloc(1234));
    puts(first == 1 && values[0] == 1 ? "ok" : "wrong");
}
