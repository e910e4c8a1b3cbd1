// Gapped, strided and scattered accesses, and many streams, each of which has a path of its own.
#include "scenario.h"

const int N = 8192, BLOCK = 256;

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void set_member(int *triples, int member)
{
    triples[3 * INDEX + member] = 1; // <- *
}

static bool set_members(int first, int second, int offset)
{
    int *triples = device_zeros<int>(3 * N);
    set_member<<<N / BLOCK, BLOCK, 0, new_stream()>>>(triples, first);
    set_member<<<1, BLOCK, 0, new_stream()>>>(triples + offset, second);
    cudaDeviceSynchronize();
    return value_at(triples + first) == 1;
}

// expect: clean
SCENARIO(streams_set_different_members)
{
    return set_members(0, 1, 3 * N / 2);
}

// expect: stream-race
SCENARIO(streams_set_one_member)
{
    return set_members(2, 1, 3 * N / 2 + 1);
}

static bool deal_out(int overlap)
{
    const int streams = 40;
    int *triples = device_zeros<int>(3 * 32 * streams);
    for (int i = 0; i < streams; i++)
        set_member<<<1, 32, 0, new_stream()>>>(triples + 3 * (32 * i - overlap * (i == 39)), 0);
    cudaDeviceSynchronize();
    return value_at(triples) == 1;
}

// expect: clean
SCENARIO(many_streams_have_a_part_each)
{
    return deal_out(0);
}

// expect: stream-race
SCENARIO(last_of_many_streams_overlaps)
{
    return deal_out(1);
}

__global__ void add_members(int *triples, int other)
{
    int *own = triples + 3 * INDEX;
    own[1] = own[0] + own[other] + 1; // <- *
}

static bool add(int other)
{
    int *triples = device_zeros<int>(3 * N + 3);
    add_members<<<N / BLOCK, BLOCK>>>(triples, other);
    return value_at(triples + 1) == 1;
}

// expect: clean
SCENARIO(threads_keep_to_their_structs)
{
    return add(2);
}

// expect: global-race
SCENARIO(threads_read_the_next_struct)
{
    return add(4);
}

// Each byte has a stamp, so the first pages' shadows are packed long before the last thread runs.
__global__ void mirror_bytes(char *bytes, bool returns)
{
    bytes[INDEX ^ 5] = 1; // <- *
    if (returns && INDEX == gridDim.x * blockDim.x - 1)
        bytes[4100] = 2; // <- *
}

static bool mirror(bool returns)
{
    const int size = 4 << 20;
    char *bytes = device_zeros<char>(size);
    mirror_bytes<<<size / BLOCK, BLOCK>>>(bytes, returns);
    return value_at(bytes + 77) == 1;
}

// expect: clean
SCENARIO(bytes_are_set_once)
{
    return mirror(false);
}

// expect: global-race
// options: --jobs=1
// needs-cpu: on a GPU, a word remembers only its latest store
SCENARIO(last_thread_returns_to_an_early_byte)
{
    return mirror(true);
}

__global__ void scatter(int *slots, unsigned count)
{
    slots[INDEX * 1031 % count] = INDEX; // <- *
}

static bool scatter_into(unsigned count)
{
    int *slots = device_zeros<int>(count);
    scatter<<<N / BLOCK, BLOCK>>>(slots, count);
    return value_at(slots + 1031) == 1;
}

// expect: clean
SCENARIO(scatter_is_one_to_one)
{
    return scatter_into(N);
}

// expect: global-race
SCENARIO(scatter_repeats_an_index)
{
    return scatter_into(N - 1);
}

__global__ void count_and_look(int *counts, const int *seen, int *out)
{
    atomicAdd(&counts[INDEX * 1031 % N], 1); // <- *
    out[INDEX] = seen[INDEX];                // <- *
}

// expect: global-race
SCENARIO(counts_are_read_through_another_argument)
{
    int *counts = device_zeros<int>(N), *out = device_zeros<int>(N);
    count_and_look<<<N / BLOCK, BLOCK>>>(counts, counts, out);
    return value_at(counts) == 1;
}

// By its last load, the launch has read the whole table, and keeps no more notes of it.
__global__ void look_up_after_all(const int *table, int length, int last, int *sums)
{
    int sum = 0;
    for (int i = threadIdx.x; i < length; i += blockDim.x)
        sum += table[i];
    __syncthreads();
    sums[threadIdx.x] = sum + table[last - 37 * threadIdx.x]; // <- *
}

// expect: clean
SCENARIO(table_is_read_again)
{
    int *sums = device_unwritten<int>(32);
    look_up_after_all<<<1, 32>>>(device_sequence(2050), 2050, 2049, sums);
    return holds(sums, 32, [](int t) {
        int sum = 2049 - 37 * t;
        for (int i = t; i < 2050; i += 32)
            sum += i;
        return sum;
    });
}

// expect: out-of-bounds
SCENARIO(table_is_read_again_past_its_end)
{
    look_up_after_all<<<1, 32>>>(device_sequence(2050), 2050, 2050, device_unwritten<int>(32));
    return false;
}
