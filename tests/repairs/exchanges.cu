// As within_blocks.cu, for reads and stores that are one exchange, and for several mistakes at
// once.
#include <cstdio>

const int BLOCKS = 3, THREADS = 64, ALL = BLOCKS * THREADS, BINS = 8, BYTES = 4096;

__device__ int thread_number()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void pushes(int *head, int *next)
{
    int i = thread_number();
    next[i] = *head;
    *head = i + 1; // fix: atomicExch\(head, i \+ 1\)
}

__global__ void visits(int *count, int *seen)
{
    int node = thread_number() % 10;
    if (!seen[node]) {
        seen[node] = 1; // fix: atomicCAS\(&seen\[node\], 0, 1\)
        atomicAdd(count, 1);
    }
}

__global__ void inserts(int *count, int *keys)
{
    int key = thread_number() % 13 + 1;
    for (int slot = key * key % 17;; slot = (slot + 1) % 17) {
        int owner = keys[slot];
        if (owner == 0)
            keys[slot] = key; // fix: atomicCAS\(&keys\[slot\], 0, key\)
        if (owner == 0 || owner == key) {
            atomicAdd(count, owner == 0);
            return;
        }
    }
}

__global__ void histogram(int *counts, int *)
{
    __shared__ int own[BINS];
    int t = threadIdx.x;
    if (t < BINS)
        own[t] = 0;
    own[t % BINS]++; // fix: __syncthreads.*atomicAdd.*__syncthreads
    int total = own[t % BINS];
    if (t < BINS)
        counts[t] += total; // fix: atomicAdd\(&counts\[t\], total\)
}

__device__ int draw(int *next)
{
    return (*next)++; // fix: atomicAdd\(.*next.*, 1\)
}
__global__ void draws_twice(int *next, int *owners)
{
    int ticket = draw(next);
    atomicAdd(&owners[(ticket + draw(next)) % ALL], 1);
}

__global__ void tests_its_ticket(int *count, int *tickets)
{
    if (tickets[0]++ == ALL - 1) // fix: atomicAdd\(&tickets\[0\], 1\)
        *count = 7 + threadIdx.x / ALL;
}

int *first, *second;
int run(void (*kernel)(int *, int *))
{
    cudaMallocManaged(&first, BYTES);
    cudaMallocManaged(&second, BYTES);
    cudaMemset(first, 0, BYTES);
    cudaMemset(second, 0, BYTES);
    kernel<<<BLOCKS, THREADS>>>(first, second);
    cudaDeviceSynchronize();
    return *first;
}

int main()
{
    int length = 0;
    for (int i = run(pushes); i && length < ALL; i = second[i - 1])
        length++;
    bool is_right = length == ALL;
    is_right &= run(visits) == 10;
    is_right &= run(inserts) == 13;
    is_right &= run(histogram) == ALL / BINS;
    is_right &= run(draws_twice) == 2 * ALL;
    is_right &= run(tests_its_ticket) == 7;
    puts(is_right ? "ok" : "wrong");
}
