// Between launches, copies and the host: only a real wait gives an order.
#include "scenario.h"

#include <atomic>
#include <unistd.h>

const int N = 1024;

__global__ void fill(int *values, int value)
{
    values[threadIdx.x] = value;
}

__global__ void copy(int *to, const int *from)
{
    to[threadIdx.x] = from[threadIdx.x];
}

__global__ void produce(int *early, volatile int *flag, int *late)
{
    *early = 1;
    __threadfence_system();
    *flag = 1;
    *late = 2;
}

__global__ void consume(const int *data, volatile int *flag, int *out)
{
    while (!*flag) {
    }
    __threadfence();
    *out = *data; // <- data_is_written_after_the_flag flag_was_never_cleared
}

static bool hand_over(bool reads_late, bool consumer_is_first, int flag_before = 0)
{
    int *data = device_zeros<int>(2), *flag = to_device(std::vector<int>{flag_before});
    int *out = device_zeros<int>(1);
    cudaStream_t one = new_stream(), two = new_stream();
    if (consumer_is_first)
        consume<<<1, 1, 0, two>>>(data + reads_late, flag, out);
    produce<<<1, 1, 0, one>>>(data, flag, data + 1);
    if (!consumer_is_first)
        consume<<<1, 1, 0, two>>>(data + reads_late, flag, out);
    return value_at(out) == 1;
}

// expect: clean
SCENARIO(kernel_waits_for_another)
{
    return hand_over(false, false) && hand_over(false, true);
}

// expect: stream-race
// needs-cpu: the device does not tell in which order a launch touched an array
SCENARIO(data_is_written_after_the_flag)
{
    return hand_over(true, false);
}

// expect: stream-race
// needs-cpu: the device does not tell what a wait has read
SCENARIO(flag_was_never_cleared)
{
    return hand_over(false, false, 1);
}

// expect: clean
SCENARIO(copy_sets_the_flag_for_a_kernel)
{
    int *data = device_zeros<int>(1), *flag = device_zeros<int>(1), *out = device_zeros<int>(1);
    cudaStream_t one = new_stream(), two = new_stream();
    fill<<<1, 1, 0, one>>>(data, 5);
    cudaMemsetAsync(flag, 1, sizeof(int), one);
    consume<<<1, 1, 0, two>>>(data, flag, out);
    copy<<<1, 1, 0, two>>>(out, data);
    return value_at(out) == 5;
}

__global__ void add_under_lock(int *gate, int *total)
{
    while (atomicCAS(gate, 0, 1)) {
    }
    __threadfence();
    *total += 1;
    __threadfence();
    atomicExch(gate, 0);
}

// expect: clean
SCENARIO(streams_share_a_lock)
{
    int *gate = device_zeros<int>(1), *total = device_zeros<int>(1);
    for (int i = 0; i < 3; i++)
        add_under_lock<<<4, 1, 0, new_stream()>>>(gate, total);
    return value_at(total) == 12;
}

// expect: stream-race
SCENARIO(lock_does_not_order_later_launches)
{
    int *gate = device_zeros<int>(1), *total = device_zeros<int>(1);
    cudaStream_t one = new_stream(), two = new_stream();
    add_under_lock<<<4, 1, 0, one>>>(gate, total);
    add_under_lock<<<4, 1, 0, two>>>(gate, total);
    fill<<<1, 1, 0, two>>>(total, 0); // <- lock_does_not_order_later_launches
    return false;
}

__global__ void set_volatile(volatile int *result, int value)
{
    *result = value;
}

// expect: stream-race
SCENARIO(volatile_stores_in_two_streams)
{
    int *result = device_zeros<int>(1);
    cudaStream_t one = new_stream(), two = new_stream();
    set_volatile<<<1, 1, 0, one>>>(result, 1);
    set_volatile<<<1, 1, 0, two>>>(result, 2); // <- volatile_stores_in_two_streams
    return false;
}

// expect: stream-race
// needs-cpu: a GPU cannot show the host a flag's earlier value
SCENARIO(volatile_result_is_read_once)
{
    int *result = managed_zeros(1);
    set_volatile<<<1, 1>>>(result, 7);
    return *result == 7; // <- volatile_result_is_read_once
}

static bool poll_on_host(int *data, int *flag, bool waits, bool reads_late)
{
    produce<<<1, 1>>>(data, flag, data + 1);
    while (!*(volatile int *)flag && waits)
        usleep(10);
    return data[reads_late] == 1; // <- host_looks_once host_reads_what_follows_the_flag
}

// expect: clean
SCENARIO(host_waits_for_a_flag)
{
    int *together = pinned_zeros(3);
    return poll_on_host(pinned_zeros(2), pinned_zeros(1), true, false) &&
           poll_on_host(together, together + 2, true, false);
}

