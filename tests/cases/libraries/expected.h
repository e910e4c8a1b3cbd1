// The input that the libraries are given, and what the host makes of it.
#pragma once

#include <algorithm>
#include <iterator>
#include <numeric>

#include "../case.h"

const int N = 1000000, LIMIT = 2048, BINS = 64;

struct IsLess {
    __host__ __device__ bool operator()(int a, int b) const
    {
        return a < b;
    }
};

struct IsOdd {
    __host__ __device__ bool operator()(int value) const
    {
        return value % 2 == 1;
    }
};

struct Expected {
    std::vector<int> input, sums, sorted, odd, distinct, bins;
    bool all_agree = true;

    Expected() : bins(BINS)
    {
        input = tabulate(N, [](int i) -> int { return (i * 2654435761u >> 12) % LIMIT; });
        std::partial_sum(input.begin(), input.end(), std::back_inserter(sums));
        sorted = input;
        std::sort(sorted.begin(), sorted.end());
        std::copy_if(input.begin(), input.end(), std::back_inserter(odd), IsOdd());
        std::unique_copy(sorted.begin(), sorted.end(), std::back_inserter(distinct));
        for (int value : input)
            bins[value / (LIMIT / BINS)]++;
    }

    void compare(const char *algorithm, const std::vector<int> &got, const std::vector<int> &want)
    {
        if (got != want)
            printf("%s differs from the host's\n", algorithm);
        all_agree &= got == want;
    }
};
