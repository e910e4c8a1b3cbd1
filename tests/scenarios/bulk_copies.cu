// Bulk and tensor copies, clusters and dependent launches, in the sizes and shapes that matter to
// the GPU engine's sampling.
// nvcc: -gencode=arch=compute_90a,code=compute_90a
#include "scenario.h"

#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda/ptx>

using namespace cuda::ptx;
using cooperative_groups::this_cluster;

const int N = 256, BYTES = N * sizeof(int);

__device__ void set_up(uint64_t *barrier)
{
    if (threadIdx.x == 0) {
        mbarrier_init(barrier, 1);
        fence_proxy_async();
    }
    __syncthreads();
}

__device__ void expect(uint64_t *barrier, uint32_t bytes)
{
    mbarrier_arrive_expect_tx(sem_release, scope_cta, space_shared, barrier, bytes);
}

__device__ void await(uint64_t *barrier, uint32_t parity = 0)
{
    while (!mbarrier_try_wait_parity(barrier, parity)) {
    }
}

__device__ void await_stores()
{
    cp_async_bulk_commit_group();
    cp_async_bulk_wait_group(n32_t<0>());
}

// --- Bulk copies

enum Mistake { NONE, NO_WAIT, NO_BARRIER, NO_STORE_WAIT, SAME_TARGET, NO_FINAL_WAIT };

// The mistake is made only by the last block.
__global__ void add_one(int *out, const int *in, int rounds, Mistake given)
{
    __shared__ alignas(128) int tile[N], result[N];
    __shared__ uint64_t full;
    Mistake mistake = blockIdx.x + 1 == gridDim.x ? given : NONE;
    set_up(&full);
    for (int round = 0; round < rounds; round++) {
        int at = (blockIdx.x * rounds + round) * N;
        if (threadIdx.x == 0) {
            expect(&full, BYTES);
            cp_async_bulk(space_cluster, space_global, tile, in + at, BYTES, &full); // <- *
        }
        if (mistake != NO_WAIT)
            await(&full, round % 2);
        result[threadIdx.x] = tile[threadIdx.x] + 1; // <- *
        await(&full, round % 2);
        fence_proxy_async();
        if (mistake != NO_BARRIER)
            __syncthreads();
        if (threadIdx.x == 0) {
            int *to = out + (mistake == SAME_TARGET ? 0 : at);
            cp_async_bulk(space_global, space_shared, to, result, BYTES); // <- *
            if (mistake != NO_FINAL_WAIT && (mistake != NO_STORE_WAIT || round + 1 == rounds))
                await_stores();
        }
        __syncthreads();
    }
}

const int BLOCKS = 200, ROUNDS = 3, ALL = BLOCKS * ROUNDS * N;

static bool adds_one(Mistake mistake, int *in = device_sequence(ALL), int count = ALL)
{
    int *out = device_unwritten<int>(count);
    add_one<<<BLOCKS, N>>>(out, in, ROUNDS, mistake);
    return holds(out, count, [](int i) { return i + 1; });
}

// expect: clean
SCENARIO(tiles_in_and_out)
{
    return adds_one(NONE);
}

// expect: out-of-bounds
SCENARIO(source_overruns)
{
    return adds_one(NONE, device_sequence(ALL - 4));
}

// expect: out-of-bounds
SCENARIO(target_overruns)
{
    return adds_one(NONE, device_sequence(ALL), ALL - 4);
}

// expect: misaligned-access
SCENARIO(source_is_misaligned)
{
    return adds_one(NONE, device_sequence(ALL + 1) + 1);
}

// expect: uninitialized-read
SCENARIO(source_is_unwritten)
{
    return adds_one(NONE, device_unwritten<int>(ALL));
}

// expect: shared-race
SCENARIO(last_block_does_not_wait)
{
    return adds_one(NO_WAIT);
}

// expect: shared-race
SCENARIO(store_comes_too_soon)
{
    return adds_one(NO_BARRIER);
}

// expect: shared-race
SCENARIO(store_is_not_awaited)
{
    return adds_one(NO_STORE_WAIT);
}

