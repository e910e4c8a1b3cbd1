// NaNs, infinities, integers that wrap and sums that depend on their order. The GPU engine looks
// for none of them.
#include "scenario.h"

#include <cmath>
#include <cuda_fp16.h>
#include <mma.h>

template <class T, class Function> __global__ void apply(T *values, Function function)
{
    values[threadIdx.x] = function(values[threadIdx.x]);
}

// The function's value at `x`, computed on the device.
template <class T, class Function> T on_device(T x, Function function)
{
    T *value = to_device(std::vector<T>{x});
    apply<<<1, 1>>>(value, function);
    return value_at(value);
}

#define FUNCTION(Name, T, body)            \
    struct Name {                          \
        __device__ T operator()(T x) const \
        {                                  \
            body;                          \
        }                                  \
    }

// --- NaN and infinity

FUNCTION(Entropy, float, return x * logf(x));                      // <- log_of_zero
FUNCTION(Growth, double, return exp(x));                           // <- exp_of_a_large_double
FUNCTION(Root, float, printf("%f\n", sqrtf(x)); return 0);         // <- nan_is_only_printed
FUNCTION(Square, float, return __half2float(__float2half(x * x))); // <- too_large_for_a_half

// expect: nan-result
// says: a NaN reaches the host, which began as logf(0)
// needs-cpu: the GPU engine does not follow values
SCENARIO(log_of_zero)
{
    return std::isnan(on_device(0.0F, Entropy{}));
}

// expect: nan-result
// says: an infinity reaches the host, which began as exp(800)
// needs-cpu: the GPU engine does not follow values
SCENARIO(exp_of_a_large_double)
{
    return std::isinf(on_device(800.0, Growth{}));
}

// expect: nan-result
// says: a NaN is printed
// needs-cpu: the GPU engine does not follow values
SCENARIO(nan_is_only_printed)
{
    return on_device(-4.0F, Root{}) == 0;
}

// expect: nan-result
// says: a half ends at 65504
// needs-cpu: the GPU engine does not follow values
SCENARIO(too_large_for_a_half)
{
    return std::isinf(on_device(300.0F, Square{}));
}

template <class Sum> __global__ void multiply_tiles(Sum *product)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, __half, row_major> a;
    fragment<matrix_b, 16, 16, 16, __half, row_major> b;
    fragment<accumulator, 16, 16, 16, Sum> sums;
    fill_fragment(a, 100.0F);
    fill_fragment(b, 100.0F);
    fill_fragment(sums, 0.0F);
    mma_sync(sums, a, b, sums); // <- tile_sums_in_halves
    store_matrix_sync(product, sums, 16, mem_row_major);
}

template <class Sum> float first_of_tile()
{
    Sum *product = to_device(std::vector<Sum>(16 * 16));
    multiply_tiles<<<1, 32>>>(product);
    return value_at(product);
}

// expect: nan-result
// says: 160000
// needs-cpu: the GPU engine does not follow values
SCENARIO(tile_sums_in_halves)
{
    return std::isinf(first_of_tile<__half>());
}

// expect: clean
SCENARIO(tile_sums_in_floats)
{
    return first_of_tile<float>() == 160000;
}

__global__ void take_means(const float *sums, const int *counts, float *means)
{
    means[threadIdx.x] = sums[threadIdx.x] / counts[threadIdx.x]; // <- way_across_launches
}

