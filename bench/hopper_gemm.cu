// A warp-specialized matrix product, as Hopper's are written: one thread brings swizzled tiles by
// tensor copies, two warpgroups multiply them, and tensor copies store the result.
// Usage: hopper_gemm SIZE, a multiple of 256. Prints "hopper_gemm SECONDS"; exits 1 if it is wrong.
#include <cuda.h>
#include <cuda/ptx>
#include <cuda_fp16.h>

#include <chrono>
#include <cstdio>
#include <vector>

using namespace cuda::ptx;

constexpr int TM = 128, TN = 256, TK = 64, STAGES = 4, GROUP = 128, CONSUMERS = 2;
constexpr int ROWS = TM / CONSUMERS, SUMS = ROWS * TN / GROUP;

// Each row of a tile is 128 bytes, and swizzled.
struct alignas(1024) Shared {
    union {
        struct {
            half a[CONSUMERS][ROWS * TK], b[TN * TK];
        } stages[STAGES];
        half c[CONSUMERS][TN / TK][ROWS * TK];
    };
    uint64_t full[STAGES], empty[STAGES];
};

__device__ uint64_t describe(const half *tile)
{
    return (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

#define SUMS_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
#define ALL_SUMS SUMS_64(0), SUMS_64(64)

__device__ __forceinline__ void multiply(float (&d)[SUMS], const half *a, const half *b)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {"
                 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,"
                 "%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,"
                 "%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,"
                 "%56,%57,%58,%59,%60,%61,%62,%63,%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,"
                 "%74,%75,%76,%77,%78,%79,%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,"
                 "%92,%93,%94,%95,%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,"
                 "%108,%109,%110,%111,%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,"
                 "%123,%124,%125,%126,%127"
                 "}, %128, %129, 1, 1, 1, 0, 0;"
                 : ALL_SUMS
                 : "l"(describe(a)), "l"(describe(b)));
}

__device__ void produce(Shared &shared, const CUtensorMap &a, const CUtensorMap &b, int steps)
{
    for (int step = 0; step < steps; step++) {
        int s = step % STAGES, in_a[] = {step * TK, int(blockIdx.y * TM)},
            in_b[] = {step * TK, int(blockIdx.x * TN)};
        uint64_t *full = &shared.full[s];
        while (!mbarrier_try_wait_parity(&shared.empty[s], step / STAGES % 2 ^ 1)) {
        }
        mbarrier_arrive_expect_tx(sem_release, scope_cta, space_shared, full,
                                  sizeof shared.stages[s]);
        cp_async_bulk_tensor(space_cluster, space_global, shared.stages[s].a, &a, in_a, full);
        cp_async_bulk_tensor(space_cluster, space_global, shared.stages[s].b, &b, in_b, full);
    }
}

__device__ uint32_t packed(const float *pair)
{
    half2 both = __floats2half2_rn(pair[0], pair[1]);
    return reinterpret_cast<uint32_t &>(both);
}

__device__ __forceinline__ void store(Shared &shared, const CUtensorMap &c, int group,
                                      const float (&d)[SUMS])
{
    int thread = threadIdx.x % GROUP, row = thread / 32 * 16 + thread % 16;
#pragma unroll
    for (int i = 0; i < SUMS; i += 8) {
        int chunk = i / 4 + thread % 32 / 16;
        half *to = shared.c[group][i / 32] + row * TK + (chunk ^ row) % 8 * 8;
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"l"(
                         __cvta_generic_to_shared(to)),
                     "r"(packed(d + i)), "r"(packed(d + i + 2)), "r"(packed(d + i + 4)),
                     "r"(packed(d + i + 6))
                     : "memory");
    }
    fence_proxy_async();
    asm volatile("bar.sync %0, %1;" ::"r"(2 + group), "n"(GROUP) : "memory");
    if (thread % 32)
        return;
    int part = thread / 32,
        at[] = {int(blockIdx.x * TN + part * TK), int(blockIdx.y * TM + group * ROWS)};
    cp_async_bulk_tensor(space_global, space_shared, &c, at, shared.c[group][part]);
    cp_async_bulk_commit_group();
    cp_async_bulk_wait_group(n32_t<0>());
}

