// Kernels on two devices that run at the same time, and synchronize through memory.
#include "scenario.h"

#include <cooperative_groups.h>
#include <cuda/atomic>

const int N = 64;

template <class Launch> static void on_both(Launch launch)
{
    for (int device = 0; device < 2; device++) {
        cudaSetDevice(device);
        launch(device);
    }
    for (int device = 0; device < 2; device++) {
        cudaSetDevice(device);
        cudaDeviceSynchronize();
    }
}

// --- Atomics

__global__ void count(int *total)
{
    atomicAdd(total, 1); // <- counter_lacks_system_scope
}

__global__ void count_in_system(int *own, int *total)
{
    atomicAdd(own, 1);
    atomicAdd_system(total, 1);
}

// expect: stream-race
// options: --devices=2
// says: with atomics that cover only one device
// says: atomicAdd_system
SCENARIO(counter_lacks_system_scope)
{
    int *total = managed_zeros(1);
    on_both([=](int) { count<<<2, N>>>(total); });
    return *total == 4 * N;
}

// expect: clean
// options: --devices=2
SCENARIO(only_the_common_counter_needs_system_scope)
{
    int *counts = managed_zeros(3);
    on_both([=](int device) { count_in_system<<<2, N>>>(counts + device, counts + 2); });
    on_both([=](int device) { count<<<2, N>>>(counts + device); });
    on_both([=](int) { count<<<2, N>>>(counts + 2), cudaDeviceSynchronize(); });
    return counts[1] == 4 * N && counts[2] == 8 * N;
}

// --- One flag

enum Scope { DEVICE, SYSTEM };

template <Scope fence, Scope atomic> __global__ void produce(int *data, int *flag)
{
    data[threadIdx.x] = threadIdx.x; // <- *
    fence == SYSTEM ? __threadfence_system() : __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        atomic == SYSTEM ? atomicExch_system(flag, 1) : atomicExch(flag, 1);
}

__global__ void consume(const int *data, volatile int *flag, int *sum)
{
    if (threadIdx.x == 0) {
        long long start = clock64();
        while (!*flag)
            if (clock64() - start > 2000000000)
                __trap();
        __threadfence_system();
    }
    __syncthreads();
    atomicAdd(sum, data[N - 1 - threadIdx.x]);
}

template <Scope fence, Scope atomic> static bool hand_over(int producer)
{
    int *data = managed_zeros(N), *flag = pinned_zeros(1), *sum = managed_zeros(1);
    on_both([=](int device) {
        if (device == producer)
            produce<fence, atomic><<<1, N>>>(data, flag);
        else
            consume<<<1, N>>>(data, flag, sum);
    });
    return *sum == sum_below(N);
}

// expect: clean
// options: --devices=2
SCENARIO(either_may_be_launched_first)
{
    return hand_over<SYSTEM, SYSTEM>(0) && hand_over<SYSTEM, SYSTEM>(1);
}

// expect: stream-race
// options: --devices=2
// says: to another device with a fence that covers only its own
SCENARIO(fence_lacks_system_scope)
{
    return hand_over<DEVICE, SYSTEM>(0);
}

// expect: stream-race
// options: --devices=2
// says: device 1 hands
SCENARIO(fence_lacks_system_scope_and_the_reader_is_first)
{
    return hand_over<DEVICE, SYSTEM>(1);
}

// expect: fragile-sync
// options: --devices=2
// says: share the flag flag[0] through an atomic that covers only one device
SCENARIO(flag_lacks_system_scope)
{
    return hand_over<SYSTEM, DEVICE>(1);
}

// --- Timeouts

__global__ void wait_for(volatile int *latch, long long cycles, int *has_expired)
{
    long long end = clock64() + cycles;
    while (clock64() < end && *latch == 0) {
    }
    *has_expired = *latch == 0;
}

// expect: clean
// needs-cpu: a GPU's launch does not stall
SCENARIO(host_opens_the_latch_in_time_or_never)
{
    int *latches = pinned_zeros(2), *has_expired = managed_zeros(2);
    wait_for<<<1, 1>>>(latches, 4000000000, has_expired);
    *(volatile int *)latches = 1;
    wait_for<<<1, 1>>>(latches + 1, 1000000, has_expired + 1);
    cudaDeviceSynchronize();
    return !has_expired[0] && has_expired[1];
}

// --- A lock

template <Scope scope> __global__ void add_under_lock(int *lock, int *total)
{
    while (scope == SYSTEM ? atomicCAS_system(lock, 0, 1) : atomicCAS(lock, 0, 1)) { // <- *
    }
    __threadfence_system();
    *total += 1;
    __threadfence_system();
    scope == SYSTEM ? atomicExch_system(lock, 0) : atomicExch(lock, 0);
}

template <Scope scope> static bool adds_up()
{
    int *lock = managed_zeros(1), *total = managed_zeros(1);
    on_both([=](int) { add_under_lock<scope><<<3, 1>>>(lock, total); });
    return *total == 6;
}

// expect: clean
// options: --devices=2
SCENARIO(lock_has_system_scope)
{
    return adds_up<SYSTEM>();
}

// expect: stream-race
// options: --devices=2
// says: an update by the other device can be lost
SCENARIO(lock_lacks_system_scope)
{
    return adds_up<DEVICE>();
}

// --- A barrier across both

__device__ void meet(int *arrivals, int &round)
{
    auto grid = cooperative_groups::this_grid();
    cuda::atomic_ref<int, cuda::thread_scope_system> count(*arrivals);
    round++;
    grid.sync();
    if (grid.thread_rank() == 0) {
        count.fetch_add(1, cuda::memory_order_release);
        while (count.load(cuda::memory_order_acquire) < 2 * round) {
        }
    }
    grid.sync();
}

