// Clusters, bulk and tensor copies, wgmma and launches that overlap. Each kernel takes its mistake
// as an argument, so the correct and the faulty scenarios run the same code.
// nvcc: -gencode=arch=compute_90a,code=compute_90a
#include "scenario.h"

#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda/ptx>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;
using namespace cuda::ptx;

enum Mistake {
    NONE,
    NO_FENCE,
    NO_WAIT,
    NO_BARRIER,
    NO_LAST_WAIT,
    FEW_BYTES,
    MANY_BYTES,
    OLD_PHASE,
    ODD_SIZE,
    OVERRUN,
    NARROW_SCOPE,
    UNFENCED_REGISTERS,
    GAP,
    SPLIT_WARPGROUP,
};

__device__ void wait_for(uint64_t *barrier, int parity)
{
    while (!mbarrier_try_wait_parity(barrier, parity)) {
    }
}

__device__ void expect(uint64_t *barrier, uint32_t bytes)
{
    mbarrier_arrive_expect_tx(sem_release, scope_cta, space_shared, barrier, bytes);
}

// --- Bulk copies

const int TILE = 128, TILES = 4;

// A producer warp fills two stages in turn, each by two copies, for a consumer warpgroup.
template <Mistake mistake> __global__ void sum_tiles(const int *in, int *sums)
{
    __shared__ alignas(128) int tiles[2][TILE];
    __shared__ uint64_t full[2], empty[2];
    if (threadIdx.x < 2) {
        mbarrier_init(&full[threadIdx.x], 1);
        mbarrier_init(&empty[threadIdx.x], TILE);
    }
    if (threadIdx.x < TILE - (mistake == SPLIT_WARPGROUP ? 32 : 0))
        asm volatile("bar.sync 0; // consumers" ::: "memory");
    else
        asm volatile("bar.sync 0; // the producer" ::: "memory"); // <- *
    const uint32_t half = sizeof tiles[0] / 2;
    int sum = 0;
    for (int t = 0; t < TILES; t++) {
        if (threadIdx.x == TILE) {
            if (mistake != NO_BARRIER)
                wait_for(&empty[t % 2], t / 2 % 2 ^ 1);
            expect(&full[t % 2], mistake == FEW_BYTES    ? half
                                 : mistake == MANY_BYTES ? 4 * half
                                                         : 2 * half); // <- *
            for (int at = 0; at < TILE; at += TILE / 2)
                cp_async_bulk(space_cluster, space_global, &tiles[t % 2][at], // <- *
                              &in[t * TILE + at], half, &full[t % 2]);
        } else if (threadIdx.x < TILE) {
            wait_for(&full[t % 2], mistake == OLD_PHASE ? 0 : t / 2 % 2); // <- *
            sum += tiles[t % 2][threadIdx.x];                             // <- *
            (void)mbarrier_arrive(&empty[t % 2]);
        }
    }
    if (threadIdx.x < TILE)
        sums[threadIdx.x] = sum;
}

template <Mistake mistake> bool run_sum_tiles(int *in = device_sequence(TILES * TILE))
{
    int *sums = device_unwritten<int>(TILE);
    sum_tiles<mistake><<<1, TILE + 32>>>(in, sums);
    return holds(sums, TILE, [](int i) { return TILES * i + TILE * sum_below(TILES); });
}

// expect: clean
// applies: specialized-warps
SCENARIO(pipeline_of_bulk_copies)
{
    return run_sum_tiles<NONE>();
}

// expect: barrier-divergence
// needs-cpu: a GPU compares no barriers in such a kernel
SCENARIO(warpgroup_is_split_between_barriers)
{
    return run_sum_tiles<SPLIT_WARPGROUP>();
}

// expect: uninitialized-read
// needs-cpu: only it follows values through shared memory
SCENARIO(bulk_copy_of_unwritten_data)
{
    return run_sum_tiles<NONE>(device_unwritten<int>(TILES * TILE));
}

// expect: out-of-bounds
SCENARIO(bulk_copy_past_its_source)
{
    return run_sum_tiles<NONE>(device_sequence(TILES * TILE - 4));
}

// expect: deadlock
// says: an mbarrier expects 1024 bytes, and its copies bring 512
// needs-cpu: it never ends on a GPU
SCENARIO(barrier_expects_too_much)
{
    return run_sum_tiles<MANY_BYTES>();
}

