// The checks on instructions that came with sm_90 and sm_120. conformance/ has their results.
// nvcc: -arch=compute_120a
#include "scenario.h"

__device__ bool is_elected()
{
    unsigned is_leader;
    asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(is_leader));
    return is_leader;
}

__global__ void count_warps(int *count, bool is_atomic)
{
    if (is_elected() && is_atomic)
        atomicAdd(count, 1);
    else if (!is_atomic && is_elected())
        ++*count; // <- leaders_of_two_warps_race
}

// expect: clean
// needs-cpu: it is built for sm_120a
SCENARIO(each_warp_elects_one_lane)
{
    int *count = managed_zeros(1);
    count_warps<<<1, 96>>>(count, true);
    cudaDeviceSynchronize();
    return *count == 3;
}

// expect: global-race
// needs-cpu: it is built for sm_120a
SCENARIO(leaders_of_two_warps_race)
{
    count_warps<<<1, 64>>>(device_zeros<int>(1), false);
    return false;
}

// Each warp stores one matrix, and reads the other's. Only 8 lanes' addresses count.
__global__ void swap_matrices(unsigned *out, int first_row, bool waits)
{
    __shared__ uint4 rows[16];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    unsigned row = __cvta_generic_to_shared(rows + first_row + 8 * warp + lane);
    // clang-format off
    asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" :: "r"(row), "r"(threadIdx.x) : "memory"); // <- *
    // clang-format on
    if (waits)
        __syncthreads();
    out[threadIdx.x] = reinterpret_cast<unsigned *>(rows)[threadIdx.x ^ 32];
}

// expect: clean
// needs-cpu: it is built for sm_120a
SCENARIO(stored_matrices_are_read_after_a_barrier)
{
    unsigned *out = managed_zeros<unsigned>(64);
    swap_matrices<<<1, 64>>>(out, 0, true);
    cudaDeviceSynchronize();
    return out[5] == 37 && out[63] == 31;
}

// expect: shared-race
// needs-cpu: it is built for sm_120a
SCENARIO(stored_matrices_are_read_at_once)
{
    swap_matrices<<<1, 64>>>(device_zeros<unsigned>(64), 0, false);
    return false;
}

// expect: out-of-bounds
// needs-cpu: it is built for sm_120a
SCENARIO(matrix_is_stored_past_the_end)
{
    swap_matrices<<<1, 64>>>(device_zeros<unsigned>(64), 1, true);
    return false;
}

__global__ void add_vectors(float *sums)
{
    atomicAdd(reinterpret_cast<float4 *>(sums), {1, 2, 3, 4}); // <- vector_atomic_is_misaligned
}

// expect: clean
// needs-cpu: it is built for sm_120a
SCENARIO(vector_atomics_do_not_race)
{
    float *sums = managed_zeros<float>(4);
    add_vectors<<<4, 64>>>(sums);
    cudaDeviceSynchronize();
    return sums[0] == 256 && sums[3] == 1024;
}

// expect: misaligned-access
// needs-cpu: it is built for sm_120a
SCENARIO(vector_atomic_is_misaligned)
{
    add_vectors<<<1, 1>>>(device_zeros<float>(8) + 2);
    return false;
}

struct alignas(16) Pair {
    long count, sum;
};

__global__ void add_to_pair(Pair *pair)
{
    for (Pair guess = {}, seen;; guess = seen) {
        seen = atomicCAS(pair, guess, Pair{guess.count + 1, guess.sum + threadIdx.x});
        if (seen.count == guess.count && seen.sum == guess.sum)
            return;
    }
}

// expect: clean
// needs-cpu: it is built for sm_120a
SCENARIO(sixteen_bytes_are_swapped_as_one)
{
    Pair *pair = managed_zeros<Pair>(1);
    add_to_pair<<<3, 64>>>(pair);
    cudaDeviceSynchronize();
    return pair->count == 192 && pair->sum == 3 * 2016;
}

__global__ void take_last(const long *in, long *out)
{
    // clang-format off
    asm("ld.global.v4.b64 {_, _, _, %0}, [%1];" : "=l"(*out) : "l"(in)); // <- *
    // clang-format on
}

// expect: misaligned-access
// says: 32
// needs-cpu: it is built for sm_120a
SCENARIO(load_of_32_bytes_is_aligned_to_16)
{
    take_last<<<1, 1>>>(device_zeros<long>(8) + 2, device_zeros<long>(1));
    return false;
}

__global__ void multiply_sparse(const unsigned *metadata, int *out)
{
    int d[4] = {};
    asm("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3},"
        "{%4, %4}, {%4, %4}, {%0, %1, %2, %3}, %5, 0;"
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
        : "r"(0x01010101), "r"(metadata[threadIdx.x]));
    if (d[0] + d[2] == 32) // <- sparse_product_takes_unwritten_metadata
        out[threadIdx.x] = 1;
}

// The selector takes the metadata of lanes 0 and 1 in each four.
static bool multiply_with_metadata_in(int lanes)
{
    unsigned *metadata;
    int *out = managed_zeros(32);
    cudaMalloc(&metadata, 32 * sizeof *metadata);
    cudaMemset2D(metadata, 16, 0x44, 4 * lanes, 8);
    multiply_sparse<<<1, 32>>>(metadata, out);
    cudaDeviceSynchronize();
    return out[31];
}

// expect: clean
// needs-cpu: it is built for sm_120a
SCENARIO(sparse_product_ignores_other_lanes_metadata)
{
    return multiply_with_metadata_in(2);
}

// expect: uninitialized-read
// needs-cpu: it is built for sm_120a
SCENARIO(sparse_product_takes_unwritten_metadata)
{
    return multiply_with_metadata_in(1);
}