// expect: global-race
SCENARIO(blocks_store_one_tile)
{
    add_one<<<BLOCKS, N>>>(device_zeros<int>(ALL), device_sequence(ALL), 1, SAME_TARGET);
    return true;
}

// expect: use-after-free
SCENARIO(exit_during_a_store)
{
    add_one<<<1, N>>>(device_zeros<int>(N), device_sequence(N), 1, NO_FINAL_WAIT);
    return true;
}

// --- Tensor copies

const int SIDE = 16;

static CUtensorMap map_of(int *matrix, cuuint64_t side)
{
    decltype(&cuTensorMapEncodeTiled) encode;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000,
                                     cudaEnableDefault);
    cuuint64_t sizes[] = {side, side}, pitch[] = {side * sizeof(int)};
    cuuint32_t box[] = {SIDE, SIDE}, steps[] = {1, 1};
    CUtensorMap map;
    encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, pitch, box, steps,
           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
           CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return map;
}

__device__ void copy_box(const CUtensorMap *to, const CUtensorMap *from, int step)
{
    __shared__ alignas(128) int tile[N];
    __shared__ uint64_t full;
    int at[] = {int(blockIdx.x * SIDE), int(blockIdx.y * step)};
    set_up(&full);
    fence_proxy_tensormap_generic(sem_acquire, scope_gpu, from, n32_t<128>());
    expect(&full, BYTES);
    cp_async_bulk_tensor(space_cluster, space_global, tile, from, at, &full); // <- *
    await(&full);
    cp_async_bulk_tensor(space_global, space_shared, to, at, tile);
    await_stores();
}

__global__ void copy_matrix(const __grid_constant__ CUtensorMap to, const CUtensorMap *from,
                            int step)
{
    copy_box(&to, from, step);
}

// One map is an argument, and the other lies in global memory. The last boxes stick out.
static bool copies_matrix(int rows, int step)
{
    const int side = 300, boxes = side / SIDE + 1;
    int *to = device_unwritten<int>(side * side);
    CUtensorMap *from = to_device<CUtensorMap>({map_of(device_sequence(side * rows), side)});
    copy_matrix<<<dim3(boxes, boxes), 1>>>(map_of(to, side), from, step);
    return holds(to, side * rows, [](int i) { return i; });
}

// expect: clean
SCENARIO(matrix_is_copied_in_boxes)
{
    return copies_matrix(300, SIDE);
}

// expect: out-of-bounds
SCENARIO(map_is_larger_than_its_array)
{
    return copies_matrix(299, SIDE);
}

// The warp points a copy of the map at another matrix.
__global__ void redirect(CUtensorMap *map, const int *matrix)
{
    __shared__ alignas(128) CUtensorMap copy;
    reinterpret_cast<int *>(&copy)[threadIdx.x] = reinterpret_cast<int *>(map)[threadIdx.x];
    __syncwarp();
    if (threadIdx.x == 0)
        tensormap_replace_global_address(space_shared, &copy, uint64_t(matrix));
    __syncwarp();
    tensormap_cp_fenceproxy(sem_release, scope_gpu, map, &copy, n32_t<128>());
}

static bool copies_redirected(int count)
{
    int *to = device_unwritten<int>(N);
    CUtensorMap *from = to_device<CUtensorMap>({map_of(device_zeros<int>(N), SIDE)});
    redirect<<<1, 32>>>(from, device_sequence(count));
    copy_matrix<<<1, 1>>>(map_of(to, SIDE), from, SIDE);
    return holds(to, N, [](int i) { return i; });
}

// expect: clean
SCENARIO(map_is_changed_by_a_kernel)
{
    return copies_redirected(N);
}

// expect: out-of-bounds
SCENARIO(changed_map_is_too_large)
{
    return copies_redirected(N - 4);
}

// --- Clusters

enum Lapse { NO_LAPSE, TOO_EARLY, TOO_LATE, UNORDERED, PAST_THE_ARRAY, PAST_THE_CLUSTER };

