// The edges of the CPU engine's shortcuts: code that it moves, merges or renames, and accesses that
// follow a coalesced one of the same instruction.
#include "scenario.h"

const int N = 4096, BLOCK = 128;

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define BOTH __host__ __device__ __forceinline__

// --- Moved and merged arithmetic, beside the host's

// Variables that swap, and one that is used after its successor is made.
BOTH long rotate(int seed)
{
    long a = seed, b = 1, c = -2, last = 0;
    for (int turn = 0; turn < seed % 7; turn++) {
        long old = a;
        a = b, b = c, c = old + 3 * b;
        last = old - turn;
    }
    return a + 10 * b + 100 * c + last;
}

// The same product on two paths and after them, and in a loop that some threads never enter.
BOTH long recur(int seed)
{
    long sum = 0;
    if (seed % 2)
        sum += seed * 5;
    else if (seed % 3)
        sum -= seed * 5;
    for (int outer = 0; outer < seed % 4; outer++)
        for (int inner = 0; inner < 3; inner++)
            sum += seed * 5 + outer * 7 + (seed % 5 ? 1000 / (seed % 5) : inner);
    return sum + seed * 5;
}

BOTH long enter_sideways(int seed)
{
    long sum = 0;
    int turn = 0;
    if (seed % 2)
        goto middle;
    sum = seed * 9;
    for (; turn < 3; turn++) {
        sum += seed * 9;
    middle:
        sum += seed * 11 + turn;
    }
    return sum;
}

// Negative and huge terms, whose scaling and adding carry between the words.
BOTH long scale(int seed)
{
    int small = -seed * 500009;
    unsigned large = 0xfff00000U + seed;
    unsigned long wide = 0x1fffffff0UL * seed, base = 0xffffff00UL + seed;
    return (base + (long)small * 16) ^ (base + (unsigned long)large * 8) ^ (base + (wide << 30)) ^
           (wide * 12345 + base) ^ wide / 64 ^ wide / 0x80000000UL;
}

BOTH long mixture(int seed)
{
    return rotate(seed) ^ recur(seed) * 3 ^ enter_sideways(seed) * 5 ^ scale(seed);
}

__global__ void compute(long *results)
{
    results[INDEX] = mixture(INDEX);
}

// expect: clean
SCENARIO(arithmetic_agrees_with_the_host)
{
    long *results = device_zeros<long>(N);
    compute<<<N / BLOCK, BLOCK>>>(results);
    return holds(results, N, mixture);
}

__global__ void index_if_asked(const int *offsets, int *out, int turns, bool is_asked)
{
    int offset = offsets[threadIdx.x]; // <- unwritten_offset_is_used
    for (int turn = 0; turn < turns; turn++)
        if (is_asked)
            out[offset * 2] = turn; // <- unwritten_offset_is_used
}

static bool with_unwritten_offset(bool is_asked)
{
    int *offsets = device_unwritten<int>(1), *out = device_zeros<int>(2);
    index_if_asked<<<1, 1>>>(offsets, out, 3, is_asked);
    return value_at(out) == 0;
}

// expect: clean
SCENARIO(unwritten_offset_is_only_multiplied)
{
    return with_unwritten_offset(false);
}

// expect: uninitialized-read
// needs-cpu: the GPU engine follows an uninitialized value through straight-line code only
SCENARIO(unwritten_offset_is_used)
{
    return with_unwritten_offset(true);
}

__global__ void combine(const unsigned long *in, unsigned long *out, unsigned long term)
{
    *out = (*in << 16) + term;
}

// expect: clean
// needs-cpu: the GPU engine does not follow single bits
SCENARIO(unwritten_bytes_are_shifted_out_before_a_sum)
{
    unsigned long *in = device_unwritten<unsigned long>(1), *out = device_zeros<unsigned long>(1);
    cudaMemset(in, 0, 6);
    combine<<<1, 1>>>(in, out, 3);
    return value_at(out) == 3;
}

// --- After coalesced accesses

__global__ void copy_shifted(const int *from, int *to, int shift)
{
    to[INDEX] = from[INDEX + shift] + 1; // <- *
}

// expect: out-of-bounds
SCENARIO(last_lane_reads_past_the_end)
{
    copy_shifted<<<N / BLOCK, BLOCK>>>(device_zeros<int>(N), device_zeros<int>(N), 1);
    return cudaDeviceSynchronize() == cudaSuccess;
}

// expect: uninitialized-read
SCENARIO(last_lane_reads_an_unwritten_word)
{
    int *from = device_unwritten<int>(N), *to = device_zeros<int>(N);
    cudaMemset(from, 0, (N - 1) * sizeof(int));
    copy_shifted<<<N / BLOCK, BLOCK>>>(from, to, 0);
    return value_at(to + N - 1) == 1;
}

// expect: stream-race
SCENARIO(another_stream_writes_the_last_word_read)
{
    int *from = device_zeros<int>(2 * N), *to = device_zeros<int>(N);
    copy_shifted<<<N / BLOCK, BLOCK, 0, new_stream()>>>(from, to, 3);
    cudaMemsetAsync(from + N + 2, 0, sizeof(int), new_stream());
    return cudaDeviceSynchronize() == cudaSuccess;
}

// expect: clean
SCENARIO(another_stream_writes_the_word_after)
{
    int *from = device_zeros<int>(2 * N), *to = device_zeros<int>(N);
    copy_shifted<<<N / BLOCK, BLOCK, 0, new_stream()>>>(from, to, 3);
    cudaMemsetAsync(from + N + 3, 0, sizeof(int), new_stream());
    return cudaDeviceSynchronize() == cudaSuccess;
}

__global__ void copy_astray(const char *from, int *to)
{
    int astray = blockIdx.x == 1 ? 2 : 0;
    to[INDEX] = *(const int *)(from + 4 * INDEX + astray); // <- *
}

// expect: misaligned-access
SCENARIO(second_block_reads_a_misaligned_line)
{
    copy_astray<<<2, BLOCK>>>(device_zeros<char>(N), device_zeros<int>(N));
    return cudaDeviceSynchronize() == cudaSuccess;
}

// --- Streams that come and go

// expect: clean
SCENARIO(legacy_stream_follows_each_change_of_a_blocking_one)
{
    int *from = device_zeros<int>(N), *to = device_zeros<int>(N);
    cudaStream_t blocking, apart;
    cudaEvent_t done;
    cudaStreamCreate(&blocking);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cudaEventCreate(&done);
    cudaDeviceSynchronize();
    for (int round = 0; round < 3; round++) {
        copy_shifted<<<1, BLOCK, 0, apart>>>(from, to + round * BLOCK, 0);
        cudaEventRecord(done, apart);
        cudaStreamWaitEvent(blocking, done);
        copy_shifted<<<1, BLOCK, 0, blocking>>>(from, to + round * BLOCK, 0);
        copy_shifted<<<1, BLOCK>>>(from, to + round * BLOCK, 0);
    }
    return value_at(to) == 1;
}
