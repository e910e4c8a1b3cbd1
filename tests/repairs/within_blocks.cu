// Races and divergent barriers that a patch can repair. The comment on a line that a finding names
// is a pattern for its fix. Once patched, the program prints "ok".
#include <cstdio>
#include <vector>

const int N = 64, BLOCKS = 2, ALL = N * BLOCKS;

__global__ void reverse(int *data)
{
    __shared__ int tile[N];
    int t = threadIdx.x, i = blockIdx.x * N + t;
    tile[t] = data[i]; // fix: ^put __syncthreads\(\) after line
    data[i] = tile[N - 1 - t];
}

__global__ void tree_sum(int *data)
{
    __shared__ int part[N];
    int t = threadIdx.x;
    part[t] = data[blockIdx.x * N + t];
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) {
            part[t] += part[t + half]; // fix: at the end of the loop
        }
    }
    data[blockIdx.x * N + t] = part[0];
}

__global__ void scan_on_one_line(int *data)
{
    __shared__ int sums[N];
    int t = threadIdx.x;
    sums[t] = data[blockIdx.x * N + t];
    __syncthreads();
    for (int step = 1; step < blockDim.x; step *= 2) {
        // clang-format off
        if (t >= step) sums[t] += sums[t - step]; // fix: read into a local variable
        // clang-format on
        __syncthreads();
    }
    data[blockIdx.x * N + t] = sums[t];
}

__global__ void scan_with_inner_names(int *data)
{
    __shared__ int sums[N];
    sums[threadIdx.x] = data[blockIdx.x * N + threadIdx.x];
    __syncthreads();
    for (int step = 1; step < blockDim.x; step *= 2) {
        if (threadIdx.x >= step) {
            int own = threadIdx.x;
            sums[own] = sums[own] + sums[own - step]; // fix: outside the `if`
        }
        __syncthreads();
    }
    data[blockIdx.x * N + threadIdx.x] = sums[threadIdx.x];
}

__global__ void rotate_in_place(int *data)
{
    int *row = data + blockIdx.x * N;
    row[threadIdx.x] = row[(threadIdx.x + 1) % N]; // fix: read into a local variable
}

__device__ void stage(int *tile, const int *from)
{
    tile[threadIdx.x] = from[threadIdx.x]; // fix: at the end of the loop
}

__global__ void tiles_through_helper(int *data, int rounds)
{
    __shared__ int tile[N];
    int sum = 0;
    for (int round = 0; round < rounds; round++) {
        stage(tile, data + blockIdx.x * N);
        __syncthreads();
        sum += tile[N - 1 - threadIdx.x];
    }
    data[blockIdx.x * N + threadIdx.x] = sum;
}

__global__ void barrier_that_never_runs(int *data, bool is_careful)
{
    __shared__ int tile[N];
    int t = threadIdx.x;
    tile[t] = data[blockIdx.x * N + t]; // fix: ^put __syncthreads\(\) after line
    if (is_careful)
        __syncthreads();
    data[blockIdx.x * N + t] = tile[N - 1 - t];
}

__global__ void warp_barrier_for_a_block(int *data)
{
    __shared__ int tile[N];
    int t = threadIdx.x;
    tile[t] = data[blockIdx.x * N + t]; // fix: in place of the one on line
    __syncwarp();
    data[blockIdx.x * N + t] = tile[N - 1 - t];
}

__global__ void barrier_in_a_branch(int *data)
{
    __shared__ int part[N];
    int t = threadIdx.x;
    part[t] = data[blockIdx.x * N + t];
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) {
            part[t] += part[t + half];
            __syncthreads(); // fix: remove the barrier on line
        }
    }
    __syncthreads();
    data[blockIdx.x * N + t] = part[0];
}

__global__ void histogram(int *data)
{
    __shared__ int bins[4];
    int t = threadIdx.x, i = blockIdx.x * N + t;
    if (t < 4)
        bins[t] = 0;
    bins[data[i] %
         4]++; // fix: __syncthreads.*atomicAdd\(&bins\[data\[i\] % 4\], 1\).*__syncthreads
    data[i] = bins[t % 4];
}