// expect: stream-race
// needs-cpu: a GPU cannot show the host a flag's earlier value
SCENARIO(host_looks_once)
{
    return poll_on_host(pinned_zeros(2), pinned_zeros(1), false, false);
}

// expect: stream-race
// needs-cpu: the device does not tell in which order a launch touched an array
SCENARIO(host_reads_what_follows_the_flag)
{
    return poll_on_host(pinned_zeros(2), pinned_zeros(1), true, true);
}

__global__ void signal_from_first_block(int *values, volatile int *flag)
{
    values[blockIdx.x] = 1;
    __threadfence_system();
    if (blockIdx.x == 0)
        *flag = 1;
}

// expect: stream-race
// needs-cpu: there are no vector clocks on the device
SCENARIO(one_block_signals_for_all)
{
    int *values = pinned_zeros(8), *flag = pinned_zeros(1);
    signal_from_first_block<<<8, 1>>>(values, flag);
    while (!*(volatile int *)flag) {
    }
    return values[0] + values[7] == 2; // <- one_block_signals_for_all
}

__global__ void wait_in_one_thread(const int *data, volatile int *flag, int *out)
{
    while (threadIdx.x == 0 && !*flag) {
    }
    __threadfence();
    out[threadIdx.x] = *data; // <- one_thread_waits_for_all
}

// expect: stream-race
// needs-cpu: the device does not tell which threads have waited
SCENARIO(one_thread_waits_for_all)
{
    int *data = device_zeros<int>(2), *flag = device_zeros<int>(1), *out = device_zeros<int>(64);
    cudaStream_t one = new_stream(), two = new_stream();
    produce<<<1, 1, 0, one>>>(data, flag, data + 1);
    wait_in_one_thread<<<1, 64, 0, two>>>(data, flag, out);
    return false;
}

// expect: stream-race
// needs-cpu: on a GPU only whole pages are protected
SCENARIO(host_prints_before_it_reads)
{
    int *values = managed_zeros(N);
    fill<<<1, 8>>>(values, 3);
    printf("%d\n", values[100]);
    fflush(stdout);
    return values[0] == 3; // <- host_prints_before_it_reads
}

// expect: stream-race
SCENARIO(query_is_ignored)
{
    int *values = managed_zeros(N);
    fill<<<1, N>>>(values, 3);
    cudaStreamQuery(nullptr);
    return values[0] == 3; // <- query_is_ignored
}

// expect: clean
SCENARIO(host_polls_with_queries)
{
    int *values = managed_zeros(N);
    float milliseconds = 0;
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    fill<<<1, N>>>(values, 3);
    while (cudaStreamQuery(nullptr) == cudaErrorNotReady) {
    }
    bool is_right = values[0] == 3;
    cudaEventRecord(start);
    fill<<<1, N>>>(values, 4);
    cudaEventRecord(stop);
    while (cudaEventElapsedTime(&milliseconds, start, stop) == cudaErrorNotReady) {
    }
    return is_right && values[0] == 4;
}

// expect: stream-race
SCENARIO(memset_of_managed_memory_is_no_wait)
{
    int *values = managed_zeros(N);
    cudaMemset(values, 1, N * sizeof(int));
    return values[0]; // <- memset_of_managed_memory_is_no_wait
}

// expect: clean
SCENARIO(memset_of_pinned_memory_waits)
{
    int *values = pinned_zeros(N);
    fill<<<1, N>>>(values, 0);
    cudaMemset(values, 1, N * sizeof(int));
    return values[0];
}

static void upload_then_read(int count)
{
    std::vector<int> host(count, 7);
    int *values = device_unwritten<int>(count), *out = device_unwritten<int>(N);
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    cudaMemcpy(values, host.data(), count * sizeof(int), cudaMemcpyHostToDevice);
    copy<<<1, N, 0, stream>>>(out, values); // <- large_upload_before_a_non_blocking_stream
}

// expect: stream-race
// says: may still be filling it
SCENARIO(large_upload_before_a_non_blocking_stream)
{
    upload_then_read(1 << 18);
    return false;
}

// expect: fragile-sync
SCENARIO(small_upload_before_a_non_blocking_stream)
{
    upload_then_read(N);
    return true;
}

static std::atomic<bool> has_run;