__global__ void add_means(const float *means, float *total)
{
    __shared__ float staged[32];
    staged[threadIdx.x] = means[threadIdx.x];
    __syncthreads();
    float sum = staged[31 - threadIdx.x];
    for (int step = 16; step; step /= 2)
        sum += __shfl_down_sync(~0U, sum, step);
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

static float *means_with_an_empty_group()
{
    float *means = device_unwritten<float>(32);
    take_means<<<1, 32>>>(device_sequence<float>(32), device_sequence(32), means);
    return means;
}

// expect: nan-result
// says: in thread 0 of block 0, 0 / 0 gives NaN
// says: the NaN is stored
// needs-cpu: the GPU engine does not follow values
SCENARIO(way_across_launches)
{
    float *copy = device_unwritten<float>(32), *total = device_zeros<float>(1);
    cudaMemcpy(copy, means_with_an_empty_group(), 32 * sizeof(float), cudaMemcpyDeviceToDevice);
    add_means<<<1, 32>>>(copy, total);
    return std::isnan(value_at(total));
}

FUNCTION(Cleaned, float, return isnan(x) ? -1 : x);
FUNCTION(Marked, float, return x == 1 ? x : nanf(""));

// expect: clean
SCENARIO(nan_is_replaced_in_a_later_launch)
{
    float *cleaned = means_with_an_empty_group(), *marked = means_with_an_empty_group();
    apply<<<1, 32>>>(cleaned, Cleaned{});
    apply<<<1, 32>>>(marked, Marked{});
    return value_at(cleaned) == -1 && std::isnan(value_at(marked)) &&
           value_at(means_with_an_empty_group() + 1) == 1;
}

FUNCTION(Sigmoid, float, return 1 / (1 + expf(-x)));
FUNCTION(Bounded, float, return fminf(1 / x, 7));
FUNCTION(SafeLog, double, return x > 0 ? log(x) : -INFINITY);
FUNCTION(Scaled, float, return 2 * x + 1);

// expect: clean
SCENARIO(infinities_that_vanish_or_are_meant)
{
    return on_device(-200.0F, Sigmoid{}) == 0 && on_device(0.0F, Bounded{}) == 7 &&
           std::isinf(on_device(0.0, SafeLog{})) && std::isinf(on_device(INFINITY, Scaled{})) &&
           std::isnan(on_device(NAN, Scaled{}));
}

__global__ void weigh_row(const float *scores, int length, float *weights)
{
    float score = threadIdx.x < length ? scores[threadIdx.x] : -INFINITY, most = score;
    for (int step = 16; step; step /= 2)
        most = fmaxf(most, __shfl_xor_sync(~0U, most, step));
    weights[threadIdx.x] = expf(score - most); // <- row_is_masked_as_a_whole
}

// expect: nan-result
// says: which began as -inf - -inf
// needs-cpu: the GPU engine does not follow values
SCENARIO(row_is_masked_as_a_whole)
{
    float *weights = device_unwritten<float>(32);
    weigh_row<<<1, 32>>>(device_zeros<float>(32), 0, weights);
    return std::isnan(value_at(weights));
}

__global__ void divide_by_unset(const float *divisor, float *out)
{
    *out = 1 / *divisor; // <- nan_from_an_uninitialized_value
}

// expect: uninitialized-read
// needs-cpu: the GPU engine does not follow floats
SCENARIO(nan_from_an_uninitialized_value)
{
    float *out = device_zeros<float>(1);
    divide_by_unset<<<1, 1>>>(device_unwritten<float>(1), out);
    return value_at(out) == 0;
}

template <class T> __global__ void add_atomically(T *total, T term)
{
    atomicAdd(total, term); // <- atomic_sum_of_halves atomic_sum_of_floats atomic_sum_of_doubles
}

template <class T> double atomic_sum_of(T term)
{
    T *sum = device_unwritten<T>(1);
    cudaMemset(sum, 0, sizeof(T));
    add_atomically<<<4, 32>>>(sum, term);
    T total;
    cudaMemcpy(&total, sum, sizeof total, cudaMemcpyDeviceToHost);
    return total;
}

// expect: nan-result
// says: a half ends at 65504
// says: the infinity reaches the host, from sum into total
// needs-cpu: the GPU engine does not follow values
SCENARIO(atomic_sum_of_halves)
{
    return std::isinf(atomic_sum_of(__half(1024)));
}

// expect: nan-result
// says: which began as 3e+38 + 1e+38
// needs-cpu: the GPU engine does not follow values
SCENARIO(atomic_sum_of_floats)
{
    return std::isinf(atomic_sum_of(1e38F));
}

// expect: nan-result
// needs-cpu: the GPU engine does not follow values
SCENARIO(atomic_sum_of_doubles)
{
    return std::isinf(atomic_sum_of(-1e307));
}

// expect: clean
SCENARIO(atomic_sums_that_fit_or_are_given_infinity)
{
    return atomic_sum_of(__half(256)) == 32768 && atomic_sum_of(0x1p120F) == 0x1p127 &&
           std::isinf(atomic_sum_of(INFINITY));
}

// --- Integers

__global__ void measure(int width, int height, long long *area)
{
    *area = width * height; // <- product_is_widened_too_late
}

// expect: integer-overflow
// says: *area = (long long)width * height;
// says: 70000 * 70000 overflows 32 bits: it is 4900000000, but comes out as 605032704
// says: and is only then
// needs-cpu: the GPU engine does not follow values
SCENARIO(product_is_widened_too_late)
{
    auto *area = device_zeros<long long>(1);
    measure<<<1, 1>>>(70000, 70000, area);
    return value_at(area) == 605032704;
}

__global__ void count_bytes(int megabytes, long long *bytes)
{
    *bytes = megabytes * 1024 * 1024; // <- product_with_a_power_of_two
}

__global__ void place_sample(int bits, long long *sample)
{
    *sample = bits << 16;
}

// expect: integer-overflow
// needs-cpu: the GPU engine does not follow values
SCENARIO(product_with_a_power_of_two)
{
    auto *bytes = device_zeros<long long>(1);
    count_bytes<<<1, 1>>>(3072, bytes);
    return value_at(bytes) < 0;
}

// expect: clean
SCENARIO(shift_moves_a_bit_into_the_sign)
{
    auto *sample = device_zeros<long long>(1);
    place_sample<<<1, 1>>>(0xffff, sample);
    return value_at(sample) == -65536;
}

__global__ void average(const int *values, int n, float *mean)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += values[i]; // <- sum_wraps_before_the_mean
    *mean = sum / n;
}

// expect: integer-overflow
// says: and is only then made a float
// needs-cpu: the GPU engine does not follow values
SCENARIO(sum_wraps_before_the_mean)
{
    float *mean = device_zeros<float>(1);
    average<<<1, 1>>>(to_device(std::vector<int>(3, 1000000000)), 3, mean);
    return value_at(mean) < 0;
}