// expect: shared-race
// says: the mbarrier is told to expect 256 bytes, and the copies bring 512
// needs-cpu: it may never end on a GPU
SCENARIO(barrier_expects_too_little)
{
    return run_sum_tiles<FEW_BYTES>();
}

// expect: deadlock
// says: threads wait twice for phase 0
// needs-cpu: it may never end on a GPU
SCENARIO(consumer_waits_for_an_old_phase)
{
    return run_sum_tiles<OLD_PHASE>();
}

// expect: shared-race
// needs-cpu: it may never end on a GPU
SCENARIO(producer_does_not_wait_for_empty_stage)
{
    return run_sum_tiles<NO_BARRIER>();
}

template <Mistake mistake, bool adds> __global__ void count_up(int *out)
{
    __shared__ alignas(128) int tile[TILE];
    for (int t = 0; t < TILES; t++) {
        tile[threadIdx.x] = t * TILE + threadIdx.x;
        if (mistake != NO_FENCE)
            fence_proxy_async(space_shared);
        __syncthreads();
        if (threadIdx.x == 0) {
            const uint32_t size = sizeof tile - (mistake == ODD_SIZE ? 4 : 0);
            if (adds)
                cp_reduce_async_bulk(space_global, space_shared, op_add, out + t * TILE, tile,
                                     size);
            else
                cp_async_bulk(space_global, space_shared, out + t * TILE, tile, size); // <- *
            cp_async_bulk_commit_group();
            if (mistake == NO_WAIT)
                cp_async_bulk_wait_group_read(n32_t<1>());
            else if (mistake != NO_LAST_WAIT || t < TILES - 1)
                cp_async_bulk_wait_group_read(n32_t<0>());
        }
        __syncthreads();
    }
    if (threadIdx.x == 0 && mistake == NO_WAIT)
        cp_async_bulk_wait_group_read(n32_t<0>());
}

template <Mistake mistake, bool adds = false> bool run_count_up(int blocks = 1)
{
    int *out = device_zeros<int>(TILES * TILE);
    count_up<mistake, adds><<<blocks, TILE>>>(out);
    return holds(out, TILES * TILE, [=](int i) { return blocks * i; });
}

// expect: clean
SCENARIO(bulk_stores)
{
    return run_count_up<NONE>();
}

// expect: clean
SCENARIO(blocks_reduce_in_bulk)
{
    return run_count_up<NONE, true>(3);
}

// expect: shared-race
// says: with no proxy fence between
SCENARIO(bulk_store_lacks_proxy_fence)
{
    return run_count_up<NO_FENCE>();
}

// expect: shared-race
// says: while an asynchronous copy may still read it
SCENARIO(bulk_source_is_refilled_in_flight)
{
    return run_count_up<NO_WAIT>();
}

// expect: use-after-free
// says: exits while an asynchronous copy may still read its tile
SCENARIO(block_exits_under_its_bulk_store)
{
    return run_count_up<NO_LAST_WAIT>();
}

// expect: misaligned-access
// says: the size of a bulk copy is 508 bytes
SCENARIO(bulk_size_is_no_multiple_of_16)
{
    return run_count_up<ODD_SIZE>();
}

__global__ void take_and_clear(int *values, int *out, bool waits_first)
{
    __shared__ int tile[TILE];
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"l"(
                     __cvta_generic_to_shared(tile + threadIdx.x)),
                 "l"(values + threadIdx.x));
    if (waits_first)
        asm volatile("cp.async.wait_all;" ::: "memory");
    values[threadIdx.x] = -1; // <- *
    asm volatile("cp.async.wait_all;" ::: "memory");
    out[threadIdx.x] = tile[threadIdx.x];
}

static bool run_take_and_clear(bool waits_first)
{
    int *out = device_unwritten<int>(TILE);
    take_and_clear<<<1, TILE>>>(device_sequence(TILE), out, waits_first);
    return holds(out, TILE, [](int i) { return i; });
}

// expect: clean
SCENARIO(source_is_cleared_after_the_wait)
{
    return run_take_and_clear(true);
}

// expect: global-race
// says: while an asynchronous copy from it is under way
// needs-cpu: the GPU engine takes the source to be read at once
SCENARIO(source_is_cleared_before_the_wait)
{
    return run_take_and_clear(false);
}

// --- Tensor copies

