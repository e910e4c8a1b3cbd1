// As within_blocks.cu, for the blocks of a cluster.
#include <cooperative_groups.h>
#include <cstdio>

namespace cg = cooperative_groups;

const int N = 64, BLOCKS = 4;

__global__ void __cluster_dims__(2) block_barrier_only(int *out)
{
    cg::cluster_group cluster = cg::this_cluster();
    __shared__ int row[N];
    row[threadIdx.x] = 2; // fix: put cluster.sync\(\) in place of the one on line 14
    __syncthreads();
    atomicAdd(out, cluster.map_shared_rank(row, cluster.block_rank() ^ 1)[threadIdx.x]);
    cluster.sync();
}

__global__ void __cluster_dims__(2) leaves_early(int *out)
{
    cg::cluster_group cluster = cg::this_cluster();
    __shared__ int total;
    if (threadIdx.x == 0)
        total = 3;
    cluster.sync();
    if (cluster.block_rank() == 0 && threadIdx.x == 0) {
        int other = *cluster.map_shared_rank(&total, 1); // fix: at the end of the kernel\.
        atomicAdd(out, total + other);
    }
}

__global__ void __cluster_dims__(2) visits_early(int *out)
{
    cg::cluster_group cluster = cg::this_cluster();
    __shared__ int inbox[N];
    int *theirs = cluster.map_shared_rank(inbox, cluster.block_rank() ^ 1);
    theirs[threadIdx.x] = 5; // fix: put cluster.sync\(\) before line 37
    cluster.sync();
    atomicAdd(out, inbox[threadIdx.x]);
}

__global__ void __cluster_dims__(2) pairs_in_global_memory(int *out)
{
    out[1 + blockIdx.x * N + threadIdx.x] = 7; // fix: this_cluster\(\).sync\(\) after line 44
    atomicAdd(out, out[1 + (blockIdx.x ^ 1) * N + threadIdx.x]);
}

bool gives(int wanted, void (*kernel)(int *))
{
    int *out, got = 0;
    cudaMalloc(&out, (1 + BLOCKS * N) * sizeof(int));
    cudaMemset(out, 0, (1 + BLOCKS * N) * sizeof(int));
    kernel<<<BLOCKS, N>>>(out);
    cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost);
    return got == wanted;
}

int main()
{
    bool is_right = gives(2 * BLOCKS * N, block_barrier_only);
    is_right &= gives(3 * BLOCKS, leaves_early);
    is_right &= gives(5 * BLOCKS * N, visits_early);
    is_right &= gives(7 * BLOCKS * N, pairs_in_global_memory);
    puts(is_right ? "ok" : "wrong");
}