static bool read_after_host_function(bool waits)
{
    int *values = device_zeros<int>(N), *host = pinned_zeros(N);
    cudaStream_t stream = new_stream();
    fill<<<1, N, 0, stream>>>(values, 3);
    cudaMemcpyAsync(host, values, N * sizeof(int), cudaMemcpyDeviceToHost, stream);
    has_run = false;
    cudaLaunchHostFunc(
        stream, [](void *) { has_run = true; }, nullptr);
    while (waits && !has_run) {
    }
    return host[0] == 3; // <- host_function_is_no_wait host_waits_for_one_of_two_host_functions
}

// expect: stream-race
SCENARIO(host_function_is_no_wait)
{
    return read_after_host_function(false);
}

// expect: clean
SCENARIO(host_waits_for_its_host_function)
{
    return read_after_host_function(true);
}

// expect: stream-race
// applies: unseen-wait
SCENARIO(host_waits_for_one_of_two_host_functions)
{
    return read_after_host_function(true) && read_after_host_function(false);
}

__global__ void read_before_waiting(const int *data, volatile int *flag, int *out)
{
    int early = *data;
    while (!*flag) {
    }
    *out = early;
}

// expect: stream-race
// needs-cpu: a launch that runs on a GPU does not tell what it has touched
SCENARIO(kernel_reads_before_the_hosts_flag)
{
    int *data = pinned_zeros(1), *flag = pinned_zeros(1);
    read_before_waiting<<<1, 1>>>(data, flag, device_zeros<int>(1));
    *data = 4; // <- kernel_reads_before_the_hosts_flag
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    return false;
}

__global__ void read_after_waiting(const int *data, volatile int *flag, int *out)
{
    while (!*flag) {
    }
    __threadfence_system();
    *out = *data;
}

// expect: stream-race
// needs-cpu: a launch that runs on a GPU does not tell what it has touched
SCENARIO(host_sets_its_flag_before_the_data)
{
    int *data = pinned_zeros(1), *flag = pinned_zeros(1);
    read_after_waiting<<<1, 1>>>(data, flag, device_zeros<int>(1));
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    *data = 4; // <- host_sets_its_flag_before_the_data
    return false;
}

__global__ void echo(volatile int *asked, volatile int *answered, int *mail)
{
    for (int round = 1; round <= 3; round++) {
        while (*asked < round) {
        }
        __threadfence_system();
        *mail *= 2;
        __threadfence_system();
        *answered = round;
    }
}

static bool talk_to_kernel()
{
    volatile int *asked = pinned_zeros(1), *answered = pinned_zeros(1);
    int *mail = pinned_zeros(1), sum = 0;
    echo<<<1, 1>>>(asked, answered, mail);
    for (int round = 1; round <= 3; round++) {
        *mail = round;
        std::atomic_thread_fence(std::memory_order_seq_cst);
        *asked = round;
        while (*answered < round) {
        }
        std::atomic_thread_fence(std::memory_order_seq_cst);
        sum += *mail;
    }
    return sum == 12;
}

// expect: clean
SCENARIO(host_and_kernel_take_turns)
{
    return talk_to_kernel();
}

// expect: stream-race
// applies: unseen-poll
SCENARIO(early_read_after_taking_turns)
{
    int *values = pinned_zeros(N);
    talk_to_kernel();
    fill<<<1, N>>>(values, 3);
    return values[0] == 3; // <- early_read_after_taking_turns
}

__global__ void count_within_block(int *total)
{
    atomicAdd_block(total, 1); // <- block_atomics_in_two_streams
}

// expect: stream-race
SCENARIO(block_atomics_in_two_streams)
{
    int *total = device_zeros<int>(1);
    for (int i = 0; i < 2; i++)
        count_within_block<<<1, 1, 0, new_stream()>>>(total);
    return false;
}

__global__ void sum_in_last_block(int *parts, int first, unsigned *done, unsigned all, int *total)
{
    parts[first + blockIdx.x] = 1; // <- streams_share_partial_sums
    __threadfence();
    if (atomicInc(done, all - 1) != all - 1)
        return;
    __threadfence();
    for (int i = 0; i < all; i++)
        *total += parts[i];
}

// expect: stream-race
SCENARIO(streams_share_partial_sums)
{
    int *parts = device_zeros<int>(4), *totals = device_zeros<int>(2);
    unsigned *done = device_zeros<unsigned>(1);
    for (int i = 0; i < 2; i++)
        sum_in_last_block<<<4, 1, 0, new_stream()>>>(parts, 0, done, 4, totals + i);
    return false;
}

// expect: clean
SCENARIO(last_block_of_two_streams_sums)
{
    int *parts = device_zeros<int>(8), *total = device_zeros<int>(1);
    unsigned *done = device_zeros<unsigned>(1);
    for (int i = 0; i < 2; i++)
        sum_in_last_block<<<4, 1, 0, new_stream()>>>(parts, 4 * i, done, 8, total);
    return value_at(total) == 8;
}