const int ROWS = 20, COLUMNS = 37, PITCH = 40, BOX = 16;

static CUtensorMap map_of(int *matrix, cuuint64_t rows = ROWS, cuuint64_t pitch = PITCH)
{
    decltype(&cuTensorMapEncodeTiled) encode;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000,
                                     cudaEnableDefault);
    cuuint64_t sizes[] = {COLUMNS, rows}, strides[] = {pitch * sizeof(int)};
    cuuint32_t box[] = {BOX, BOX}, steps[] = {1, 1};
    CUtensorMap map = {};
    encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, strides, box, steps, // <- *
           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_64B,
           CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return map;
}

__device__ void add_one_to_box(const CUtensorMap *map, int *tile)
{
    __shared__ uint64_t full;
    int at[] = {(int)blockIdx.x * BOX, (int)blockIdx.y * BOX};
    if (threadIdx.x == 0) {
        mbarrier_init(&full, 1);
        expect(&full, BOX * BOX * sizeof(int));
        cp_async_bulk_tensor(space_cluster, space_global, tile, map, at, &full); // <- *
    }
    __syncthreads();
    wait_for(&full, 0);
    tile[threadIdx.x]++;
    fence_proxy_async();
    __syncthreads();
    if (threadIdx.x == 0) {
        cp_async_bulk_tensor(space_global, space_shared, map, at, tile);
        cp_async_bulk_commit_group();
        cp_async_bulk_wait_group(n32_t<0>());
    }
}

__global__ void add_one(const __grid_constant__ CUtensorMap map, int skew)
{
    __shared__ alignas(1024) int tile[2 * BOX * BOX];
    add_one_to_box(&map, tile + skew);
}

__global__ void add_one_by_value(CUtensorMap map)
{
    __shared__ alignas(1024) int tile[BOX * BOX];
    add_one_to_box(&map, tile);
}

// A row's last 16 bytes are stored whole, so its padding gets the tile's zeros, plus one.
static bool has_one_added(const int *matrix)
{
    return holds(matrix, ROWS * PITCH, [](int i) { return i % PITCH < COLUMNS ? i + 1 : 1; });
}

// expect: clean
SCENARIO(boxes_hang_over_the_tensors_edges)
{
    int *matrix = device_sequence(ROWS * PITCH);
    add_one<<<dim3(3, 2), BOX * BOX>>>(map_of(matrix), 0);
    return has_one_added(matrix);
}

// expect: out-of-bounds
SCENARIO(tensor_map_has_too_many_rows)
{
    int *matrix = device_sequence(ROWS * PITCH);
    add_one<<<dim3(3, 2), BOX * BOX>>>(map_of(matrix, ROWS + 1), 0);
    return has_one_added(matrix);
}

// expect: api-error
// says: globalStrides[0] is 148, and must be a multiple of 16
SCENARIO(tensor_rows_lack_padding)
{
    map_of(device_sequence(ROWS * COLUMNS), ROWS, COLUMNS);
    return false;
}

// expect: misaligned-access
// says: 64 bytes past a multiple of 128
SCENARIO(box_lands_off_its_alignment)
{
    add_one<<<1, BOX * BOX>>>(map_of(device_sequence(ROWS * PITCH)), 16);
    return false;
}

// expect: invalid-pointer
// says: const __grid_constant__ CUtensorMap
// needs-cpu: a GPU faults
SCENARIO(tensor_map_is_an_ordinary_parameter)
{
    add_one_by_value<<<1, BOX * BOX>>>(map_of(device_sequence(ROWS * PITCH)));
    return false;
}

// expect: invalid-pointer
// says: no call has encoded
// needs-cpu: a GPU faults
SCENARIO(tensor_map_is_never_encoded)
{
    add_one<<<1, BOX * BOX>>>(CUtensorMap{}, 0);
    return false;
}

// --- wgmma

const int M = 64, N = 8, K = 16, ROUNDS = 3;

