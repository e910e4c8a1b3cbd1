// As within_blocks.cu, for races with bulk copies.
#include <cstdio>
#include <cuda/ptx>

using namespace cuda::ptx;

const int N = 64, TILES = 4;

__device__ void store_tile(int *out, int t, const int *tile)
{
    cp_async_bulk(space_global, space_shared, out + t * N, tile, N * sizeof(int));
}

__global__ void lacks_fence(int *out)
{
    __shared__ alignas(128) int tiles[TILES][N];
    for (int t = 0; t < TILES; t++)
        tiles[t][threadIdx.x] = t; // fix: put a proxy fence .* after the loop
    __syncthreads();
    if (threadIdx.x == 0) {
        cp_async_bulk(space_global, space_shared, out, tiles, sizeof tiles);
        cp_async_bulk_commit_group();
        cp_async_bulk_wait_group(n32_t<0>());
    }
}

__global__ void lacks_everything(int *out)
{
    __shared__ alignas(128) int tile[N];
    for (int t = 0; t < TILES; t++) {
        tile[threadIdx.x] = t; // fix: commit_group and .*read 0.*__syncthreads.*proxy fence
        if (threadIdx.x == 0)
            cp_async_bulk(space_global, space_shared, out + t * N, tile, sizeof tile);
    }
}

__global__ void leaves_too_many(int *out)
{
    __shared__ alignas(128) int tiles[2][N];
    for (int t = 0; t < TILES; t++) {
        tiles[t % 2][threadIdx.x] = t; // fix: make the wait on line 47 leave only 1 group
        fence_proxy_async();
        __syncthreads();
        if (threadIdx.x == 0) {
            store_tile(out, t, tiles[t % 2]);
            cp_async_bulk_commit_group();
            cp_async_bulk_wait_group_read(n32_t<2>());
        }
        __syncthreads();
    }
    cp_async_bulk_wait_group_read(n32_t<0>());
}

__global__ void exits_early(int *out)
{
    __shared__ alignas(128) int tiles[TILES][N];
    for (int t = 0; t < TILES; t++)
        tiles[t][threadIdx.x] = t;
    fence_proxy_async();
    __syncthreads();
    if (threadIdx.x == 0) {
        cp_async_bulk(space_global, space_shared, out, tiles, sizeof tiles); // fix: at the end
        cp_async_bulk_commit_group();
    }
}

__global__ void waits_late(int *out)
{
    __shared__ alignas(128) int tile[N];
    __shared__ uint64_t full;
    if (threadIdx.x == 0) {
        mbarrier_init(&full, 1);
        mbarrier_arrive_expect_tx(sem_release, scope_cta, space_shared, &full, sizeof tile);
        cp_async_bulk(space_cluster, space_global, tile, out, sizeof tile, &full);
    }
    __syncthreads();
    int value = tile[threadIdx.x]; // fix: move line 78 to before line 77
    while (!mbarrier_try_wait_parity(&full, 0)) {
    }
    for (int t = 1; t < TILES; t++)
        out[t * N + threadIdx.x] = value + t;
}

__global__ void one_warp_waits(int *out)
{
    __shared__ alignas(128) int row[N];
    __shared__ uint64_t full;
    if (threadIdx.x == 0) {
        mbarrier_init(&full, 1);
        mbarrier_arrive_expect_tx(sem_release, scope_cta, space_shared, &full, sizeof row);
        cp_async_bulk(space_cluster, space_global, row, out, sizeof row, &full);
    }
    __syncthreads();
    int warp = threadIdx.x / 32, value;
    if (warp == 0) {
        while (!mbarrier_try_wait_parity(&full, 0)) {
        }
        value = row[threadIdx.x];
    } else {
        value = 2 * row[threadIdx.x - 32]; // fix: put while .*try_wait_parity.* after line 93
    }
    for (int t = 1; t < TILES; t++)
        out[t * N + threadIdx.x] = value + t;
}

bool numbers_tiles(void (*kernel)(int *))
{
    int *out, got[TILES * N];
    cudaMalloc(&out, sizeof got);
    cudaMemset(out, 0, sizeof got);
    kernel<<<1, N>>>(out);
    bool is_right = !cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost);
    for (int i = 0; i < TILES * N; i++)
        is_right &= got[i] == i / N;
    return is_right;
}

int main()
{
    bool is_right = true;
    for (auto kernel :
         {lacks_fence, lacks_everything, leaves_too_many, exits_early, waits_late, one_warp_waits})
        is_right &= numbers_tiles(kernel);
    puts(is_right ? "ok" : "wrong");
}
