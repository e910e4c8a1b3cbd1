// As within_blocks.cu, for kernels that lack a part of their own synchronization.
#include <cstdio>
#include <cuda/barrier>
#include <cuda/semaphore>

const int N = 64, ROUNDS = 3;

__global__ void teams(int *out)
{
    __shared__ int rows[2][N];
    int team = threadIdx.x / N, rank = threadIdx.x % N, sum = 0;
    for (int round = 0; round <= team; round++) {
        rows[team][rank] = round + 1; // fix: put asm volatile\("bar.sync %0, 64;".* after line 13
        sum += rows[team][N - 1 - rank];
        asm volatile("bar.sync %0, 64;" ::"r"(1 + team) : "memory");
    }
    atomicAdd(out, sum);
}

__global__ void only_arrives(int *out)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> filled;
    __shared__ int row[N];
    if (threadIdx.x == 0)
        init(&filled, N);
    __syncthreads();
    row[threadIdx.x] = 2; // fix: wait for the barrier where line 28 arrives
    (void)filled.arrive();
    atomicAdd(out, row[N - 1 - threadIdx.x]);
}

__device__ cuda::counting_semaphore<cuda::thread_scope_device> made(0);
__global__ void never_acquires(int *out)
{
    for (int round = 0; round < ROUNDS; round++) {
        if (blockIdx.x == 0) {
            out[1 + round] = 5; // fix: put made.acquire\(\) before line 40
            made.release();
        } else {
            out[0] += out[1 + round];
        }
    }
}

__global__ void never_arrives(int *out)
{
    __shared__ int row[32];
    if (threadIdx.x < 32) {
        row[threadIdx.x] = 3;
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory"); // fix: "bar.arrive 1, 64;".* after line 49
        atomicAdd(out, row[63 - threadIdx.x]);
    }
    __syncthreads();
}

__global__ void never_unlocks(int *out)
{
    while (atomicCAS(&out[1], 0, 1) != 0) { // fix: release the lock after line 62
    }
    __threadfence();
    out[0] = 2 * out[0] + 1;
}

struct Mutex {
    int word;
    __device__ void take()
    {
        while (atomicExch(&word, 1)) { // fix: put mutex.give\(\) before the `return` on line 84
        }
        __threadfence();
    }
    __device__ void give()
    {
        __threadfence();
        atomicExch(&word, 0);
    }
};
__device__ Mutex mutex;
__global__ void returns_with_lock(int *out)
{
    mutex.take();
    if (*out == 2)
        return;
    *out += 1;
    mutex.give();
}

bool gives(int wanted, void (*kernel)(int *), int blocks, int threads)
{
    int *out, got = 0;
    cudaMalloc(&out, N);
    cudaMemset(out, 0, N);
    kernel<<<blocks, threads>>>(out);
    cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost);
    return got == wanted;
}

int main()
{
    bool is_right = gives(4 * N, teams, 1, 2 * N);
    is_right &= gives(2 * N, only_arrives, 1, N);
    is_right &= gives(5 * ROUNDS, never_acquires, 2, 1);
    is_right &= gives(3 * 32, never_arrives, 1, N);
    is_right &= gives(15, never_unlocks, 4, 1);
    is_right &= gives(2, returns_with_lock, 4, 1);
    puts(is_right ? "ok" : "wrong");
}
