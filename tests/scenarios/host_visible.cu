// What host code does to pinned and managed memory.
#include "scenario.h"

#include <aio.h>
#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <thread>
#include <unistd.h>

const int N = 1000;

template <class T = int> T *managed(size_t count)
{
    T *array;
    cudaMallocManaged(&array, count * sizeof(T));
    return array;
}

__global__ void number(int *values, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = i;
}

template <class T> __global__ void twice(T *to, const T *from, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        to[i] = 2 * from[i]; // <- input_is_filled_in_part pinned_input_lacks_its_last
}

// The first `count` of `size` elements are numbered.
static int *numbered(int size, int count)
{
    int *values = managed(size);
    number<<<(count + 255) / 256, 256>>>(values, count);
    cudaDeviceSynchronize();
    return values;
}

// --- Overruns

// expect: out-of-bounds
// says: allocate count * sizeof(float) bytes
SCENARIO(managed_lacks_sizeof)
{
    int count = 512;
    float *values;
    cudaMallocManaged(&values, count);
    for (int i = 0; i < count; i++)
        values[i] = i; // <- managed_lacks_sizeof
    return !cudaFree(values);
}

// expect: out-of-bounds
// says: use < in place of <=
SCENARIO(pinned_is_filled_one_too_far)
{
    int *values;
    cudaMallocHost(&values, N * sizeof(int));
    for (int i = 0; i <= N; i++)
        values[i] = i; // <- pinned_is_filled_one_too_far
    return !cudaFreeHost(values);
}

// expect: out-of-bounds
// says: it is the only store to values
SCENARIO(overrun_beside_another_thread)
{
    std::thread(pause).detach();
    int *values;
    cudaMallocManaged(&values, N * sizeof(int));
    for (int i = 1; i <= N; i++)
        values[i] = i; // <- overrun_beside_another_thread
    return true;
}

static void fill_with(float value, float *array, int length)
{
    for (int i = 0; i < length; i++)
        array[i] = value; // <- helper_overruns helper_overruns_beside_a_thread
}

static bool lets_helper_fill(int count)
{
    float *values;
    cudaMallocManaged(&values, count);
    fill_with(1, values, count);
    return !cudaFree(values);
}

// expect: out-of-bounds
// says: allocate count * sizeof(float) bytes
SCENARIO(helper_overruns)
{
    return lets_helper_fill(1 << 10);
}

// expect: out-of-bounds
// says: allocate count * sizeof(float) bytes
SCENARIO(helper_overruns_beside_a_thread)
{
    std::thread(pause).detach();
    return lets_helper_fill(1 << 10);
}

// expect: out-of-bounds
// says: this may be the store
SCENARIO(one_of_two_stores_overruns)
{
    std::thread(pause).detach();
    int *values;
    cudaMallocManaged(&values, N * sizeof(int));
    values[0] = 1;
    values[N] = 1; // <- one_of_two_stores_overruns
    return !cudaFree(values);
}

// expect: out-of-bounds
// needs-cpu: the driver's threads make system calls that cannot be trapped
SCENARIO(host_reads_past_the_end)
{
    volatile int *values = numbered(N, N);
    return values[N] == 0; // <- host_reads_past_the_end
}

__managed__ int table[100];

// expect: out-of-bounds
// says: table[100] is written
// needs-cpu: the driver places a variable, with no redzone
SCENARIO(managed_variable_is_overrun)
{
    for (int i = 0; i <= 100; i++)
        table[i] = i; // <- managed_variable_is_overrun
    return true;
}

// expect: out-of-bounds
SCENARIO(fread_is_given_too_little)
{
    int *values = managed(N / 4);
    return fread(values, sizeof(int), N, fopen("/dev/zero", "r")); // <- fread_is_given_too_little
}

// expect: clean
SCENARIO(strings_end_with_their_allocation)
{
    bool right = true;
    for (size_t size = 1; size < 300; size += 7) {
        char *text = managed<char>(size);
        memset(text, 'a', size - 1);
        text[size - 1] = 0;
        right &= strlen(text) == size - 1 && !strchr(text, 'b') && !memchr(text, 'b', size);
    }
    return right && numbered(1, 1)[0] == 0;
}