__device__ uint64_t describe(const half *tile)
{
    return (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 8ull << 16 | 16ull << 32;
}

#define SUMS "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])

template <Mistake mistake, bool copies> __global__ void multiply(const half *ones, float *out)
{
    __shared__ alignas(128) half a[M * K], b[N * K];
    float d[4] = {};
    for (int round = 1; round <= ROUNDS; round++) {
        for (int i = threadIdx.x; i < M * K && (!copies || round == 1); i += 128)
            a[i] = copies ? 2 : round; // <- *
        if (copies && threadIdx.x < N * K / 8)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"l"(
                             __cvta_generic_to_shared(b + 8 * threadIdx.x)),
                         "l"(ones));
        else if (!copies && (mistake != GAP || threadIdx.x))
            b[threadIdx.x] = 1;
        if (mistake != NO_FENCE)
            fence_proxy_async();
        if (mistake != NO_BARRIER)
            __syncthreads();
        asm volatile("cp.async.wait_all;" ::: "memory");
        if (mistake != UNFENCED_REGISTERS)
            asm volatile("wgmma.fence.sync.aligned;" : SUMS::"memory");
        asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %5, 1, "
                     "1, 1, 0, 0;"
                     : SUMS
                     : "l"(describe(a)), "l"(describe(b))); // <- *
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        if (round == ROUNDS ? mistake != NO_LAST_WAIT : mistake != NO_WAIT)
            asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");
        __syncthreads();
    }
    out[threadIdx.x] = d[0] + d[1] + d[2] + d[3]; // <- *
}

template <Mistake mistake, bool copies = false> bool run_multiply(int threads = 128)
{
    float *out = device_unwritten<float>(threads);
    multiply<mistake, copies><<<1, threads>>>(to_device(std::vector<half>(8, 1)), out);
    return holds(out, threads, [](int) { return 4 * 2 * K * ROUNDS; });
}

// expect: clean
SCENARIO(products_of_stored_tiles)
{
    return run_multiply<NONE>();
}

// expect: clean
// applies: copied-tile
SCENARIO(products_of_copied_tiles)
{
    return run_multiply<NONE, true>();
}

// expect: shared-race
// applies: copied-tile
// says: is written by a thread and then read by a wgmma, with no proxy fence between
SCENARIO(stored_tile_beside_a_copied_one_lacks_its_fence)
{
    return run_multiply<NO_FENCE, true>();
}

// expect: shared-race
SCENARIO(product_starts_before_other_warps_have_stored)
{
    return run_multiply<NO_BARRIER>();
}

// expect: shared-race
// says: while a wgmma may still read it
// says: proof: out[
SCENARIO(tile_is_refilled_under_a_product)
{
    return run_multiply<NO_WAIT>();
}

// expect: shared-race
// says: the accumulators of a wgmma are used while it may still write them
SCENARIO(accumulators_are_used_in_flight)
{
    return run_multiply<NO_LAST_WAIT>();
}

// expect: shared-race
// says: has no wgmma.fence before it
SCENARIO(first_product_lacks_its_fence)
{
    return run_multiply<UNFENCED_REGISTERS>();
}

// expect: uninitialized-read
// needs-cpu: only it follows values through a product
SCENARIO(product_of_a_partly_written_tile)
{
    return run_multiply<GAP>();
}

// expect: deadlock
// says: waits for 128 threads, and only 96 can arrive
// needs-cpu: it never ends on a GPU
SCENARIO(product_by_three_warps)
{
    return run_multiply<NONE, true>(96);
}

// --- Clusters

const int BLOCKS = 4, THREADS = 64;

template <Mistake mistake> __global__ void __cluster_dims__(2, 2) rotate(int *out)
{
    cg::cluster_group cluster = cg::this_cluster();
    __shared__ int values[THREADS];
    unsigned rank = cluster.block_rank(), next = (rank + 1) % (BLOCKS + (mistake == OVERRUN));
    values[threadIdx.x] = rank;
    if (mistake == NO_BARRIER) {
        __syncthreads();
    } else if (mistake == NO_FENCE) {
        barrier_cluster_arrive(sem_relaxed);
        barrier_cluster_wait();
    } else {
        cluster.sync();
    }
    int block = blockIdx.y * gridDim.x + blockIdx.x;
    out[block * THREADS + threadIdx.x] = cluster.map_shared_rank(values, next)[threadIdx.x]; // <- *
    if (mistake != NO_LAST_WAIT)
        cluster.sync();
}

template <Mistake mistake> bool run_rotate(dim3 grid = dim3(4, 2))
{
    int *out = device_zeros<int>(8 * THREADS);
    rotate<mistake><<<grid, THREADS>>>(out); // <- *
    return holds(out, 8 * THREADS,
                 [](int i) { return (i / THREADS % 2 + i / THREADS / 4 * 2 + 1) % BLOCKS; });
}