__global__ void barrier_in_each_branch(int *data)
{
    __shared__ int tile[N];
    int t = threadIdx.x;
    if (t % 2) {
        tile[t] = data[blockIdx.x * N + t];
        __syncthreads(); // fix: remove the barrier.*remove the barrier.*put __syncthreads
    } else {
        tile[t] = -data[blockIdx.x * N + t];
        __syncthreads();
    }
    data[blockIdx.x * N + t] = tile[N - 1 - t];
}

__device__ int from_opposite(int value)
{
    __shared__ int cells[N];
    cells[threadIdx.x] = value; // fix: __syncthreads
    __syncthreads();
    return cells[N - 1 - threadIdx.x];
}

__global__ void helper_called_twice(int *data)
{
    int *own = &data[blockIdx.x * N + threadIdx.x];
    *own = from_opposite(*own) + from_opposite(2 * *own);
}

__global__ void long_statement(int *data)
{
    int *row = data + blockIdx.x * N, t = threadIdx.x;
    row[t] = 2 * t + // fix: read into a local variable
             row[N - 1 - t];
}

__global__ void all_under_a_guard(int *data, int used)
{
    __shared__ int tile[N];
    int t = threadIdx.x, *row = data + blockIdx.x * N;
    if (t < used) {
        const int own = row[t];
        tile[t] = own; // fix: end the `if` before it
        row[t] = tile[used - 1 - t] + own;
    }
}

__global__ void guard_before_a_barrier(int *data, int used)
{
    __shared__ int tile[N], sums[N];
    int t = threadIdx.x, *row = data + blockIdx.x * N;
    sums[t] = -1;
    if (t < used) {
        tile[t] = row[t]; // fix: end the `if` before it
        sums[t] = tile[used - 1 - t] + tile[t / 2] - t / 2;
    }
    __syncthreads();
    row[t] = sums[N - 1 - t];
}

// Threads that read another ticket leave the loop at other times, which only follows from the race.
__global__ void draw_tickets(int *data)
{
    __shared__ int ticket, next;
    if (threadIdx.x == 0)
        next = 0;
    while (true) {
        if (threadIdx.x == 0)
            ticket = next++; // fix: ^put __syncthreads\(\) [^;]*$
        __syncthreads();
        if (ticket >= 4)
            break;
        data[blockIdx.x * N + threadIdx.x] += ticket;
    }
}

template <class Launch, class Want> bool gives(Launch launch, Want want)
{
    std::vector<int> values(ALL);
    for (int i = 0; i < ALL; i++)
        values[i] = i % N;
    int *data;
    cudaMalloc(&data, ALL * sizeof(int));
    cudaMemcpy(data, values.data(), ALL * sizeof(int), cudaMemcpyHostToDevice);
    launch(data);
    cudaMemcpy(values.data(), data, ALL * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(data);
    bool is_right = true;
    for (int i = 0; i < ALL; i++)
        is_right &= values[i] == want(i % N);
    return is_right;
}

#define GIVES(want, kernel, ...) \
    gives([](int *data) { kernel<<<BLOCKS, N>>>(data, ##__VA_ARGS__); }, [](int t) { return want; })

int main()
{
    const int total = N * (N - 1) / 2;
    bool ok = GIVES(N - 1 - t, reverse);
    ok &= GIVES(total, tree_sum);
    ok &= GIVES(t * (t + 1) / 2, scan_on_one_line);
    ok &= GIVES(t * (t + 1) / 2, scan_with_inner_names);
    ok &= GIVES((t + 1) % N, rotate_in_place);
    ok &= GIVES(3 * (N - 1 - t), tiles_through_helper, 3);
    ok &= GIVES(N - 1 - t, barrier_that_never_runs, false);
    ok &= GIVES(N - 1 - t, warp_barrier_for_a_block);
    ok &= GIVES(total, barrier_in_a_branch);
    ok &= GIVES(N / 4, histogram);
    ok &= GIVES(t % 2 ? t + 1 - N : N - 1 - t, barrier_in_each_branch);
    ok &= GIVES(3 * (N - 1 - t), helper_called_twice);
    ok &= GIVES(N - 1 + t, long_statement);
    ok &= GIVES(t < 50 ? 49 : t, all_under_a_guard, 50);
    ok &= GIVES(t < N - 50 ? -1 : t - (N - 50), guard_before_a_barrier, 50);
    ok &= GIVES(t + 6, draw_tickets);
    puts(ok ? "ok" : "wrong");
}
