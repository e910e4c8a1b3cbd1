// The exemptions for CUB, beside mistakes in the code that the user gives it.
#include "scenario.h"

#include <cub/block/block_exchange.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_select.cuh>

const int N = 20000;

struct IsEven {
    const int *values; // the very array that is being compacted, if any

    __device__ bool operator()(int value) const
    {
        return value % 2 == 0 && (!values || values[N / 2 - 1] >= 0); // <- *
    }
};

static int keep_evens(bool looks_at_output)
{
    int *values = device_sequence(N), *count = device_zeros<int>(1);
    IsEven is_even{looks_at_output ? values : nullptr};
    size_t bytes = 0;
    cub::DeviceSelect::If(nullptr, bytes, values, count, N, is_even);
    cub::DeviceSelect::If(device_unwritten<char>(bytes), bytes, values, count, N, is_even);
    return value_at(count);
}

// expect: clean
SCENARIO(selection_in_place)
{
    return keep_evens(false) == N / 2;
}

// expect: global-race
// applies: cub-look-back
// needs-cpu: there are no vector clocks on the device
SCENARIO(predicate_reads_the_array_that_is_compacted)
{
    return keep_evens(true);
}

__global__ void sum_some(const int *values, int count, int *total)
{
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Reduce::TempStorage storage;
    int sum = Reduce(storage).Sum(values[threadIdx.x], count); // <- *
    if (threadIdx.x == 0)
        *total = sum;
}

// expect: uninitialized-read
// needs-cpu: a value is followed only through straight code
SCENARIO(unwritten_input_of_a_library)
{
    int *total = device_zeros<int>(1);
    keep_evens(false);
    sum_some<<<1, 128>>>(device_unwritten<int>(128), 100, total);
    return value_at(total);
}

// Half of the tile is never written, and every thread takes an element of it.
__global__ void pack_evens(int *packed)
{
    using Exchange = cub::BlockExchange<int, 128, 1>;
    __shared__ Exchange::TempStorage storage;
    int items[] = {(int)threadIdx.x}, ranks[] = {items[0] / 2};
    bool is_kept[] = {items[0] % 2 == 0};
    Exchange(storage).ScatterToStripedFlagged(items, items, ranks, is_kept);
    if (threadIdx.x < 64)
        packed[threadIdx.x] = items[0];
}

// expect: clean
// applies: library-scratch
SCENARIO(library_moves_its_unwritten_scratch)
{
    int *packed = device_unwritten<int>(64);
    pack_evens<<<1, 128>>>(packed);
    return holds(packed, 64, [](int i) { return 2 * i; });
}

__global__ void store_ones(int *ones, int *total)
{
    int items[] = {1, 1};
    cub::StoreDirectBlocked(threadIdx.x, ones, items);
    *total += 1; // <- *
}

// expect: global-race
// applies: library-warning
SCENARIO(race_beside_a_warning_in_a_library)
{
    store_ones<<<2, 32>>>(device_zeros<int>(64), device_zeros<int>(1));
    return false;
}
