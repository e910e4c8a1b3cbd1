// As within_blocks.cu, for races between blocks.
#include <cooperative_groups.h>
#include <cstdio>

const int N = 64, BLOCKS = 4, ALL = N * BLOCKS;

__device__ int thread_number()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void spelled_out(int *out)
{
    *out = thread_number() % 2 + *out; // fix: atomicAdd\(out, thread_number\(\) % 2\)
}

__global__ void through_a_copy(int *out)
{
    int so_far = out[0];
    out[0] = so_far + blockIdx.x; // fix: atomicAdd\(&out\[0\], blockIdx.x\)
}

__global__ void largest(int *out)
{
    int i = thread_number();
    if (i > out[0])
        out[0] = i; // fix: atomicMax\(&out\[0\], i\)
}

__global__ void appends(int *out)
{
    int slot = out[0]++; // fix: atomicAdd\(&out\[0\], 1\)
    if (slot < 0)
        out[1] = thread_number();
}

__device__ int listed[ALL];
__global__ void appends_in_index(int *count)
{
    listed[(*count)++] = thread_number(); // fix: atomicAdd\(count, 1\), and go on from the old
}

struct Slot {
    int key, count;
};
__device__ Slot slots[2];
__global__ void counts_in_table()
{
    int key = 1 + threadIdx.x % 2, owner = atomicCAS(&slots[0].key, 0, key);
    slots[owner != 0 && owner != key].count += key; // fix: atomicAdd\(&slots
}

__device__ int &cell_at(int *table, int column)
{
    return table[column];
}
__global__ void through_accessor(int *out)
{
    cell_at(out, threadIdx.x % 2) += 1; // fix: atomicAdd\(&cell_at\(out, threadIdx.x % 2\), 1\)
}

__global__ void volatile_sum(volatile int *out)
{
    out[0] += threadIdx.x % 2; // fix: atomicAdd\(\(int \*\)&out\[0\],
}

__global__ void signed_wide_sum(long long *out)
{
    *out -= blockIdx.x; // fix: atomicAdd\(\(unsigned long long \*\)out,
}

__global__ void product(int *out)
{
    out[0] = (out[0] + 1) * (1 + (threadIdx.x == 0)) - 1; // fix: a loop around atomicCAS
}

__device__ float peak;
__global__ void largest_float()
{
    float value = thread_number() * 37 % ALL;
    if (value > peak)
        peak = value; // fix: a loop around atomicCAS
}

__device__ float mean;
__global__ void rounding_sum()
{
    mean += 1.f / (3 + thread_number()); // fix: atomicAdd\(&mean,
}

__global__ void narrow_atomic(int *out)
{
    atomicAdd_block(out, 1); // fix: use device scope
}

__device__ int message, is_sent;
__global__ void hands_over(int *out)
{
    if (thread_number() == 0) {
        message = 7; // fix: __threadfence\(\) before line.*__threadfence\(\) after
        atomicExch(&is_sent, 1);
    } else if (thread_number() == N) {
        while (!atomicAdd(&is_sent, 0)) {
        }
        out[0] = message;
    }
}

__device__ int late_message, is_announced;
__global__ void announces_too_early(int *out)
{
    if (thread_number() == 0) {
        atomicExch(&is_announced, 1);
        late_message = 9; // fix: move line
        __threadfence();
    } else if (thread_number() == N) {
        while (!atomicAdd(&is_announced, 0)) {
        }
        __threadfence();
        out[0] = late_message;
    }
}

__device__ int cells[ALL];
__global__ void cooperates(int *out)
{
    auto whole = cooperative_groups::this_grid();
    cells[whole.thread_rank()] = thread_number(); // fix: whole.sync\(\) in place of
    __syncthreads();
    if (whole.thread_rank() == 0)
        out[0] = cells[ALL - 1];
}

template <class Launch> int result_of(Launch launch)
{
    int *out, result;
    cudaMalloc(&out, 2 * sizeof(int));
    cudaMemset(out, 0, 2 * sizeof(int));
    launch(out);
    cudaMemcpy(&result, out, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(out);
    return result;
}

#define RESULT_OF(kernel) result_of([](int *out) { kernel<<<BLOCKS, N>>>(out); })

int main()
{
    bool ok = RESULT_OF(spelled_out) == ALL / 2;
    ok &= RESULT_OF(through_a_copy) == 6 * N;
    ok &= RESULT_OF(largest) == ALL - 1;
    ok &= RESULT_OF(appends) == ALL;
    ok &= RESULT_OF(appends_in_index) == ALL;
    ok &= RESULT_OF(through_accessor) == ALL / 2;
    ok &= RESULT_OF(volatile_sum) == ALL / 2;
    ok &= RESULT_OF(product) == 15;
    ok &= RESULT_OF(narrow_atomic) == ALL;
    ok &= RESULT_OF(hands_over) == 7;
    ok &= RESULT_OF(announces_too_early) == 9;
    ok &= result_of([](int *out) {
              void *arguments[] = {&out};
              cudaLaunchCooperativeKernel((void *)cooperates, BLOCKS, N, arguments);
          }) == ALL - 1;
    Slot table[2];
    counts_in_table<<<BLOCKS, N>>>();
    cudaMemcpyFromSymbol(table, slots, sizeof table);
    ok &= table[0].count + table[1].count == 3 * ALL / 2;
    long long wide = 0, *on_device;
    cudaMalloc(&on_device, sizeof wide);
    cudaMemset(on_device, 0, sizeof wide);
    signed_wide_sum<<<BLOCKS, N>>>(on_device);
    cudaMemcpy(&wide, on_device, sizeof wide, cudaMemcpyDeviceToHost);
    cudaFree(on_device);
    float sum, largest;
    largest_float<<<BLOCKS, N>>>();
    cudaMemcpyFromSymbol(&largest, peak, sizeof largest);
    ok &= wide == -6 * N && largest == ALL - 1;
    rounding_sum<<<BLOCKS, N>>>();
    cudaMemcpyFromSymbol(&sum, mean, sizeof sum);
    puts(ok && sum > 4.63f && sum < 4.64f ? "ok" : "wrong");
}
