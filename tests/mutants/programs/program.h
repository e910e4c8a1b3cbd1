// Host chores that the programs share. Nothing here is mutated.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

// Fills an array with irregular values from 1 to 100, so that a lost or stale value shows.
inline int *fill_with_samples(int *values, int count, int first = 0)
{
    for (int i = 0; i < count; i++) {
        unsigned hash = (first + i + 1) * 2654435761u;
        values[i] = (hash ^ hash >> 15) % 100 + 1;
    }
    return values;
}

inline int *pageable_zeros(int count)
{
    return static_cast<int *>(calloc(count, sizeof(int)));
}

inline int *pinned_zeros(int count, unsigned flags = cudaHostAllocDefault)
{
    int *values;
    cudaHostAlloc(&values, count * sizeof(int), flags);
    memset(values, 0, count * sizeof(int));
    return values;
}

inline int *managed_zeros(int count)
{
    int *values;
    cudaMallocManaged(&values, count * sizeof(int));
    memset(values, 0, count * sizeof(int));
    return values;
}

// These two wait, so that any stream may use the array at once.
template <class T = int> T *device_zeros(int count)
{
    T *values;
    cudaMalloc(&values, count * sizeof(T));
    cudaMemset(values, 0, count * sizeof(T));
    cudaDeviceSynchronize();
    return values;
}

inline int *device_samples(int count)
{
    int *values = device_zeros(count), *samples = fill_with_samples(pageable_zeros(count), count);
    cudaMemcpy(values, samples, count * sizeof(int), cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    free(samples);
    return values;
}

inline void print(const int *values, int count)
{
    for (int i = 0; i < count; i++)
        printf("%d ", values[i]);
    putchar('\n');
}

// Fetches through the legacy stream, so it waits for blocking streams and for no others.
inline void print_device(const int *values, int count)
{
    int *copy = pageable_zeros(count);
    cudaMemcpy(copy, values, count * sizeof(int), cudaMemcpyDeviceToHost);
    print(copy, count);
    free(copy);
}

inline cudaStream_t non_blocking_stream()
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

inline cudaEvent_t new_event(unsigned flags = cudaEventDisableTiming)
{
    cudaEvent_t event;
    cudaEventCreateWithFlags(&event, flags);
    return event;
}

// Only a cooperative launch promises that blocks which wait for each other all run at once.
template <class... Arguments>
void launch_cooperative(void (*kernel)(Arguments...), int blocks, int threads, Arguments... values)
{
    void *arguments[] = {&values...};
    cudaLaunchCooperativeKernel(reinterpret_cast<void *>(kernel), blocks, threads, arguments);
}
