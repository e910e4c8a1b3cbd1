// Within a launch: phases, lucky orders, volatile, and loads that are dropped.
#include "scenario.h"

#include <cooperative_groups.h>
#include <cuda/barrier>

__device__ void lock(int *gate)
{
    while (atomicCAS(gate, 0, 1)) {
    }
    __threadfence();
}

__device__ void unlock(int *gate)
{
    __threadfence();
    atomicExch(gate, 0);
}

// It polls with an atomic, as Numba's users must.
__device__ void meet(int *arrived, int goal)
{
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < goal) {
        }
        __threadfence();
    }
    __syncthreads();
}

__global__ void pass_around(int *ring, int *arrived, bool meets_twice)
{
    int own = blockIdx.x, goal = 0;
    for (int step = 0; step < 3; step++) {
        if (threadIdx.x == 0)
            ring[blockIdx.x] = own; // <- counting_barrier_lacks_second
        meet(arrived, goal += gridDim.x);
        own = ring[(blockIdx.x + 1) % gridDim.x];
        if (meets_twice)
            meet(arrived, goal += gridDim.x);
    }
    ring[gridDim.x + blockIdx.x * blockDim.x + threadIdx.x] = own;
}

// expect: global-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(counting_barrier_lacks_second)
{
    pass_around<<<2, 64>>>(device_zeros<int>(200), device_zeros<int>(1), false);
    return false;
}

// expect: clean
SCENARIO(counting_barrier_twice_a_round)
{
    int *ring = device_zeros<int>(5 + 5 * 64);
    pass_around<<<5, 64>>>(ring, device_zeros<int>(1), true);
    return value_at(ring + 5) == 3;
}

__global__ void stream_items(int *items, volatile int *made, int *sum, int ahead)
{
    for (int i = 0; i < 40; i++) {
        if (blockIdx.x == 0) {
            items[i] = i;
            __threadfence();
            *made = i + 1;
        } else {
            while (*made < i + ahead) {
            }
            __threadfence();
            *sum += items[i]; // <- wait_is_off_by_one
        }
    }
}

// The producer has long finished when the consumer starts.
// expect: global-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(wait_is_off_by_one)
{
    stream_items<<<2, 1>>>(device_zeros<int>(40), device_zeros<int>(1), device_zeros<int>(1), 0);
    return false;
}

// expect: clean
// applies: polled-volatile
SCENARIO(wait_for_each_item)
{
    int *sum = device_zeros<int>(1);
    stream_items<<<2, 1>>>(device_zeros<int>(40), device_zeros<int>(1), sum, 1);
    return value_at(sum) == sum_below(40);
}

__global__ void meet_at_exact_counts(volatile int *arrived)
{
    for (int round = 1; round <= 3; round++) {
        __threadfence();
        atomicAdd((int *)arrived, 1);
        while (*arrived != round * gridDim.x) { // <- waiter_misses_its_count
        }
        __threadfence();
    }
}

// expect: deadlock
SCENARIO(waiter_misses_its_count)
{
    meet_at_exact_counts<<<4, 1>>>(device_zeros<int>(1));
    return false;
}

__global__ void report_after_unlocking(int *gate, int *total, int *seen)
{
    lock(gate);
    *total += 1;
    unlock(gate);
    if (blockIdx.x == gridDim.x - 1)
        *seen = *total; // <- last_block_reads_after_its_lock
}

// expect: global-race
// says: in an order that only luck gave them
// needs-cpu: it takes vector clocks or a replay
SCENARIO(last_block_reads_after_its_lock)
{
    report_after_unlocking<<<6, 1>>>(device_zeros<int>(1), device_zeros<int>(1),
                                     device_zeros<int>(1));
    return false;
}

__global__ void clear_then_count(int *out)
{
    __shared__ int gate, total;
    if (threadIdx.x == 0)
        gate = 0;
    __syncthreads();
    if (threadIdx.x == 0)
        total = 0; // <- first_lane_clears_outside_the_lock
    lock(&gate);
    total += 1;
    unlock(&gate);
    __syncthreads();
    out[threadIdx.x] = total;
}

// expect: shared-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(first_lane_clears_outside_the_lock)
{
    clear_then_count<<<1, 8>>>(device_zeros<int>(8));
    return false;
}

__global__ void move_money(int *gates, int *balances)
{
    int from = blockIdx.x % 2, to = 1 - from;
    lock(gates + from);
    lock(gates + to); // <- locks_taken_in_opposite_orders
    balances[from] -= 1;
    balances[to] += 1;
    unlock(gates + to);
    unlock(gates + from);
}

