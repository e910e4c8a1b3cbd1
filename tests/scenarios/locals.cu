// Local arrays, and pointers to local variables.
#include "scenario.h"

__global__ void fill_one_too_many(int *out, int n)
{
    int before[4], middle[4], after[4];
    for (int k = 0; k < n; k++)
        before[k] = after[k] = k;
    for (int k = 0; k <= n; k++)
        middle[k] = k; // <- overrun_into_the_next_array
    out[threadIdx.x] = before[threadIdx.x] + middle[threadIdx.x] + after[threadIdx.x];
}

// expect: out-of-bounds
// says: middle[4] is written, but middle has only 4 elements
// says: use < in place of <=
SCENARIO(overrun_into_the_next_array)
{
    fill_one_too_many<<<1, 4>>>(device_zeros<int>(4), 4);
    return false;
}

__device__ __noinline__ float differences(const float *values, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += values[k] - values[k - 1]; // <- underrun_in_a_helper
    return sum;
}

__global__ void use_two_windows(float *out, int n)
{
    float left[3] = {1, 2, 3}, right[3] = {4, 5, 6};
    *out = differences(left + 1, n - 1) + differences(right, n);
}

// expect: out-of-bounds
// says: right[-1] is read, before the start of right
// needs-cpu: the GPU engine does not follow pointers to local variables
SCENARIO(underrun_in_a_helper)
{
    use_two_windows<<<1, 1>>>(device_zeros<float>(1), 3);
    return false;
}

struct Pair {
    short key;
    char letters[5];
};

__global__ void walk_to_each_end(int *out, int n)
{
    char odd[5], word[3];
    Pair pairs[2] = {};
    char buffer[40];
    for (char *at = odd; at != odd + n; at++)
        *at = 1;
    for (char *at = word + n - 2; at != word;)
        *--at = 2;
    pairs[n - 4].letters[n - 1] = 3;
    auto *aligned = reinterpret_cast<int4 *>((reinterpret_cast<size_t>(buffer) + 15) / 16 * 16);
    *aligned = {n, n, n, n};
    *out = odd[n - 1] + word[n - 3] + pairs[n - 4].letters[4] + aligned->w;
}

// expect: clean
SCENARIO(odd_sizes_used_to_their_ends)
{
    int *out = device_zeros<int>(1);
    walk_to_each_end<<<1, 1>>>(out, 5);
    return value_at(out) == 11;
}

__global__ void read_through_table(int *out, int step)
{
    __shared__ int *table[32];
    int own = 10 * threadIdx.x;
    table[threadIdx.x] = &own;
    __syncthreads();
    int *other = table[(threadIdx.x + step) % 32];
    out[threadIdx.x] = other == &own ? *other : -*other; // <- neighbours_local_by_table
}

// expect: invalid-pointer
// says: a pointer to another thread's local variable own is used
// needs-cpu: the GPU engine does not follow pointers to local variables
SCENARIO(neighbours_local_by_table)
{
    read_through_table<<<1, 32>>>(device_zeros<int>(32), 1);
    return false;
}

// expect: clean
SCENARIO(own_local_by_table)
{
    int *out = device_zeros<int>(32);
    read_through_table<<<1, 32>>>(out, 0);
    return holds(out, 32, [](int i) { return 10 * i; });
}

__global__ void read_through_shuffle(int *out)
{
    int own[2] = {1, 2};
    auto first = __shfl_sync(~0U, reinterpret_cast<unsigned long long>(own), 0);
    out[threadIdx.x] = reinterpret_cast<int *>(first)[threadIdx.x % 2]; // <- local_by_shuffle
}

// expect: invalid-pointer
// needs-cpu: the GPU engine does not follow pointers to local variables
SCENARIO(local_by_shuffle)
{
    read_through_shuffle<<<1, 32>>>(device_zeros<int>(32));
    return false;
}

__global__ void leave_pointer(int **slot, int n)
{
    int scratch[4] = {n, n, n, n};
    *slot = scratch;
}

__global__ void follow_pointer(int **slot, int *out, int n)
{
    int others[4] = {n, n + 1, n + 2, n + 3};
    *out = others[n] + **slot; // <- local_of_an_earlier_launch
}

// expect: invalid-pointer
// says: after its launch has ended
// needs-cpu: the GPU engine does not follow pointers to local variables
SCENARIO(local_of_an_earlier_launch)
{
    int **slot = device_zeros<int *>(1);
    leave_pointer<<<1, 1>>>(slot, 1);
    follow_pointer<<<1, 1>>>(slot, device_zeros<int>(1), 1);
    return false;
}

__device__ __noinline__ void squares(int n, const int **result)
{
    int table[4];
    for (int k = 0; k < n; k++)
        table[k] = k * k;
    *result = table;
}

__global__ void read_returned_table(int *out, int n)
{
    const int *table;
    squares(n, &table);
    *out = table[2]; // <- local_of_a_returned_call
}

// expect: invalid-pointer
// says: the local variable table of squares is used after that has returned
// needs-cpu: the GPU engine does not follow pointers to local variables
SCENARIO(local_of_a_returned_call)
{
    read_returned_table<<<1, 1>>>(device_zeros<int>(1), 4);
    return false;
}

struct Link {
    int value;
    const Link *outer;
};

__device__ int sum_of_chain(const Link *outer, int depth)
{
    Link own = {depth, outer};
    if (depth)
        return sum_of_chain(&own, depth - 1);
    int sum = 0;
    for (const Link *link = &own; link; link = link->outer)
        sum += link->value;
    return sum;
}

__global__ void walk_callers_frames(int *out, int depth)
{
    *out = sum_of_chain(nullptr, depth);
}

// expect: clean
SCENARIO(locals_of_calls_under_way)
{
    int *out = device_zeros<int>(1);
    walk_callers_frames<<<1, 1>>>(out, 4);
    return value_at(out) == 10;
}

// The loops below have constant bounds, so the CPU engine unrolls them in a -G build.
__host__ __device__ int tangle(int seed)
{
    int tile[3][4], last = -1, sum = 0;
    unsigned char bytes[7];
    for (int row = 0; row < 3; row++)
        for (int column = 3; column >= 0; column--)
            tile[row][column] = row == column ? seed : seed * row + column;
    for (int k = 0; k < 7; k++)
        bytes[k] = seed + 40 * k;
    for (int row = 0; row < 3; row++) {
        int column = 0;
        do {
            if (tile[row][column] % 3 == 0)
                continue;
            if (tile[row][column] % 11 == 1)
                break;
            int before = last;
            last = tile[row][column] + bytes[row + column];
            tile[2 - row][column] += before;
        } while (++column < 4);
        sum = 5 * sum + column;
    }
    for (int k = 0; k < 12; k += 1 + (seed & 1))
        sum = 3 * sum % 10007 + tile[k / 4][k % 4];
    return sum + last;
}

__global__ void tangle_all(int *out)
{
    out[threadIdx.x] = tangle(threadIdx.x);
}

// expect: clean
SCENARIO(short_loops_with_every_way_out)
{
    int *out = managed_zeros(96), wrong = 0;
    tangle_all<<<1, 96>>>(out);
    cudaDeviceSynchronize();
    for (int i = 0; i < 96; i++)
        wrong += out[i] != tangle(i);
    return !wrong;
}