__global__ void __cluster_dims__(2) swap_halves(int *out, Lapse lapse)
{
    __shared__ int values[N];
    unsigned peer = lapse == PAST_THE_CLUSTER ? 2 : 1 - this_cluster().block_rank();
    int *theirs = this_cluster().map_shared_rank(values, peer);
    if (lapse != TOO_EARLY)
        this_cluster().sync();
    theirs[threadIdx.x + (lapse == PAST_THE_ARRAY)] = threadIdx.x; // <- *
    if (lapse != UNORDERED)
        this_cluster().sync();
    int value = values[N - 1 - threadIdx.x]; // <- peers_store_is_not_awaited
    out[blockIdx.x * N + threadIdx.x] = lapse == TOO_LATE ? theirs[threadIdx.x] : value; // <- *
    if (lapse != TOO_LATE)
        this_cluster().sync();
}

static bool swaps(Lapse lapse)
{
    int *out = device_zeros<int>(8 * N);
    swap_halves<<<8, N>>>(out, lapse);
    return lapse || holds(out, 8 * N, [](int i) { return N - 1 - i % N; });
}

// expect: clean
SCENARIO(blocks_swap_halves)
{
    return swaps(NO_LAPSE);
}

// expect: use-after-free
SCENARIO(peer_has_not_started)
{
    return swaps(TOO_EARLY);
}

// expect: use-after-free
SCENARIO(peer_may_have_exited)
{
    return swaps(TOO_LATE);
}

// expect: shared-race
SCENARIO(peers_store_is_not_awaited)
{
    return swaps(UNORDERED);
}

// expect: out-of-bounds
SCENARIO(overrun_in_a_peer)
{
    return swaps(PAST_THE_ARRAY);
}

// expect: out-of-bounds
SCENARIO(rank_past_the_cluster)
{
    return swaps(PAST_THE_CLUSTER);
}

// Rank 0 copies a tile to both blocks, and each sends its first word on to the other.
__global__ void __cluster_dims__(2) broadcast(int *out, const int *in)
{
    __shared__ alignas(128) int tile[N];
    __shared__ int word;
    __shared__ uint64_t full, sent;
    unsigned peer = 1 - this_cluster().block_rank();
    set_up(&full);
    set_up(&sent);
    this_cluster().sync();
    if (threadIdx.x == 0) {
        expect(&full, BYTES);
        expect(&sent, sizeof word);
        if (peer)
            cp_async_bulk(space_cluster, space_global, tile, in, BYTES, &full, uint16_t(3));
    }
    await(&full);
    if (threadIdx.x == 0)
        st_async(this_cluster().map_shared_rank(&word, peer), tile[1],
                 this_cluster().map_shared_rank(&sent, peer));
    await(&sent);
    out[blockIdx.x * N + threadIdx.x] = tile[threadIdx.x] + word;
}

// expect: clean
SCENARIO(multicast_and_asynchronous_store)
{
    int *out = device_unwritten<int>(4 * N);
    broadcast<<<4, N>>>(out, device_sequence(N));
    return holds(out, 4 * N, [](int i) { return i % N + 1; });
}

// --- Dependent launches

__global__ void produce(int *values)
{
    cudaTriggerProgrammaticLaunchCompletion();
    values[threadIdx.x] = 1; // <- read_before_the_dependency
}

// One thread waits for its block. `early` is read ahead of that.
__global__ void consume(int *values, const int *early)
{
    int value = early[threadIdx.x]; // <- read_before_the_dependency
    if (threadIdx.x == 0)
        cudaGridDependencySynchronize();
    __syncthreads();
    values[threadIdx.x] += value;
}

static bool depends(int offset)
{
    int *values = device_zeros<int>(2 * N);
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, N, 0, nullptr, &early, 1};
    produce<<<1, N>>>(values);
    cudaLaunchKernelEx(&config, consume, values, values + offset);
    return holds(values, N, [](int) { return 1; });
}

// expect: clean
SCENARIO(other_data_is_read_early)
{
    return depends(N);
}

// expect: stream-race
SCENARIO(read_before_the_dependency)
{
    return depends(0);
}