// expect: deadlock
// says: found in a replay
SCENARIO(locks_taken_in_opposite_orders)
{
    move_money<<<8, 1>>>(device_zeros<int>(2), device_zeros<int>(2));
    return false;
}

__global__ void look_once(int *data, int *flag, int *out)
{
    if (blockIdx.x == 0) {
        *data = 7;
        __threadfence();
        atomicExch(flag, 1);
    } else {
        out[1] = atomicAdd(flag, 0);
        __threadfence();
        out[0] = *data; // <- flag_is_read_but_not_waited_for
    }
}

// expect: global-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(flag_is_read_but_not_waited_for)
{
    look_once<<<2, 1>>>(device_zeros<int>(1), device_zeros<int>(1), device_zeros<int>(2));
    return false;
}

__global__ void append_under_lock(int *gate, int *size, int *list)
{
    lock(gate);
    list[(*size)++] = blockIdx.x * blockDim.x + threadIdx.x;
    __threadfence();
    *(volatile int *)gate = 0;
}

// expect: clean
SCENARIO(lock_released_by_a_volatile_store)
{
    int *size = device_zeros<int>(1);
    append_under_lock<<<4, 40>>>(device_zeros<int>(1), size, device_zeros<int>(160));
    return value_at(size) == 160;
}

__global__ void halve_with_volatile(const float *values, float *total)
{
    __shared__ volatile float sums[128];
    sums[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < 64)
        sums[threadIdx.x] = sums[threadIdx.x] + sums[threadIdx.x + 64];
    if (threadIdx.x >= 32)
        return;
    float other = sums[threadIdx.x + 32]; // <- volatile_sum_among_warps race_hidden_by_zeros
    atomicAdd(total, sums[threadIdx.x] + other);
}

// expect: shared-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(volatile_sum_among_warps)
{
    halve_with_volatile<<<1, 128>>>(device_sequence<float>(128), device_zeros<float>(1));
    return false;
}

// expect: shared-race
// says: another launch
// needs-cpu: it takes vector clocks or a replay
SCENARIO(race_hidden_by_zeros)
{
    float *total = device_zeros<float>(1);
    halve_with_volatile<<<1, 128>>>(device_zeros<float>(128), total);
    halve_with_volatile<<<1, 128>>>(device_sequence<float>(128), total);
    return false;
}

__global__ void read_running_total(int *total, int *seen)
{
    atomicAdd(total, 1);
    if (threadIdx.x == 0)
        seen[blockIdx.x] = *(volatile int *)total; // <- volatile_read_among_atomics
}

// expect: global-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(volatile_read_among_atomics)
{
    read_running_total<<<4, 64>>>(device_zeros<int>(1), device_zeros<int>(4));
    return false;
}

__global__ void branch_on_volatile(int *out)
{
    __shared__ volatile int is_odd;
    if (threadIdx.x == 0)
        is_odd = 0;
    __syncthreads();
    if (threadIdx.x == 0)
        is_odd = 1;
    if (is_odd) // <- volatile_in_place_of_a_barrier
        out[threadIdx.x] = 1;
}

// expect: shared-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(volatile_in_place_of_a_barrier)
{
    branch_on_volatile<<<1, 64>>>(device_zeros<int>(64));
    return false;
}

__global__ void relax_chain(int *distances, int count)
{
    int from = blockIdx.x * blockDim.x + threadIdx.x;
    if (from + 1 < count)
        atomicMin(&distances[from + 1], ((volatile int *)distances)[from] + 1);
}

// Each launch gets as far as its order lets it, and the end is the same.
// expect: clean
// applies: harmless-peek
SCENARIO(relaxation_reads_with_volatile)
{
    int *distances = to_device(tabulate(96, [](int i) { return i ? 999 : 0; }));
    for (int round = 0; round < 96; round++)
        relax_chain<<<3, 32>>>(distances, 96);
    return holds(distances, 96, [](int i) { return i; });
}

__global__ void search(const int *values, volatile int *is_found, int *place, int *looks)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (*is_found)
        return;
    atomicAdd(looks, 1);
    if (values[i] == 100) {
        *place = i;
        *is_found = 1;
    }
}

// expect: clean
SCENARIO(search_leaves_early)
{
    int *place = device_zeros<int>(1);
    search<<<8, 64>>>(device_sequence(512), device_zeros<int>(1), place, device_zeros<int>(1));
    return value_at(place) == 100;
}