// expect: clean
SCENARIO(blocks_read_their_neighbors)
{
    return run_rotate<NONE>();
}

// expect: shared-race
// says: cluster.sync()
SCENARIO(neighbor_is_read_after_a_block_barrier)
{
    return run_rotate<NO_BARRIER>();
}

// expect: shared-race
// needs-cpu: a GPU takes each arrival to release
SCENARIO(relaxed_arrival_publishes_no_store)
{
    return run_rotate<NO_FENCE>();
}

// expect: use-after-free
// says: when that block may have exited
SCENARIO(neighbor_may_have_exited)
{
    return run_rotate<NO_LAST_WAIT>();
}

// expect: out-of-bounds
// says: the shared memory of rank 4 is read, and the cluster has 4 blocks
SCENARIO(rank_is_past_the_cluster)
{
    return run_rotate<OVERRUN>();
}

// expect: api-error
// says: the grid is not a multiple of the cluster size
SCENARIO(grid_is_no_multiple_of_the_cluster)
{
    return run_rotate<NONE>(dim3(3, 2));
}

template <Mistake mistake> __global__ void __cluster_dims__(2) send(int *out)
{
    cg::cluster_group cluster = cg::this_cluster();
    __shared__ int inbox[THREADS];
    if (mistake != NO_BARRIER)
        cluster.sync();
    cluster.map_shared_rank(inbox, cluster.block_rank() ^ 1)[threadIdx.x] = blockIdx.x; // <- *
    cluster.sync();
    out[blockIdx.x * THREADS + threadIdx.x] = inbox[threadIdx.x]; // <- *
}

// expect: use-after-free
// says: before that block is known to have started
SCENARIO(neighbor_may_not_have_started)
{
    send<NO_BARRIER><<<2, THREADS>>>(device_zeros<int>(2 * THREADS));
    return false;
}

// Each block brings half of a tile for both, and frees the stage at both, as CUTLASS does.
template <Mistake mistake> __global__ void __cluster_dims__(2) share_tiles(const int *in, int *sums)
{
    cg::cluster_group cluster = cg::this_cluster();
    __shared__ alignas(128) int tile[TILE], note;
    __shared__ uint64_t full, empty;
    unsigned rank = cluster.block_rank();
    if (threadIdx.x == 0) {
        mbarrier_init(&full, 1);
        mbarrier_init(&empty, 2);
        fence_mbarrier_init(sem_release, scope_cluster);
    }
    __syncthreads();
    barrier_cluster_arrive(sem_relaxed);
    barrier_cluster_wait();
    int sum = 0, half = rank * TILE / 2;
    for (int t = 0; t < TILES; t++) {
        if (threadIdx.x == 0) {
            expect(&full, sizeof tile);
            cp_async_bulk(space_cluster, space_global, tile + half, in + t * TILE + half,
                          sizeof tile / 2, &full, 3);
        }
        wait_for(&full, t % 2);
        sum += tile[threadIdx.x];
        if (mistake == NARROW_SCOPE && t == 0 && threadIdx.x == 0)
            *cluster.map_shared_rank(&note, rank ^ 1) = 0; // <- *
        __syncthreads();
        if (threadIdx.x < 2)
            asm volatile("{.reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
                         "mbarrier.arrive.shared::cluster.b64 _, [remote];}" ::"r"(
                             (unsigned)__cvta_generic_to_shared(&empty)),
                         "r"(threadIdx.x)
                         : "memory");
        wait_for(&empty, t % 2);
    }
    sums[blockIdx.x * TILE + threadIdx.x] = sum + (mistake == NARROW_SCOPE ? note : 0);
}

template <Mistake mistake> bool run_share_tiles()
{
    int *sums = device_unwritten<int>(4 * TILE);
    share_tiles<mistake><<<4, TILE>>>(device_sequence(TILES * TILE), sums);
    return holds(sums, 4 * TILE,
                 [](int i) { return TILES * (i % TILE) + TILE * sum_below(TILES); });
}

// expect: clean
// applies: released-stage
SCENARIO(multicast_into_stages_that_peers_free)
{
    return run_share_tiles<NONE>();
}