// --- Results that nothing wrote

// expect: uninitialized-copy
// says: the host reads
// says: never written: elements 768 to 999
SCENARIO(grid_stops_within_a_page)
{
    int *values, sum = 0;
    cudaMallocManaged(&values, N * sizeof(int));
    number<<<N / 256, 256>>>(values, N);
    cudaDeviceSynchronize();
    for (int i = 0; i < N; i++)
        sum += values[i];
    return sum != 1;
}

// expect: uninitialized-copy
SCENARIO(another_thread_reads_the_gap)
{
    std::thread(pause).detach();
    int *values = numbered(N, 500), sum = 0;
    std::thread([&] { sum = values[499] + values[700]; }).join();
    return sum != 1;
}

// expect: uninitialized-copy
SCENARIO(gap_is_saved_to_a_file)
{
    return fwrite(numbered(8 * N, N), sizeof(int), 8 * N, tmpfile()) == 8 * N;
}

// expect: uninitialized-copy
// says: the host reads
SCENARIO(gap_is_saved_element_by_element)
{
    int *values = numbered(N, N / 2);
    FILE *file = tmpfile();
    for (int i = 0; i < N; i++)
        fwrite(&values[i], sizeof(int), 1, file);
    return ftell(file) == N * sizeof(int);
}

// expect: clean
SCENARIO(host_reads_only_what_was_written)
{
    int *values = numbered(8 * N, N + 1), sum = 0, copy[N + 1];
    for (int i = 0; i <= N; i++)
        sum += values[i];
    memcpy(copy, values, sizeof copy);
    values[3 * N] = 7;
    return sum == N * (N + 1) / 2 && copy[N] == N && *(volatile int *)&values[3 * N] == 7;
}

// expect: clean
SCENARIO(threads_read_beside_a_gap)
{
    int *values = numbered(N, 900), sums[4] = {};
    std::thread threads[4];
    for (int t = 0; t < 4; t++)
        threads[t] = std::thread([&, t] {
            for (int i = 0; i < 900; i++)
                sums[t] += values[i];
        });
    for (std::thread &thread : threads)
        thread.join();
    return sums[0] == 900 * 899 / 2 && sums[3] == sums[0];
}

// --- Inputs that are filled in part

// expect: uninitialized-read
// says: fill all of it before the launch
SCENARIO(input_is_filled_in_part)
{
    float *in = managed<float>(N), *out = managed<float>(N);
    memset(in, 0, N);
    twice<<<4, 256>>>(out, in, N);
    return !cudaDeviceSynchronize();
}

// expect: uninitialized-read
SCENARIO(pinned_input_lacks_its_last)
{
    float *pinned, *in = device_unwritten<float>(N), *out = device_unwritten<float>(N);
    cudaMallocHost(&pinned, N * sizeof(float));
    for (int i = 0; i < N - 1; i++)
        pinned[i] = 0;
    cudaMemcpy(in, pinned, N * sizeof(float), cudaMemcpyHostToDevice);
    twice<<<4, 256>>>(out, in, N);
    return to_host(out, N)[0] == 0;
}

// expect: clean
SCENARIO(input_is_filled_between_launches)
{
    int *in = managed(N), *out = managed(N);
    for (int count = 100; count <= N; count += 100) {
        for (int i = count - 100; i < count; i++)
            in[i] = i % 2;
        twice<<<4, 256>>>(out, in, count);
        cudaDeviceSynchronize();
    }
    return out[N - 1] == 2;
}

// --- System calls

// expect: stream-race
SCENARIO(stream_saves_before_the_wait)
{
    int *values = managed(64 * N);
    std::ofstream file("/dev/null");
    number<<<64, N>>>(values, 64 * N);
    file.write((char *)values, 64 * N * sizeof(int)); // <- stream_saves_before_the_wait
    return file.good();
}