// Each step turns a ring by half, so that each device reads what the other has written.
template <bool meets_first> __global__ void turn(int *ring, int *arrivals, int device, int steps)
{
    int i = device * N + blockIdx.x * blockDim.x + threadIdx.x, round = 0;
    ring[i] = i; // <- *
    meets_first ? meet(arrivals, round) : cooperative_groups::this_grid().sync();
    int value = ring[(i + N) % (2 * N)];
    for (int step = 0; step < steps; step++) {
        meet(arrivals, round);
        ring[i] = value;
        meet(arrivals, round);
        value = ring[(i + N) % (2 * N)];
    }
}

template <bool meets_first> static bool turns()
{
    int *ring, *arrivals = pinned_zeros(1), steps = 5;
    cudaMallocManaged(&ring, 2 * N * sizeof(int));
    on_both([&](int device) {
        void *arguments[] = {&ring, &arrivals, &device, &steps};
        cudaLaunchCooperativeKernel((void *)turn<meets_first>, 2, N / 2, arguments);
    });
    return !meets_first || (ring[0] == N && ring[N] == 0);
}

// expect: clean
// options: --devices=2
SCENARIO(devices_meet_at_each_step)
{
    return turns<true>();
}

// expect: stream-race
// options: --devices=2
// says: grid.sync() one device's grid
SCENARIO(grid_barrier_does_not_cover_the_other_device)
{
    return turns<false>();
}

// Each device has half of a line, and reads the other's edge.
template <bool has_two_lines>
__global__ void relax(int *lines, volatile int *steps_done, int device)
{
    int i = device * N + threadIdx.x;
    for (int step = 0; step < 100; step++) {
        int *from = lines + step % 2 * has_two_lines * 2 * N,
            *to = lines + (step + 1) % 2 * has_two_lines * 2 * N;
        int value = i == 0 ? 1 : from[i - 1];
        __syncthreads();
        to[i] = value; // <- *
        __threadfence_system();
        __syncthreads();
        if (threadIdx.x == 0) {
            steps_done[device] = step + 1;
            while (steps_done[1 - device] <= step) {
            }
            __threadfence_system();
        }
        __syncthreads();
    }
}

template <bool has_two_lines> static bool relaxes()
{
    int *lines = managed_zeros(4 * N), *steps_done = pinned_zeros(2);
    on_both([=](int device) { relax<has_two_lines><<<1, N>>>(lines, steps_done, device); });
    return lines[99] == 1 && lines[100] == 0;
}

// expect: clean
// options: --devices=2
SCENARIO(halo_is_read_from_the_other_line)
{
    return relaxes<true>();
}

// expect: stream-race
// options: --devices=2
SCENARIO(halo_is_overwritten_within_a_step)
{
    return relaxes<false>();
}

// --- An all-reduce, in which each block meets its twins on the other devices

const int MOST_DEVICES = 3;

struct Peers {
    int count, *inputs[MOST_DEVICES], *flags[MOST_DEVICES];
};

__device__ void meet_twins(const Peers &peers, int device, int place, int round)
{
    int first = (place * gridDim.x + blockIdx.x) * MOST_DEVICES, peer = threadIdx.x;
    __syncthreads();
    if (peer < peers.count) {
        cuda::atomic_ref<int> given(peers.flags[peer][first + device]),
            taken(peers.flags[device][first + peer]);
        given.store(round, cuda::memory_order_release);
        while (taken.load(cuda::memory_order_acquire) != round) {
        }
    }
    __syncthreads();
}

__global__ void advance(int *input)
{
    input[threadIdx.x]++;
}

template <bool meets_before>
__global__ void add_inputs(Peers peers, int *sums, int device, int round, bool meets_after)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    if (meets_before)
        meet_twins(peers, device, 0, round);
    for (int peer = 0; peer < peers.count; peer++)
        sum += peers.inputs[peer][i]; // <- *
    sums[i] = sum;
    if (meets_after)
        meet_twins(peers, device, 1, round);
}

template <bool meets_before, bool meets_after> static bool reduces()
{
    const int ROUNDS = 6;
    Peers peers;
    int *sums[MOST_DEVICES];
    cudaGetDeviceCount(&peers.count);
    for (int device = 0; device < peers.count; device++) {
        cudaSetDevice(device);
        for (int step = 1; step < peers.count; step++)
            cudaDeviceEnablePeerAccess((device + step) % peers.count, 0);
        for (int **array : {peers.inputs, peers.flags, sums})
            array[device] = device_zeros<int>(N);
    }
    for (int round = 1; round <= ROUNDS; round++)
        for (int device = 0; device < peers.count; device++) {
            cudaSetDevice(device);
            advance<<<1, N>>>(peers.inputs[device]);
            add_inputs<meets_before><<<2, N / 2>>>(peers, sums[device], device, round, meets_after);
        }
    return value_at(sums[peers.count - 1]) == ROUNDS * peers.count;
}

// expect: clean
// options: --devices=2
SCENARIO(all_reduce_on_two)
{
    return reduces<true, true>();
}

// expect: clean
// options: --devices=3
SCENARIO(all_reduce_on_three)
{
    return reduces<true, true>();
}

// expect: stream-race
// options: --devices=2
SCENARIO(all_reduce_starts_too_soon)
{
    return reduces<false, true>();
}

// expect: stream-race
// options: --devices=2
SCENARIO(all_reduce_ends_too_soon)
{
    return reduces<true, false>();
}
