// Launches that last long enough for the engine's other threads to join in, one for each thing
// that those threads share. The argument names one, and the correct ones check their results.
#include "../cases/case.h"

#include <cooperative_groups.h>
#include <map>
#include <string>
#include <sys/stat.h>
#include <thread>

const int BLOCKS = 1024, THREADS = 128, N = BLOCKS * THREADS;

__device__ int own_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// Neighbouring elements go to blocks that lie far apart, so all threads meet on each page.
__device__ int spread_index()
{
    return threadIdx.x * gridDim.x + blockIdx.x;
}

template <class T> __global__ void copy(const T *from, T *to)
{
    to[spread_index()] = from[spread_index()];
}

__global__ void count_in_bins(const int *values, int *bins)
{
    __shared__ int near[THREADS];
    near[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&near[values[own_index()] % THREADS], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], near[threadIdx.x]);
}

__global__ void add_under_lock(int *lock, int *total)
{
    if (threadIdx.x)
        return;
    while (atomicCAS(lock, 0, 1))
        ;
    __threadfence();
    *total += 1;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void pass_round(int *values, int rounds)
{
    auto grid = cooperative_groups::this_grid();
    for (int round = 0; round < rounds; round++) {
        int next = values[(own_index() + THREADS) % grid.size()];
        grid.sync();
        values[own_index()] = next + 1;
        grid.sync();
    }
}

__global__ void use_heap(int *out)
{
    if (threadIdx.x)
        return;
    int *cell = (int *)malloc(sizeof(int));
    *cell = blockIdx.x;
    out[blockIdx.x] = *cell;
    free(cell);
    if (blockIdx.x % 64 == 0)
        printf("block %d\n", blockIdx.x);
}

__global__ void fetch(cudaTextureObject_t texture, int *out)
{
    out[own_index()] = tex1Dfetch<int>(texture, spread_index());
}

// The mistakes are left to the later blocks, since a launch with a finding stays on one thread.
enum Mistake { RACE, OVERRUN, UNWRITTEN, DEADLOCK };

__global__ void go_wrong(Mistake mistake, int *values, const int *unwritten, int *flag)
{
    values[own_index()] = 1;
    if (blockIdx.x < BLOCKS * 3 / 4)
        return;
    if (mistake == RACE)
        values[N + threadIdx.x] += blockIdx.x;
    if (mistake == OVERRUN)
        values[N + own_index()] = values[2 * N + own_index()];
    if (mistake == UNWRITTEN) {
        values[own_index()] = unwritten[spread_index()] + 1;
        atomicAdd(&values[N + (unwritten[own_index()] & 1)], 1);
    }
    while (mistake == DEADLOCK && blockIdx.x % 64 == 0 && threadIdx.x == 0 && !atomicAdd(flag, 0))
        ;
}

template <class T> bool copies()
{
    T *to = device_unwritten<T>(N);
    copy<<<BLOCKS, THREADS>>>(device_sequence<T>(N), to);
    return holds(to, N, [](int i) { return i; });
}

bool copies_unwritten()
{
    char *from = device_unwritten<char>(N), *to = device_zeros<char>(N);
    cudaMemset(from, 1, N / 2);
    copy<<<BLOCKS, THREADS>>>(from, to);
    return holds(to, N / 2, [](int) { return 1; });
}

bool counts()
{
    int *bins = device_zeros<int>(THREADS);
    count_in_bins<<<BLOCKS, THREADS>>>(device_sequence(N), bins);
    return holds(bins, THREADS, [](int) { return BLOCKS; });
}

bool locks()
{
    int *total = device_zeros<int>(1);
    add_under_lock<<<4 * BLOCKS, THREADS>>>(device_zeros<int>(1), total);
    return value_at(total) == 4 * BLOCKS;
}

bool syncs_the_grid()
{
    const int blocks = 400;
    int *values = device_zeros<int>(blocks * THREADS), rounds = 2;
    void *arguments[] = {&values, &rounds};
    cudaLaunchCooperativeKernel((void *)pass_round, blocks, THREADS, arguments);
    return holds(values, blocks * THREADS, [&](int) { return rounds; });
}

bool allocates()
{
    int *out = device_unwritten<int>(4 * BLOCKS);
    use_heap<<<4 * BLOCKS, THREADS>>>(out);
    return holds(out, 4 * BLOCKS, [](int i) { return i; });
}

bool fetches()
{
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {device_sequence(N), cudaCreateChannelDesc<int>(), N * sizeof(int)};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    int *out = device_unwritten<int>(N);
    fetch<<<BLOCKS, THREADS>>>(texture, out);
    return holds(out, N, [](int i) { return i % THREADS * BLOCKS + i / THREADS; });
}

bool launches_from_two_threads()
{
    bool is_right = false;
    std::thread other([&] { is_right = copies<int>(); });
    bool is_also_right = counts();
    other.join();
    return is_right && is_also_right;
}

template <Mistake mistake> bool goes_wrong()
{
    go_wrong<<<BLOCKS, THREADS>>>(mistake, device_zeros<int>(N + THREADS), device_unwritten<int>(N),
                                  device_zeros<int>(1));
    return true;
}

int main(int, char **arguments)
{
    std::map<std::string, bool (*)()> launches = {
        {"words", copies<int>},
        {"bytes", copies<char>},
        {"unwritten-bytes", copies_unwritten},
        {"atomics", counts},
        {"lock", locks},
        {"grid-sync", syncs_the_grid},
        {"heap", allocates},
        {"texture", fetches},
        {"host-threads", launches_from_two_threads},
        {"global-race", goes_wrong<RACE>},
        {"out-of-bounds", goes_wrong<OVERRUN>},
        {"uninitialized-read", goes_wrong<UNWRITTEN>},
        {"deadlock", goes_wrong<DEADLOCK>},
    };
    int status = verdict(launches.at(arguments[1])());
    // A folder has a link for each folder in it, and two more.
    struct stat tasks;
    stat("/proc/self/task", &tasks);
    printf("%ld threads\n", tasks.st_nlink - 2);
    return status;
}
