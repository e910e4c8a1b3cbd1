// Races between streams, each of which needs another kind of wait.
#include <cstdio>

const int N = 64, ROUNDS = 3;

__global__ void fill(int *values, int value)
{
    values[threadIdx.x] = value;
}

__global__ void add(int *sums, const int *values)
{
    sums[threadIdx.x] += values[threadIdx.x];
}

int first_of(const int *values)
{
    int value;
    cudaDeviceSynchronize();
    cudaMemcpy(&value, values, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

int in_rounds(cudaStream_t maker, cudaStream_t user, int *sums)
{
    int *made;
    cudaMalloc(&made, N * sizeof(int));
    for (int round = 1; round <= ROUNDS; round++) {
        fill<<<1, N, 0, maker>>>(made, round);
        add<<<1, N, 0, user>>>(sums, made);
    }
    return first_of(sums);
}

int with_own_event(cudaStream_t maker, cudaStream_t user, int *sums)
{
    int *cleared;
    cudaMalloc(&cleared, N * sizeof(int));
    cudaEvent_t is_clear;
    cudaEventCreate(&is_clear);
    cudaMemsetAsync(cleared, 0, N * sizeof(int), maker);
    cudaEventRecord(is_clear, maker);
    add<<<1, N, 0, user>>>(sums, cleared);
    return first_of(sums);
}

int from_many(cudaStream_t *streams)
{
    int *parts, fetched[2 * N];
    cudaMalloc(&parts, sizeof fetched);
    for (int i = 0; i < 2; i++)
        fill<<<1, N, 0, streams[i]>>>(parts + i * N, 7);
    cudaMemcpy(fetched, parts, sizeof fetched, cudaMemcpyDeviceToHost);
    return fetched[N];
}

int main()
{
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    int *sums;
    cudaMalloc(&sums, N * sizeof(int));
    cudaMemset(sums, 0, N * sizeof(int));
    cudaDeviceSynchronize();
    bool is_right = in_rounds(streams[0], streams[1], sums) == 6;
    is_right &= with_own_event(streams[0], streams[1], sums) == 6;
    is_right &= from_many(streams) == 7;
    puts(is_right ? "ok" : "wrong");
}
