// expect: clean
// CUB's device-wide algorithms on a million elements, each checked against the host.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "expected.h"

// Calls an algorithm twice, as CUB asks: to learn how much scratch memory it needs, and with it.
#define RUN(algorithm, ...)                                           \
    do {                                                              \
        size_t bytes = 0;                                             \
        algorithm(nullptr, bytes, __VA_ARGS__);                       \
        algorithm(device_unwritten<char>(bytes), bytes, __VA_ARGS__); \
    } while (0)

int main()
{
    Expected expected;
    int *in = to_device(expected.input);

    int *sum = device_unwritten<int>(1);
    RUN(cub::DeviceReduce::Sum, in, sum, N);
    expected.compare("reduce", to_host(sum, 1), {expected.sums.back()});

    int *sums = device_unwritten<int>(N);
    RUN(cub::DeviceScan::InclusiveSum, in, sums, N);
    expected.compare("scan", to_host(sums, N), expected.sums);

    int *sorted = device_unwritten<int>(N);
    RUN(cub::DeviceRadixSort::SortKeys, in, sorted, N);
    expected.compare("radix sort", to_host(sorted, N), expected.sorted);

    int *merged = to_device(expected.input);
    RUN(cub::DeviceMergeSort::SortKeys, merged, N, IsLess());
    expected.compare("merge sort", to_host(merged, N), expected.sorted);

    int *odd = device_unwritten<int>(N), *count = device_unwritten<int>(1);
    RUN(cub::DeviceSelect::If, in, odd, count, N, IsOdd());
    expected.compare("select", to_host(odd, value_at(count)), expected.odd);

    int *distinct = device_unwritten<int>(N);
    RUN(cub::DeviceSelect::Unique, sorted, distinct, count, N);
    expected.compare("unique", to_host(distinct, value_at(count)), expected.distinct);

    int *bins = device_unwritten<int>(BINS);
    RUN(cub::DeviceHistogram::HistogramEven, in, bins, BINS + 1, 0, LIMIT, N);
    expected.compare("histogram", to_host(bins, BINS), expected.bins);

    return verdict(expected.all_agree);
}