// expect: stream-race
SCENARIO(read_refills_before_the_copy_is_done)
{
    int *pinned = pinned_zeros(N), *values = device_unwritten<int>(N);
    cudaMemcpyAsync(values, pinned, N * sizeof(int), cudaMemcpyHostToDevice, new_stream());
    return read(open("/dev/zero", O_RDONLY), pinned, 8); // <- read_refills_before_the_copy_is_done
}

// expect: clean
SCENARIO(system_calls_after_the_wait)
{
    int file = fileno(tmpfile()), *values = numbered(3 * N, N), *fresh = managed(N), last = 0;
    const ssize_t bytes = N * sizeof(int);
    bool right = syscall(SYS_pread64, open("/dev/zero", O_RDONLY), fresh, bytes, 0) == bytes;
    iovec rest = {values + N, 2 * bytes};
    right &= write(file, values, bytes) == bytes && write(file, values, bytes) == bytes &&
             preadv(file, &rest, 1, 0) == 2 * bytes;
    twice<<<12, 256>>>(values, values, 3 * N);
    cudaMemcpy(&last, values + 3 * N - 1, sizeof last, cudaMemcpyDefault);
    return right && last == 2 * (N - 1) && fresh[N - 1] == 0;
}

// expect: clean
SCENARIO(program_blocks_signals)
{
    int *values = managed(N);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    values[0] = 1;
    number<<<1, 500>>>(values, 500);
    cudaDeviceSynchronize();
    return values[499] == 499;
}

// expect: clean
SCENARIO(thread_blocks_signals_after_the_launch)
{
    std::thread(pause).detach();
    int *values = numbered(N, 500), last = 0;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::thread([&] { last = values[499]; }).join();
    return last == 499;
}

// expect: clean
SCENARIO(handler_is_installed_after_the_launch)
{
    std::thread(pause).detach();
    int *values = numbered(N, 500);
    signal(SIGSEGV, _exit);
    return values[499] == 499;
}

// --- Many allocations

struct Node {
    Node *next;
    int value; // with padding after it, which stays unwritten
};

__global__ void add_up(const Node *node, long *total)
{
    for (*total = 0; node; node = node->next)
        *total += node->value; // <- last_of_many_is_too_small
}

static bool sums_list(int length, size_t last_size)
{
    long *total = managed<long>(1);
    Node *head = nullptr, *node;
    for (int i = 1; i <= length; i++, head = node) {
        size_t size = i < length ? sizeof *node : last_size;
        if (cudaMallocManaged(&node, size))
            return false;
        node->next = head;
        if (size == sizeof *node)
            node->value = 1;
    }
    add_up<<<1, 1>>>(head, total);
    cudaDeviceSynchronize();
    for (; head; head = node) {
        node = head->next;
        cudaFree(head);
    }
    return *total == length;
}

// expect: clean
SCENARIO(more_allocations_than_mappings)
{
    return sums_list(24000, sizeof(Node));
}

// expect: out-of-bounds
SCENARIO(last_of_many_is_too_small)
{
    return sums_list(9000, sizeof(Node *));
}

// --- Members

struct Particle {
    float position, velocity;
};

__global__ void move(Particle *particles)
{
    particles[threadIdx.x].position += particles[threadIdx.x].velocity; // <- velocity_is_never_set
}

// expect: uninitialized-read
SCENARIO(velocity_is_never_set)
{
    Particle *particles = managed<Particle>(64);
    for (int i = 0; i < 64; i++)
        particles[i].position = i;
    move<<<1, 64>>>(particles);
    return !cudaDeviceSynchronize();
}

struct Hit {
    int is_hit;
    float distance, normal[3], shade;
};

__global__ void trace(Hit *hits)
{
    hits[threadIdx.x].is_hit = 0;
    if (threadIdx.x % 5 == 0)
        hits[threadIdx.x] = {1, 2, {0, 0, 1}, 1};
}

