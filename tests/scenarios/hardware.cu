// What the CPU could run, and a GPU refuses or gets wrong.
#include "scenario.h"

#include <cstdint>
#include <cstdlib>

__global__ void count_then_read(int *counts, int *out)
{
    atomicAdd(&counts[threadIdx.x % 4], 1);
    __syncthreads();
    out[threadIdx.x] = __ldg(&counts[threadIdx.x % 4]); // <- read_only_cache_misses_atomics
}

// expect: global-race
// needs-cpu: the GPU engine does not tell such loads apart
SCENARIO(read_only_cache_misses_atomics)
{
    count_then_read<<<1, 64>>>(device_zeros<int>(4), device_zeros<int>(64));
    return false;
}

__global__ void negate_in_place(int *values)
{
    values[threadIdx.x] = -__ldg(&values[threadIdx.x]);
}

// expect: clean
SCENARIO(read_only_cache_before_the_store)
{
    int *values = device_sequence(64);
    negate_in_place<<<1, 64>>>(values);
    return value_at(values + 9) == -9;
}

__global__ void load_shared_as_global(int *out)
{
    __shared__ int tile[32];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    int *volatile place = &tile[31 - threadIdx.x];
    out[threadIdx.x] = __ldcg(place); // <- global_load_of_shared_memory
}

// expect: invalid-pointer
// says: shared memory is read with an instruction for global memory
SCENARIO(global_load_of_shared_memory)
{
    load_shared_as_global<<<1, 32>>>(device_zeros<int>(32));
    return false;
}

__global__ void greet(const char *name, int longest)
{
    printf(longest ? "%.3s\n" : "%s\n", name); // <- host_string_is_printed string_lacks_its_end
}

// expect: invalid-pointer
// needs-cpu: printf reads the string by itself
SCENARIO(host_string_is_printed)
{
    greet<<<1, 1>>>("world", 0);
    return false;
}

// expect: invalid-pointer
// says: does not end within its memory
// needs-cpu: printf reads the string by itself
SCENARIO(string_lacks_its_end)
{
    greet<<<1, 1>>>(to_device(std::vector<char>{'a', 'b', 'c'}), 0);
    return false;
}

// expect: clean
SCENARIO(string_is_cut_by_its_precision)
{
    greet<<<1, 1>>>(to_device(std::vector<char>{'a', 'b', 'c'}), 3);
    return true;
}

__global__ void carve(double *out)
{
    __shared__ char mark;
    __shared__ char bytes[40];
    mark = 1;
    double *values = (double *)(((uintptr_t)bytes + 7) & ~(uintptr_t)7);
    values[(int)*out] = 2;
    *out = values[0] + *(volatile char *)&mark;
}

// expect: clean
SCENARIO(shared_bytes_are_aligned_by_hand)
{
    double *out = device_zeros<double>(1);
    carve<<<1, 1>>>(out);
    return value_at(out) == 3;
}

__global__ void fill_two_tiles(float *out)
{
    __shared__ float left[128], right[128];
    ((float4 *)left)[threadIdx.x] = ((float4 *)right)[threadIdx.x] = make_float4(1, 2, 3, 4);
    __syncthreads();
    out[threadIdx.x] = left[127 - threadIdx.x] + right[threadIdx.x];
}

// Every order of the two leaves both aligned.
// expect: clean
SCENARIO(tiles_are_aligned_by_their_sizes)
{
    float *out = device_zeros<float>(32);
    fill_two_tiles<<<1, 32>>>(out);
    return value_at(out) == 5;
}

__global__ void take_from_heap(int **piece)
{
    *piece = new int(5);
}

// expect: api-error
// says: took with malloc or new
// needs-cpu: the GPU engine does not follow the device's heap
SCENARIO(heap_is_copied_to_the_host)
{
    int **piece = device_zeros<int *>(1), got = 0;
    take_from_heap<<<1, 1>>>(piece);
    int *taken = value_at(piece);
    cudaMemcpy(&got, taken, sizeof got, cudaMemcpyDefault); // <- heap_is_copied_to_the_host
    return false;
}