__global__ void double_and_mask(int *values, int *sums, int count, int used)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int value = values[min(i, count - 1)]; // <- dropped_in_one_launch_only
    __syncwarp(1U << threadIdx.x % 32);
    sums[i] = value * (i < used);
    if (i < count)
        values[i] = 2 * value;
}

// expect: fragile-sync
// applies: dropped-load
SCENARIO(clamped_load_is_multiplied_by_zero)
{
    int *values = device_sequence(100);
    double_and_mask<<<4, 64>>>(values, device_zeros<int>(256), 100, 100);
    return value_at(values + 99) == 198;
}

// Zeros hide it from every order, so only following the value tells.
// expect: global-race
SCENARIO(dropped_in_one_launch_only)
{
    int *values = device_zeros<int>(100), *sums = device_zeros<int>(256);
    double_and_mask<<<4, 64>>>(values, sums, 100, 100);
    double_and_mask<<<4, 64>>>(values, sums, 100, 256);
    return false;
}

__global__ void count_then_copy(int *count, int *out)
{
    __shared__ int first;
    if (threadIdx.x == 0)
        first = *out; // <- *
    int seen = first; // <- *
    atomicAdd(count, 1);
    if (count[1])
        out[1 + threadIdx.x] = seen;
}

// The replay that follows the racing value passes an atomic while a register holds it.
// expect: fragile-sync
SCENARIO(dropped_load_is_held_across_an_atomic)
{
    int *count = device_zeros<int>(2);
    count_then_copy<<<1, 64>>>(count, device_zeros<int>(65));
    return value_at(count) == 64;
}

__global__ void shift_after_shuffle(int *out, bool reads_next)
{
    __shared__ int cells[32];
    int lane = threadIdx.x;
    cells[lane] = lane;
    __syncwarp();
    int total = __shfl_xor_sync(~0U, cells[lane], 1);
    cells[(lane + 1) % 32] = total;
    total = __shfl_xor_sync(~0U, total, 2);
    if (reads_next)
        total += __shfl_xor_sync(~0U, cells[lane], 4); // <- shuffle_does_not_publish_a_store
    out[lane] = total;
}

// expect: fragile-sync
// applies: shuffled-load
SCENARIO(store_follows_the_shuffle_of_its_load)
{
    shift_after_shuffle<<<1, 32>>>(device_zeros<int>(32), false);
    return true;
}

// expect: shared-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(shuffle_does_not_publish_a_store)
{
    shift_after_shuffle<<<1, 32>>>(device_zeros<int>(32), true);
    return false;
}

__global__ void race_then_diverge(int *total)
{
    __shared__ int is_long;
    if (threadIdx.x == 0)
        is_long = 0;
    __syncthreads();
    if (threadIdx.x == 32)
        is_long = 1;
    if (is_long)
        __syncthreads();
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        *total += 1; // <- race_behind_a_race_for_a_barrier
}

// expect: shared-race global-race
// needs-cpu: the device does not tell barriers apart
// applies: after-bad-branch
SCENARIO(race_behind_a_race_for_a_barrier)
{
    race_then_diverge<<<1, 64>>>(device_zeros<int>(1));
    return false;
}

__global__ void clear_before_locking(int *gate, int *total)
{
    if (blockIdx.x == 0)
        *total = 0; // <- first_block_clears_outside_the_lock
    lock(gate);
    *total += 1;
    unlock(gate);
}

// expect: global-race
// says: a lock would not make it come first
// needs-cpu: it takes vector clocks or a replay
SCENARIO(first_block_clears_outside_the_lock)
{
    clear_before_locking<<<300, 1>>>(device_zeros<int>(1), device_zeros<int>(1));
    return false;
}

__global__ void first_holder_skips_its_fence(int *gate, int *total)
{
    while (atomicCAS(gate, 0, 1)) {
    }
    if (blockIdx.x)
        __threadfence();
    *total += 1;
    unlock(gate);
}

// expect: fragile-sync
SCENARIO(first_holder_lacks_a_fence)
{
    int *total = device_zeros<int>(1);
    first_holder_skips_its_fence<<<3, 1>>>(device_zeros<int>(1), total);
    return value_at(total) == 3;
}

__global__ void clear_among_atomics(volatile int *tally)
{
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *tally = 0; // <- volatile_store_among_atomics
    atomicAdd((int *)tally, 1);
}

