// Each exemption is applied, beside a mistake that it must not hide. Those that need no more than
// another scenario has are in the other files.
#include "scenario.h"

#include <mma.h>

__global__ void count_plainly(int *total)
{
    *total += threadIdx.x; // <- *
}

__global__ void sum_unwritten(const int *values, int *total)
{
    atomicAdd(total, values[threadIdx.x]); // <- *
}

// Another array than the exempt one is unwritten, and is no less a mistake.
static bool sum_fresh_memory(const int *values = device_unwritten<int>(32))
{
    int *total = device_zeros<int>(1);
    sum_unwritten<<<1, 32>>>(values, total);
    return value_at(total);
}

__global__ void insert_keys(int *table, int *keys, int *highest)
{
    int old = *highest;
    for (int guess = -1; guess != old;)
        old = atomicCAS(highest, guess = old, max(old, (int)threadIdx.x));
    atomicAdd(&keys[(threadIdx.x + 32) % 64], 1);
    atomicCAS(&table[threadIdx.x], 0, keys[threadIdx.x]); // <- *
}

// expect: global-race
// applies: first-guess
SCENARIO(new_value_of_a_swap_is_no_guess)
{
    insert_keys<<<1, 64>>>(device_zeros<int>(64), device_zeros<int>(64), device_zeros<int>(1));
    return false;
}

__global__ void poll_for_plain_store(int *flag)
{
    if (blockIdx.x == 0)
        *flag = 1; // <- *
    while (!*(volatile int *)flag) {
    }
}

// expect: global-race
// applies: polled-volatile
SCENARIO(polled_word_is_set_plainly)
{
    poll_for_plain_store<<<2, 1>>>(device_zeros<int>(1));
    return false;
}

__global__ void peek_twice(volatile int *flags, int *out)
{
    if (blockIdx.x == 0)
        flags[0] = flags[1] = 1;
    if (flags[0])
        atomicAdd(out + 2048, 1);
    if (flags[1] && blockIdx.x == 1) // <- *
        out[0] = 1;
}

// expect: global-race
// needs-cpu: it takes a replay
SCENARIO(peek_changes_a_result)
{
    peek_twice<<<2, 1>>>(device_zeros<int>(2), device_zeros<int>(4096));
    return false;
}

__global__ void peek_and_count(volatile int *is_done, int *looks, int *total)
{
    if (!*is_done)
        atomicAdd(looks, 1);
    if (blockIdx.x == 1)
        *is_done = 1;
}

// expect: global-race
// applies: harmless-peek
SCENARIO(race_beside_a_harmless_peek)
{
    int *total = device_zeros<int>(1);
    peek_and_count<<<3, 1>>>(device_zeros<int>(1), device_zeros<int>(1), total);
    count_plainly<<<1, 64>>>(total);
    return false;
}

__global__ void drop_one_use_another(int *values, int *out, int count)
{
    if (threadIdx.x == 64 && blockIdx.x == 0)
        *out = values[count - 1]; // <- *
    int value = values[min((int)threadIdx.x, count - 1)];
    __syncwarp(1U << threadIdx.x % 32);
    if (threadIdx.x < count && blockIdx.x == 1)
        values[threadIdx.x] = value;
}

// expect: global-race
// needs-cpu: the device remembers one reader
SCENARIO(used_load_beside_a_dropped_one)
{
    drop_one_use_another<<<2, 96>>>(device_zeros<int>(8), device_zeros<int>(1), 8);
    return false;
}

__global__ void tell_by_shuffle(int *data, volatile int *flag, int *out)
{
    if (blockIdx.x == 0) {
        data[threadIdx.x] = 1;
        __syncthreads();
        __threadfence();
        if (threadIdx.x == 0)
            *flag = 1;
        return;
    }
    while (threadIdx.x == 0 && !*flag) {
    }
    __threadfence();
    if (threadIdx.x < 32)
        __shfl_sync(~0U, threadIdx.x, 0);
    out[threadIdx.x] = data[threadIdx.x]; // <- *
}

// expect: global-race
// applies: shuffled-flag
// needs-cpu: there are no vector clocks on the device
SCENARIO(shuffle_tells_its_own_warp_only)
{
    tell_by_shuffle<<<2, 64>>>(device_zeros<int>(64), device_zeros<int>(1), device_zeros<int>(64));
    return false;
}

__global__ void load_fragments(half *out)
{
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half tile[256];
    for (int i = threadIdx.x; i < 256; i += blockDim.x)
        tile[i] = i; // <- *
    fragment<matrix_a, 16, 16, 16, half, row_major> part;
    load_matrix_sync(part, tile, 16);
    out[threadIdx.x] = part.x[0];
}

// expect: shared-race
// applies: matrix-in-warp
SCENARIO(matrix_load_orders_its_own_warp_only)
{
    load_fragments<<<1, 64>>>(device_zeros<half>(64));
    return false;
}

__global__ void set_bits(unsigned *bitmap, unsigned *others)
{
    if (threadIdx.x % 2)
        atomicOr(bitmap, 1U << threadIdx.x);
    else
        atomicAnd(bitmap, ~(1U << threadIdx.x));
    atomicOr(others, 1U << threadIdx.x % 8); // <- *
}