// expect: clean
SCENARIO(host_copies_structs_with_unset_members)
{
    Hit *hits = managed<Hit>(64);
    trace<<<1, 64>>>(hits);
    cudaDeviceSynchronize();
    float sum = 0;
    for (int i = 0; i < 64; i++) {
        Hit hit = hits[i];
        sum += hit.is_hit ? hit.distance : 0;
    }
    return sum == 26;
}

// --- NaNs

__global__ void ratios(float *out, int zero_at)
{
    float distance = int(threadIdx.x) - zero_at;
    out[threadIdx.x] = distance / distance; // <- *
}

static float *with_nan_at(int index)
{
    float *values = managed<float>(32);
    ratios<<<1, 32>>>(values, index);
    cudaDeviceSynchronize();
    return values;
}

// expect: nan-result
// needs-cpu: arithmetic is followed only there
SCENARIO(host_reads_a_nan)
{
    float *values = with_nan_at(7), sum = 0;
    for (int i = 0; i < 32; i++)
        sum += values[i];
    return sum != sum;
}

// expect: nan-result
// needs-cpu: arithmetic is followed only there
SCENARIO(memcpy_reads_a_nan)
{
    std::vector<float> copy(32);
    memcpy(copy.data(), with_nan_at(7), copy.size() * sizeof(float));
    return copy[0] == 1;
}

// expect: nan-result
// needs-cpu: arithmetic is followed only there
SCENARIO(nan_is_passed_on_after_a_wait)
{
    float *out = device_unwritten<float>(32);
    twice<<<1, 32>>>(out, with_nan_at(7), 32);
    return to_host(out, 32)[0] == 2;
}

// expect: nan-result
// needs-cpu: arithmetic is followed only there
SCENARIO(nan_is_read_after_a_system_call)
{
    float *values = with_nan_at(7);
    return getppid() && values[7] != 1;
}

// expect: clean
SCENARIO(host_skips_or_replaces_a_nan)
{
    float *values = with_nan_at(0), *out = device_unwritten<float>(32), sum = 0;
    for (int i = 1; i < 32; i++)
        sum += values[i];
    values[0] = 0;
    twice<<<1, 32>>>(out, values, 32);
    return sum == 31 && to_host(out, 32)[0] == 0 && *(volatile float *)values == 0;
}

// --- Short grids

static int *numbered_by_short_grid()
{
    int *values = managed_zeros(N);
    number<<<N / 256, 256>>>(values, N); // <- host_reads_what_the_grid_left
    cudaDeviceSynchronize();
    return values;
}

// expect: short-grid
SCENARIO(host_reads_what_the_grid_left)
{
    return numbered_by_short_grid()[N - 1] == 0;
}

// expect: clean
SCENARIO(host_finishes_what_the_grid_left)
{
    int *values = numbered_by_short_grid();
    for (int i = N / 256 * 256; i < N; i++)
        values[i] += i;
    return values[N - 1] == N - 1;
}

// expect: clean
// needs-cpu: the driver's threads make system calls that cannot be trapped
SCENARIO(host_ignores_what_the_grid_left)
{
    int *values = numbered_by_short_grid();
    return values[99] == 99 && !cudaFree(values);
}

// expect: clean
SCENARIO(system_calls_on_a_result_with_gaps_beside_a_thread)
{
    std::thread([] { pause(); }).detach();
    int file = fileno(tmpfile());
    const ssize_t bytes = 100 * sizeof(int);
    iovec start = {numbered(N, 100), bytes};
    aiocb request = {.aio_fildes = file, .aio_buf = nullptr, .aio_nbytes = bytes};
    bool right = syscall(SYS_writev, file, &start, 1) == bytes &&
                 syscall(SYS_write, file, numbered(N, 100), bytes) == bytes &&
                 getrandom(numbered(N, 100) + 100, 64, 0) == 64;
    request.aio_buf = numbered(N, 100);
    for (aio_write(&request); aio_error(&request) == EINPROGRESS;)
        usleep(100);
    return right && aio_return(&request) == bytes;
}