// expect: shared-race
// applies: released-stage
// says: note
// needs-cpu: a GPU takes each arrival to reach its cluster
SCENARIO(arrival_of_block_scope_publishes_no_store)
{
    return run_share_tiles<NARROW_SCOPE>();
}

template <Mistake mistake> __global__ void __cluster_dims__(2) post(int *out)
{
    cg::cluster_group cluster = cg::this_cluster();
    __shared__ int inbox[THREADS];
    __shared__ uint64_t full;
    if (threadIdx.x == 0) {
        mbarrier_init(&full, 1);
        expect(&full, sizeof inbox);
    }
    cluster.sync();
    unsigned other = cluster.block_rank() ^ 1;
    st_async(cluster.map_shared_rank(inbox, other) + threadIdx.x, (int)blockIdx.x,
             cluster.map_shared_rank(&full, other));
    if (mistake == NO_WAIT)
        cluster.sync();
    else
        wait_for(&full, 0);
    out[blockIdx.x * THREADS + threadIdx.x] = inbox[threadIdx.x]; // <- *
    wait_for(&full, 0);
}

template <Mistake mistake> bool run_post()
{
    int *out = device_unwritten<int>(2 * THREADS);
    post<mistake><<<2, THREADS>>>(out);
    return holds(out, 2 * THREADS, [](int i) { return i / THREADS ^ 1; });
}

// expect: clean
SCENARIO(asynchronous_stores_to_a_neighbor)
{
    return run_post<NONE>();
}

// expect: shared-race
SCENARIO(cluster_barrier_does_not_wait_for_asynchronous_stores)
{
    return run_post<NO_WAIT>();
}

__global__ void __cluster_dims__(2) count_in_cluster(int *totals, int clusters_apart)
{
    asm volatile("red.relaxed.cluster.global.add.u32 [%0], 1;" ::"l"(
        totals + blockIdx.x / 2 * clusters_apart)); // <- *
}

// expect: clean
SCENARIO(cluster_scope_within_a_cluster)
{
    int *totals = device_zeros<int>(2);
    count_in_cluster<<<4, 1>>>(totals, 1);
    return holds(totals, 2, [](int) { return 2; });
}

// expect: global-race
// says: holds within one cluster only
SCENARIO(cluster_scope_between_clusters)
{
    count_in_cluster<<<4, 1>>>(device_zeros<int>(2), 0);
    return false;
}

__global__ void __cluster_dims__(2) hand_over(int *data, int *flag, int reader)
{
    int seen = 0;
    if (blockIdx.x == 0) {
        *data = 7;
        asm volatile("st.release.cluster.global.u32 [%0], 1;" ::"l"(flag) : "memory");
        atomicAdd(flag + 1, 1);
    }
    while (blockIdx.x == reader && !seen)
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                     : "=r"(seen)
                     : "l"(flag + (reader > 1))
                     : "memory");
    if (seen)
        data[1] = *data; // <- *
}

static bool run_hand_over(int reader)
{
    int *data = device_zeros<int>(2);
    hand_over<<<4, 1>>>(data, device_zeros<int>(2), reader);
    return value_at(data + 1) == 7;
}

// expect: clean
SCENARIO(release_reaches_its_cluster)
{
    return run_hand_over(1);
}

// expect: global-race
SCENARIO(release_does_not_reach_another_cluster)
{
    return run_hand_over(2);
}

// --- Launches that overlap

__global__ void produce(int *values)
{
    cudaTriggerProgrammaticLaunchCompletion();
    values[threadIdx.x] = 21;
}

// One thread waits on behalf of its block.
template <Mistake mistake> __global__ void consume(const int *values, const int *factor, int *out)
{
    int early = *factor;
    if (threadIdx.x == THREADS - 1 && mistake != NO_WAIT)
        cudaGridDependencySynchronize();
    if (mistake != NO_BARRIER)
        __syncthreads();
    out[threadIdx.x] = early * values[threadIdx.x]; // <- *
}

template <Mistake mistake> bool run_consume(bool is_captured = false, bool host_waits = false)
{
    int *values = device_zeros<int>(THREADS), *factor = to_device<int>({2}),
        *out = device_zeros<int>(THREADS);
    cudaStream_t stream = new_stream();
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, THREADS, 0, stream, &early, 1};
    if (is_captured)
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    produce<<<1, THREADS, 0, stream>>>(values);
    if (host_waits)
        cudaStreamSynchronize(stream);
    cudaLaunchKernelEx(&config, consume<mistake>, values, factor, out);
    if (is_captured) {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&executable, graph);
        cudaGraphLaunch(executable, stream);
    }
    return holds(out, THREADS, [](int) { return 42; });
}

