// Host chores that the cases share, so that each shows little besides its own point.
#pragma once

#include <cstdio>
#include <vector>

// {element(0), ... element(count - 1)}
template <class Function> auto tabulate(int count, Function element)
{
    std::vector<decltype(element(0))> values(count);
    for (int i = 0; i < count; i++)
        values[i] = element(i);
    return values;
}

template <class T> T *device_unwritten(size_t count)
{
    T *array;
    cudaMalloc(&array, count * sizeof(T));
    return array;
}

// These two wait, so that any stream may use the array at once.
template <class T> T *device_zeros(size_t count)
{
    T *array = device_unwritten<T>(count);
    cudaMemset(array, 0, count * sizeof(T));
    cudaDeviceSynchronize();
    return array;
}

template <class T> T *to_device(const std::vector<T> &values)
{
    T *array = device_unwritten<T>(values.size());
    cudaMemcpy(array, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    return array;
}

template <class T> std::vector<T> to_host(const T *array, size_t count)
{
    std::vector<T> values(count);
    cudaMemcpy(values.data(), array, count * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
}

template <class T> T value_at(const T *pointer)
{
    return to_host(pointer, 1)[0];
}

// Whether a device array is {expected(0), ... expected(count - 1)}.
template <class T, class Function> bool holds(const T *array, int count, Function expected)
{
    return to_host(array, count) == tabulate(count, [&](int i) -> T { return expected(i); });
}

// A device array of 0, 1, ... count - 1.
template <class T = int> T *device_sequence(int count)
{
    return to_device(tabulate(count, [](int i) -> T { return i; }));
}

// 0 + 1 + ... + (count - 1)
constexpr long long sum_below(long long count)
{
    return count * (count - 1) / 2;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamDefault)
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
}

// Prints "ok" if the result is right and no call has failed, and gives the exit status.
inline int verdict(bool is_right)
{
    cudaDeviceSynchronize();
    cudaError_t error = cudaGetLastError();
    puts(error != cudaSuccess ? cudaGetErrorName(error) : is_right ? "ok" : "wrong");
    return error != cudaSuccess || !is_right;
}