// C = A * transpose(B)
__global__ void __launch_bounds__((1 + CONSUMERS) * GROUP)
    gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
         const __grid_constant__ CUtensorMap c, int steps)
{
    extern __shared__ Shared memory[];
    Shared &shared = *memory;
    if (threadIdx.x < STAGES) {
        mbarrier_init(&shared.full[threadIdx.x], 1);
        mbarrier_init(&shared.empty[threadIdx.x], CONSUMERS);
        fence_proxy_async();
    }
    __syncthreads();
    int group = __shfl_sync(~0u, threadIdx.x / GROUP, 0);
    if (group == CONSUMERS) {
        if (threadIdx.x % GROUP == 0)
            produce(shared, a, b, steps);
        return;
    }
    float d[SUMS] = {};
    for (int step = 0; step < steps; step++) {
        int s = step % STAGES;
        while (!mbarrier_try_wait_parity(&shared.full[s], step / STAGES % 2)) {
        }
        asm volatile("wgmma.fence.sync.aligned;" : ALL_SUMS::"memory");
#pragma unroll
        for (int k = 0; k < TK; k += 16)
            multiply(d, shared.stages[s].a[group] + k, shared.stages[s].b + k);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                     : ALL_SUMS::"memory");
        if (threadIdx.x % GROUP == 0)
            (void)mbarrier_arrive(&shared.empty[s]);
    }
    asm volatile("bar.sync 1, %0;" ::"n"(CONSUMERS * GROUP)
                 : "memory"); // C takes the stages' place
    store(shared, c, group, d);
}

CUtensorMap map_of(half *matrix, cuuint64_t size, cuuint32_t tile_rows)
{
    decltype(&cuTensorMapEncodeTiled) encode;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000,
                                     cudaEnableDefault);
    cuuint64_t sizes[] = {size, size}, pitch[] = {size * sizeof(half)};
    cuuint32_t box[] = {TK, tile_rows}, steps[] = {1, 1};
    CUtensorMap map;
    encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, pitch, box, steps,
           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
           CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return map;
}

// -1, 0 or 1, so that the sums are exact.
int element(size_t index, unsigned seed)
{
    return int((unsigned(index) * seed >> 13) % 3) - 1;
}

half *new_matrix(size_t count, unsigned seed)
{
    const half numbers[] = {-1, 0, 1};
    std::vector<half> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = numbers[element(i, seed) + 1];
    half *matrix;
    cudaMalloc(&matrix, count * sizeof(half));
    cudaMemcpy(matrix, values.data(), count * sizeof(half), cudaMemcpyHostToDevice);
    return matrix;
}

int main(int argc, char **argv)
{
    const size_t size = argc > 1 ? atoi(argv[1]) : 512, count = size * size;
    const unsigned seeds[] = {2654435761u, 2246822519u};
    half *c = new_matrix(count, 0);
    CUtensorMap maps[] = {map_of(new_matrix(count, seeds[0]), size, TM),
                          map_of(new_matrix(count, seeds[1]), size, TN), map_of(c, size, ROWS)};
    cudaFuncSetAttribute(gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared));
    std::chrono::duration<double> took;
    for (int run = 0; run < 2; run++) { // the first one warms up
        auto start = std::chrono::steady_clock::now();
        gemm<<<dim3(size / TN, size / TM), (1 + CONSUMERS) * GROUP, sizeof(Shared)>>>(
            maps[0], maps[1], maps[2], size / TK);
        cudaDeviceSynchronize();
        took = std::chrono::steady_clock::now() - start;
    }

    std::vector<half> got(count);
    bool is_wrong = cudaMemcpy(got.data(), c, count * sizeof(half), cudaMemcpyDeviceToHost);
    for (size_t i = 0; i < count; i += count / 1000 | 1) {
        int sum = 0;
        for (size_t k = 0; k < size; k++)
            sum += element(i / size * size + k, seeds[0]) * element(i % size * size + k, seeds[1]);
        is_wrong |= got[i] != half(sum);
    }
    printf("hopper_gemm %.6f\n", took.count());
    return is_wrong;
}