// expect: stream-race
SCENARIO(elapsed_time_is_no_wait)
{
    int *values = managed_zeros(N);
    float milliseconds = 0;
    cudaEvent_t event;
    cudaEventCreate(&event);
    fill<<<1, N>>>(values, 3);
    cudaEventRecord(event);
    cudaEventElapsedTime(&milliseconds, event, event);
    return values[0] == 3; // <- elapsed_time_is_no_wait
}

__global__ void count_with_fence(int *total)
{
    atomicAdd(total, 1);
    __threadfence_system();
}

// expect: stream-race
// needs-cpu: a GPU cannot show the host a flag's earlier value
SCENARIO(fenced_total_is_read_three_times)
{
    volatile int *total = managed_zeros(1);
    count_with_fence<<<2, 64>>>((int *)total);
    int sum = 0;
    for (int i = 0; i < 3; i++)
        sum += *total; // <- fenced_total_is_read_three_times
    return sum == 3 * 128;
}

// expect: stream-race
// needs-cpu: on a GPU, the host may have seen the flag while the kernel ran
SCENARIO(fenced_total_is_cleared_too_early)
{
    int *total = managed_zeros(1);
    count_with_fence<<<2, 64>>>(total);
    *total = 0; // <- fenced_total_is_cleared_too_early
    return false;
}

// expect: stream-race
// needs-cpu: a GPU cannot show the host a flag's earlier value
SCENARIO(result_is_read_before_the_queries)
{
    int *result = pinned_zeros(1);
    set_volatile<<<1, 1>>>(result, 7);
    int early = *result; // <- result_is_read_before_the_queries
    while (cudaStreamQuery(nullptr) == cudaErrorNotReady) {
    }
    return early == 7;
}

// expect: clean
SCENARIO(progress_is_shown_between_queries)
{
    volatile int *progress = pinned_zeros(1);
    int shown = 0;
    set_volatile<<<1, 1>>>(progress, 7);
    do
        shown = *progress;
    while (cudaStreamQuery(nullptr) == cudaErrorNotReady);
    return shown <= *progress;
}

// expect: clean
SCENARIO(old_work_has_ended_beside_new_work)
{
    int *values = device_zeros<int>(2);
    cudaStream_t one = new_stream(), two = new_stream();
    fill<<<1, 1, 0, one>>>(values, 1);
    usleep(100000);
    fill<<<1, 1, 0, two>>>(values + 1, 1);
    return cudaStreamQuery(one) == cudaSuccess;
}

// expect: clean
SCENARIO(host_feeds_a_stream_until_a_host_function_runs)
{
    int *values = device_zeros<int>(1);
    cudaStream_t one = new_stream(), two = new_stream();
    cudaLaunchHostFunc(
        one, [](void *) { has_run = true; }, nullptr);
    while (!has_run) {
        fill<<<1, 1, 0, two>>>(values, 1);
        cudaStreamSynchronize(two);
    }
    return true;
}

__global__ void mark_positive(volatile int *cancelled, volatile int *values, int *marks)
{
    if (!*cancelled && values[threadIdx.x] > 0) // <- upload_beside_a_flag_that_cancels
        marks[threadIdx.x] = 1;
}

// expect: stream-race
// applies: peeked-flag
// needs-cpu: the device does not tell a wait from a read
SCENARIO(upload_beside_a_flag_that_cancels)
{
    int *cancelled = device_zeros<int>(1), *values = device_zeros<int>(N);
    int *marks = device_zeros<int>(N), *host = pinned_zeros(N);
    cudaStream_t one = new_stream(), two = new_stream();
    mark_positive<<<1, N, 0, one>>>(cancelled, values, marks);
    cudaMemsetAsync(cancelled, 1, sizeof(int), two);
    cudaMemcpyAsync(values, host, N * sizeof(int), cudaMemcpyHostToDevice, two);
    return false;
}

__global__ void copy_counted(int *to, const int *from, volatile int *count)
{
    for (int i = threadIdx.x; i < *count; i += blockDim.x)
        to[i] = from[i]; // <- loop_bound_is_no_wait
}

// expect: stream-race
// needs-cpu: the device does not tell a wait from a read
SCENARIO(loop_bound_is_no_wait)
{
    int *count = device_zeros<int>(1), *from = device_zeros<int>(N), *to = device_zeros<int>(N);
    cudaStream_t one = new_stream(), two = new_stream();
    fill<<<1, N, 0, one>>>(from, 3);
    set_volatile<<<1, 1, 0, one>>>(count, N);
    copy_counted<<<1, 32, 0, two>>>(to, from, count);
    return false;
}