static int *register_read_only()
{
    int *host = static_cast<int *>(aligned_alloc(4096, 4096)), *device = nullptr;
    memset(host, 0, 4096);
    cudaHostRegister(host, 4096, cudaHostRegisterReadOnly | cudaHostRegisterMapped);
    cudaHostGetDevicePointer(&device, host, 0);
    return device;
}

__global__ void mark(int *values)
{
    *values = 1; // <- kernel_writes_read_only_memory
}

// expect: invalid-pointer
// says: cudaHostRegisterReadOnly
// needs-cpu: the device stops the kernel
SCENARIO(kernel_writes_read_only_memory)
{
    mark<<<1, 1>>>(register_read_only());
    return false;
}

// expect: api-error
SCENARIO(fill_of_read_only_memory)
{
    cudaMemset(register_read_only(), 1, 4); // <- fill_of_read_only_memory
    mark<<<1, 1>>>(device_zeros<int>(1));
    return false;
}

static bool copy_columns(int to, int from)
{
    int *table = device_sequence(64);
    mark<<<1, 1>>>(table);
    cudaMemcpy2D(table + to, 32, table + from, 32, 16, 7, cudaMemcpyDefault); // <- rows_overlap
    return true;
}

// expect: clean
SCENARIO(rows_interleave)
{
    return copy_columns(4, 0);
}

// expect: api-error
SCENARIO(rows_overlap)
{
    return copy_columns(10, 0);
}

__device__ __noinline__ int climb(int depth, volatile int *trace)
{
    int below = depth ? climb(depth - 1, trace) : 0; // <- recursion_is_too_deep
    *trace = below;
    return below + 1;
}

__global__ void start_climbing(int depth, int *out)
{
    *out = climb(depth, out);
}

// expect: out-of-bounds
// says: cudaLimitStackSize
SCENARIO(recursion_is_too_deep)
{
    start_climbing<<<1, 1>>>(200, device_zeros<int>(1));
    return false;
}

// expect: clean
SCENARIO(recursion_has_its_stack)
{
    int *out = device_zeros<int>(1);
    cudaDeviceSetLimit(cudaLimitStackSize, 200 * 128);
    start_climbing<<<1, 1>>>(200, out);
    return value_at(out) == 201;
}

__global__ void fill_after_a_scalar(float *out)
{
    __shared__ volatile float scale;
    __shared__ float tile[128];
    if (threadIdx.x == 0)
        scale = 2;
    ((float4 *)tile)[threadIdx.x] = make_float4(1, 2, 3, 4); // <- tile_follows_a_scalar
    __syncthreads();
    out[threadIdx.x] = scale * tile[127 - threadIdx.x];
}

// expect: misaligned-access
// says: __align__(16)
// needs-cpu: the device stops the kernel
SCENARIO(tile_follows_a_scalar)
{
    fill_after_a_scalar<<<1, 32>>>(device_zeros<float>(32));
    return false;
}

__global__ void pass_through_large_tile(float *out)
{
    __shared__ volatile float tile[13000];
    tile[threadIdx.x] = 1;
    out[threadIdx.x] = tile[threadIdx.x];
}

// expect: api-error
SCENARIO(static_shared_memory_is_too_large)
{
    float *out = device_zeros<float>(32);
    pass_through_large_tile<<<1, 32>>>(out); // <- static_shared_memory_is_too_large
    return false;
}

__global__ void take_most_of_heap(int *has_room)
{
    *has_room = malloc(6 << 20) != nullptr;
}

// expect: clean
SCENARIO(reset_frees_the_heap)
{
    bool has_room = true;
    for (int round = 0; round < 2; round++) {
        cudaDeviceReset();
        int *answer = device_zeros<int>(1);
        take_most_of_heap<<<1, 1>>>(answer);
        has_room &= value_at(answer);
    }
    return has_room;
}

__global__ void flag_after_tiles(int tiles, unsigned *out)
{
    extern __shared__ float carved[];
    unsigned *flag = (unsigned *)(carved + tiles * 256);
    *flag = 1; // <- piece_of_dynamic_shared_memory_has_no_room
    *out = *flag;
}

// expect: out-of-bounds
// says: at least 3076 bytes
SCENARIO(piece_of_dynamic_shared_memory_has_no_room)
{
    flag_after_tiles<<<1, 1, 3 * 256 * sizeof(float)>>>(3, device_zeros<unsigned>(1));
    return false;
}