template <int COUNT> __global__ void share_out(int first, int second, float *share)
{
    *share = (first + second) / COUNT; // <- sum_is_halved sum_is_divided_by_a_constant
}

template <int COUNT> static float share_of(int first, int second)
{
    float *share = device_zeros<float>(1);
    share_out<COUNT><<<1, 1>>>(first, second, share);
    return value_at(share);
}

// expect: integer-overflow
// needs-cpu: the GPU engine does not follow values
SCENARIO(sum_is_halved)
{
    return share_of<2>(2000000000, 2000000000) < 0;
}

// expect: integer-overflow
// needs-cpu: the GPU engine does not follow values
SCENARIO(sum_is_divided_by_a_constant)
{
    return share_of<100>(2000000000, 2000000000) < 0;
}

// expect: clean
SCENARIO(sums_at_the_limits_are_divided)
{
    return share_of<8>(-2147483647, -1) < 0 && share_of<7>(2147483646, 1) > 0 &&
           share_of<7>(-2147483647, -1) < 0;
}

// expect: clean
SCENARIO(sum_wraps_and_comes_back)
{
    float *mean = device_zeros<float>(1);
    average<<<1, 1>>>(to_device(std::vector<int>{2000000000, 2000000000, -2000000000, 0}), 4, mean);
    return value_at(mean) == 500000000;
}

__global__ void hash_of_place(long long *hashes)
{
    int hash = 0;
    for (int k = 0; k < 20; k++)
        hash = 31 * hash + (int)threadIdx.x + k;
    hashes[threadIdx.x] = hash;
}

// expect: clean
// applies: hash
SCENARIO(hash_of_a_fixed_length)
{
    long long *hashes = device_zeros<long long>(32);
    hash_of_place<<<1, 32>>>(hashes);
    return value_at(hashes) != value_at(hashes + 1);
}

__global__ void make_noise(const char *text, int n, unsigned seed, float *noise)
{
    int hash = 0;
    for (int i = 0; i < n; i++)
        hash = 31 * hash + text[i];
    unsigned mixed = (seed ^ seed >> 15) * (seed | 1);
    noise[0] = hash;
    noise[1] = static_cast<int>(seed * 1664525U + 1013904223U);
    noise[2] = static_cast<int>(mixed + seed);
    noise[3] = static_cast<int>(seed + 0x80000000U);
    noise[4] = (hash * n) % 1000;
    noise[5] = seed * seed;
}

// expect: clean
// applies: hash
SCENARIO(hashes_wrap_on_purpose)
{
    float *noise = device_zeros<float>(6);
    make_noise<<<1, 1>>>(to_device(std::vector<char>(7, 'z')), 7, 0xc0ffee11, noise);
    return value_at(noise + 3) == 0x40ffee11;
}

__global__ void mark_row(char *cells, unsigned row, unsigned width)
{
    cells[row * width + threadIdx.x] = 1; // <- offset_wraps_within_a_large_array
}

// expect: integer-overflow
// says: so this misses cells[4295032832]
// needs-cpu: the GPU engine does not follow values
// device-memory: 8G
SCENARIO(offset_wraps_within_a_large_array)
{
    char *cells = device_unwritten<char>(65538ULL << 16);
    mark_row<<<1, 4>>>(cells, 65537, 65536);
    return value_at(cells + 65536) == 1;
}

// --- Sums

__global__ void add_terms(float *total, float step)
{
    atomicAdd(total, 1 + step * (blockIdx.x * blockDim.x + threadIdx.x));
}

static bool sums_to_about(int blocks, int threads, float step)
{
    float *total = device_zeros<float>(1);
    add_terms<<<blocks, threads>>>(total, step);
    int n = blocks * threads;
    return std::fabs(value_at(total) / (n + step * sum_below(n)) - 1) < 1e-3;
}

// expect: clean
// remarks: total[0] can differ between runs
SCENARIO(rounded_sum_depends_on_the_order)
{
    return sums_to_about(16, 64, 0.37F) && sums_to_about(8, 64, 0.11F);
}

// expect: clean
// remarks: none
SCENARIO(exact_sum_does_not)
{
    return sums_to_about(16, 64, 1);
}

__global__ void add_in_turn(float *total)
{
    for (int turn = 0; turn < blockDim.x; turn++) {
        if (turn == threadIdx.x)
            atomicAdd(total, 0.37F * turn * turn);
        __syncthreads();
    }
}

// expect: clean
// remarks: none
SCENARIO(barriers_fix_the_order_of_a_sum)
{
    float *total = device_zeros<float>(1);
    add_in_turn<<<1, 128>>>(total);
    return value_at(total) > 0;
}

__global__ void oscillate(float *waves, unsigned step)
{
    unsigned phase = threadIdx.x * step;
    waves[threadIdx.x] = (int)phase / 2147483648.0F;
}

// expect: clean
// applies: hash
SCENARIO(phase_wraps_and_is_cast_to_int)
{
    float *waves = to_device(std::vector<float>(32));
    oscillate<<<1, 32>>>(waves, 1U << 27);
    return value_at(waves + 16) == -1;
}