// expect: uninitialized-read
// applies: bitmap
SCENARIO(bits_are_only_set_beside_a_bitmap)
{
    unsigned *bitmap = device_unwritten<unsigned>(1), *others = device_unwritten<unsigned>(1);
    set_bits<<<1, 32>>>(bitmap, others);
    return value_at(bitmap) && value_at(others);
}

struct Padded {
    char tag;
    double weight;
};

__global__ void fill_padded(Padded *items, int count)
{
    if (threadIdx.x < count) {
        items[threadIdx.x].tag = 1;
        items[threadIdx.x].weight = 2;
    }
}

// expect: uninitialized-copy
// applies: struct-padding
SCENARIO(whole_structs_are_unwritten_beside_padding)
{
    Padded *full = device_unwritten<Padded>(32), *half_full = device_unwritten<Padded>(32), got[32];
    fill_padded<<<1, 32>>>(full, 32);
    fill_padded<<<1, 32>>>(half_full, 16);
    cudaMemcpy(got, full, sizeof got, cudaMemcpyDeviceToHost);
    cudaMemcpy(got, half_full, sizeof got, cudaMemcpyDeviceToHost); // <- *
    return true;
}

__global__ void gather(const int *indices, int *out, int *total)
{
    out[threadIdx.x] = indices[(int)threadIdx.x - 1] > 3;
    if (out[threadIdx.x] >= 0)
        *total += 1; // <- *
}

// expect: out-of-bounds global-race
// applies: after-stray-load
SCENARIO(race_beside_a_stray_load)
{
    gather<<<1, 64>>>(device_sequence(64), device_zeros<int>(64), device_zeros<int>(1));
    return false;
}

__global__ void fill_from(int *values, int first)
{
    values[first + threadIdx.x] = 1;
}

// expect: out-of-bounds uninitialized-read
// applies: after-stray-store
SCENARIO(unwritten_array_beside_a_stray_store)
{
    int *values = device_unwritten<int>(32), *fresh = device_unwritten<int>(32);
    fill_from<<<1, 32>>>(values, 1);
    return value_at(values) + sum_fresh_memory(fresh);
}

// expect: api-error uninitialized-read
// applies: after-refusal
SCENARIO(unwritten_array_beside_a_refused_launch)
{
    int *values = device_unwritten<int>(2048), *fresh = device_unwritten<int>(32);
    fill_from<<<1, 2048>>>(values, 0);
    return value_at(values) + sum_fresh_memory(fresh);
}

__global__ void wait_then_fill(volatile int *flag, int *values)
{
    __shared__ volatile int never;
    never = 0;
    while (!never) {
    }
    *values = *flag;
}

// expect: deadlock uninitialized-read
// applies: after-abort
SCENARIO(unwritten_array_beside_an_abandoned_launch)
{
    int *values = device_unwritten<int>(1), *fresh = device_unwritten<int>(32);
    wait_then_fill<<<1, 1>>>(device_zeros<int>(1), values);
    return value_at(values) + sum_fresh_memory(fresh);
}

__global__ void skip_a_barrier(int *out, int *total)
{
    __shared__ int tile[64];
    if (threadIdx.x % 32 == 0)
        *total += 1; // <- *
    tile[threadIdx.x] = 1;
    if (threadIdx.x < 32)
        __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
    __syncthreads();
}

// expect: barrier-divergence global-race
// applies: after-divergence
// needs-cpu: the device does not tell barriers apart
SCENARIO(race_beside_a_divergent_barrier)
{
    skip_a_barrier<<<1, 64>>>(device_zeros<int>(64), device_zeros<int>(1));
    return false;
}

__global__ void reverse_without_barrier(int *out)
{
    __shared__ int tile[64];
    tile[threadIdx.x] = 1;
    out[threadIdx.x] = tile[63 - threadIdx.x] + 1;
}

// expect: shared-race uninitialized-read
// applies: after-race
SCENARIO(unwritten_array_beside_a_race)
{
    int *out = device_zeros<int>(64);
    reverse_without_barrier<<<1, 64>>>(out);
    return value_at(out) + sum_fresh_memory();
}

__global__ void paint(int *image, int width, int *total)
{
    image[threadIdx.y * width + threadIdx.x] = threadIdx.x;
    *total += 1; // <- *
}

// expect: out-of-bounds global-race
// applies: after-long-rows
SCENARIO(race_beside_rows_that_are_too_long)
{
    paint<<<1, dim3(32, 4)>>>(device_zeros<int>(120), 30, device_zeros<int>(1));
    return false;
}

// expect: invalid-pointer api-error
// applies: after-bad-pointer
SCENARIO(bad_free_beside_a_host_pointer)
{
    std::vector<int> host(32);
    fill_from<<<1, 32>>>(host.data(), 0);
    cudaFree(host.data());
    cudaFree(device_zeros<int>(2) + 1); // <- *
    return false;
}

__global__ void sum_as_floats(const int *values, float *total)
{
    atomicAdd(total, values[threadIdx.x]);
}

// expect: uninitialized-read
// applies: unseen-writes
// options: --kernel-name-exclude=fill_from
// needs-gpu: the CPU engine sees the writes of a launch that it does not check
SCENARIO(new_array_after_an_unchecked_launch)
{
    int *values = device_unwritten<int>(32);
    fill_from<<<1, 32>>>(values, 0);
    sum_as_floats<<<1, 32>>>(values, device_zeros<float>(1));
    return sum_fresh_memory();
}