// expect: clean
SCENARIO(early_launch_waits)
{
    return run_consume<NONE>();
}

// expect: clean
SCENARIO(early_launch_after_the_host_has_waited)
{
    return run_consume<NO_WAIT>(false, true);
}

// expect: stream-race
// says: call cudaGridDependencySynchronize()
SCENARIO(early_launch_never_waits)
{
    return run_consume<NO_WAIT>();
}

// expect: stream-race
SCENARIO(early_launch_waits_in_one_warp)
{
    return run_consume<NO_BARRIER>();
}

// expect: stream-race
SCENARIO(early_launch_in_a_graph_never_waits)
{
    return run_consume<NO_WAIT>(true);
}

// The consumer follows two nodes, and may overlap one: the producer, or one that it has no use for.
template <Mistake mistake> bool run_consume_by_edges(int overlapped)
{
    int *values = device_zeros<int>(THREADS), *factor = to_device<int>({2}),
        *out = device_zeros<int>(THREADS), *unrelated = device_zeros<int>(THREADS);
    void *arguments[3][3] = {{&unrelated}, {&values}, {&values, &factor, &out}};
    cudaGraph_t graph;
    cudaGraphCreate(&graph, 0);
    cudaGraphNode_t nodes[3];
    for (int i = 0; i < 3; i++) {
        void *kernel = i < 2 ? (void *)produce : (void *)consume<mistake>;
        cudaKernelNodeParams launch = {kernel, 1, THREADS, 0, arguments[i]};
        cudaGraphAddKernelNode(&nodes[i], graph, nullptr, 0, &launch);
    }
    cudaGraphEdgeData data[2] = {};
    data[overlapped].type = cudaGraphDependencyTypeProgrammatic;
    data[overlapped].from_port = cudaGraphKernelNodePortProgrammatic;
    cudaGraphNode_t consumers[2] = {nodes[2], nodes[2]};
    cudaGraphAddDependencies(graph, nodes, consumers, data, 2);
    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, 0);
    return holds(out, THREADS, [](int) { return 42; });
}

// expect: stream-race
// needs-cpu: a real driver records both edges as ordinary ones
SCENARIO(programmatic_edge_with_no_wait)
{
    return run_consume_by_edges<NO_WAIT>(1);
}

// expect: clean
SCENARIO(programmatic_edge_with_its_wait)
{
    return run_consume_by_edges<NONE>(1);
}

// expect: clean
SCENARIO(programmatic_edge_from_another_node)
{
    return run_consume_by_edges<NO_WAIT>(0);
}

// --- Shared memory that is used again

// The tile arrives where the mbarrier of an earlier step was.
template <Mistake mistake> __global__ void load_over_barrier(const int *in, int *out)
{
    __shared__ alignas(128) int tile[TILE];
    __shared__ uint64_t full;
    uint64_t *ready = reinterpret_cast<uint64_t *>(tile);
    if (threadIdx.x == 0) {
        mbarrier_init(ready, TILE);
        mbarrier_init(&full, 1);
    }
    __syncthreads();
    (void)mbarrier_arrive(ready);
    wait_for(ready, 0);
    __syncthreads();
    if (mistake == NO_FENCE)
        tile[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        expect(&full, sizeof tile);
        cp_async_bulk(space_cluster, space_global, tile, in, sizeof tile, &full); // <- *
    }
    wait_for(&full, 0);
    out[threadIdx.x] = tile[threadIdx.x];
}

template <Mistake mistake> bool run_load_over_barrier()
{
    int *out = device_unwritten<int>(TILE);
    load_over_barrier<mistake><<<1, TILE>>>(device_sequence(TILE), out);
    return holds(out, TILE, [](int i) { return i; });
}

// expect: clean
// applies: spent-mbarrier
SCENARIO(tile_arrives_over_a_spent_mbarrier)
{
    return run_load_over_barrier<NONE>();
}

// expect: shared-race
// says: with no proxy fence between
SCENARIO(tile_arrives_over_stores_with_no_fence)
{
    return run_load_over_barrier<NO_FENCE>();
}