// expect: global-race
SCENARIO(volatile_store_among_atomics)
{
    clear_among_atomics<<<4, 64>>>(device_zeros<int>(1));
    return false;
}

__global__ void rotate_in_grid(int *ring)
{
    int own = blockIdx.x;
    for (int step = 0; step < 2; step++) {
        ring[blockIdx.x] = own; // <- grid_sync_lacks_second
        cooperative_groups::this_grid().sync();
        own = ring[(blockIdx.x + 1) % gridDim.x];
    }
    ring[gridDim.x + blockIdx.x] = own;
}

// expect: global-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(grid_sync_lacks_second)
{
    int *ring = device_zeros<int>(200);
    void *arguments[] = {&ring};
    cudaLaunchCooperativeKernel((void *)rotate_in_grid, 100, 1, arguments);
    return false;
}

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void rotate_in_block(int *out)
{
    __shared__ int ring[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0)
        init(&barrier, blockDim.x);
    __syncthreads();
    ring[threadIdx.x] = 1;
    barrier.arrive_and_wait();
    out[threadIdx.x] = ring[63 - threadIdx.x]; // <- library_barrier_lacks_second
    ring[threadIdx.x] = 2;
    barrier.arrive_and_wait();
}

// expect: shared-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(library_barrier_lacks_second)
{
    rotate_in_block<<<1, 64>>>(device_zeros<int>(64));
    return false;
}

__global__ void count_odd_ones(int *counts)
{
    __shared__ volatile int length;
    if (threadIdx.x == 0)
        length = 0;
    __syncthreads();
    if (threadIdx.x % 2)
        counts[128 + atomicAdd((int *)&length, 1)] = threadIdx.x; // <- loop_bound_lacks_its_barrier
    int count = 0;
    for (int i = 0; i < length; i++)
        count++;
    counts[threadIdx.x] = count;
}

// expect: shared-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(loop_bound_lacks_its_barrier)
{
    count_odd_ones<<<1, 128>>>(device_zeros<int>(256));
    return false;
}

__global__ void take_work(volatile int *next, int *done)
{
    for (int item = 0; (item = *next) < 100;) {
        done[blockIdx.x]++;
        *next = item + 1; // <- volatile_work_counter
    }
}

// expect: global-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(volatile_work_counter)
{
    take_work<<<4, 1>>>(device_zeros<int>(1), device_zeros<int>(4));
    return false;
}

__global__ void mark_above_threshold(volatile int *threshold, int *marks)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0)
        *threshold = 100; // <- peek_beside_a_counter
    if (i > *threshold)
        marks[i] = 1;
    atomicAdd(&marks[256], 1);
}

// expect: global-race
// needs-cpu: it takes vector clocks or a replay
SCENARIO(peek_beside_a_counter)
{
    mark_above_threshold<<<4, 64>>>(device_zeros<int>(1), device_zeros<int>(257));
    return false;
}

__global__ void spread_lowest(int *labels, int *has_changed)
{
    using Shared = cuda::atomic_ref<int, cuda::thread_scope_device>;
    int i = blockIdx.x * blockDim.x + threadIdx.x, lowest = Shared(labels[(i + 1) % 128]).load();
    if (lowest < Shared(labels[i]).load()) {
        Shared(labels[i]).store(lowest);
        Shared(*has_changed).store(1);
    }
}

// It follows the advice for a volatile race in which any order will do.
// expect: clean
SCENARIO(iteration_to_a_fixed_point)
{
    int *labels = device_sequence(128), *has_changed = device_zeros<int>(1);
    do {
        cudaMemset(has_changed, 0, sizeof(int));
        spread_lowest<<<2, 64>>>(labels, has_changed);
    } while (value_at(has_changed));
    return holds(labels, 128, [](int) { return 0; });
}

__global__ void find_best(int *gate, int *best, int *winner)
{
    lock(gate);
    bool wins = blockIdx.x + 1 > *best;
    if (wins)
        *best = blockIdx.x + 1;
    unlock(gate);
    if (wins)
        *winner = blockIdx.x + 1; // <- winner_is_stored_after_the_lock
}

// expect: global-race
// says: before it is released
// needs-cpu: it takes vector clocks or a replay
SCENARIO(winner_is_stored_after_the_lock)
{
    find_best<<<8, 1>>>(device_zeros<int>(1), device_zeros<int>(1), device_zeros<int>(1));
    return false;
}
