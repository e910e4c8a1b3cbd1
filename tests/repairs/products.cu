// As within_blocks.cu, for races with wgmma.
#include <cstdint>
#include <cstdio>
#include <cuda_fp16.h>

const int M = 64, N = 8, K = 16, ROUNDS = 4, THREADS = 128;

#define SUMS "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
#define WGMMA "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %5, 1,1,1,0,0;"

__device__ uint64_t describe(const half *tile)
{
    return (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 8ull << 16 | 16ull << 32;
}

__device__ void fill(half *tile, int size, int value)
{
    for (int i = threadIdx.x; i < size; i += THREADS)
        tile[i] = value;
}

__device__ void publish()
{
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

template <int pending> __device__ void warpgroup_wait(float *d)
{
    asm volatile("wgmma.wait_group.sync.aligned %4;" : SUMS : "n"(pending) : "memory");
}

__global__ void leaves_too_many(float *out)
{
    __shared__ alignas(128) half a[M * K], b[2][N * K];
    float d[4] = {};
    fill(a, M * K, 1);
    for (int round = 0; round < ROUNDS; round++) {
        b[round % 2][threadIdx.x] = 1; // fix: make the wait on line 44 leave only 1 group
        publish();
        asm volatile(WGMMA:SUMS : "l"(describe(a)), "l"(describe(b[round % 2])));
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        warpgroup_wait<2>(d);
        __syncthreads();
    }
    warpgroup_wait<0>(d);
    out[threadIdx.x] = d[0] + d[1] + d[2] + d[3];
}

__global__ void never_waits(float *out)
{
    __shared__ alignas(128) half a[M * K], b[N * K];
    float d[4] = {};
    fill(a, M * K, ROUNDS);
    fill(b, N * K, 1);
    publish();
    asm volatile(WGMMA:SUMS : "l"(describe(a)), "l"(describe(b)));
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    out[threadIdx.x] = d[0] + d[1] + d[2] + d[3]; // fix: put wgmma.wait_group.* 0 after line 59
}

__global__ void never_commits(float *out)
{
    __shared__ alignas(128) half a[M * K], b[N * K];
    float d[4] = {};
    fill(a, M * K, ROUNDS);
    fill(b, N * K, 1);
    publish();
    asm volatile(WGMMA:SUMS : "l"(describe(a)), "l"(describe(b))); // fix: commit.* after line 70
    warpgroup_wait<0>(d);
    out[threadIdx.x] = d[0] + d[1] + d[2] + d[3];
}

int main()
{
    bool is_right = true;
    for (auto kernel : {leaves_too_many, never_waits, never_commits}) {
        float *out, got[THREADS];
        cudaMalloc(&out, sizeof got);
        kernel<<<1, THREADS>>>(out);
        is_right &= !cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost);
        for (float sum : got)
            is_right &= sum == 4 * K * ROUNDS;
    }
    puts(is_right ? "ok" : "wrong");
}
