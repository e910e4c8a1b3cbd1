// expect: clean
// Thrust's algorithms on a million elements, each checked against the host.
#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include "expected.h"

using Vector = thrust::device_vector<int>;

std::vector<int> fetch(const Vector &vector)
{
    return to_host(vector.data().get(), vector.size());
}

int main()
{
    Expected expected;
    Vector in = expected.input;

    expected.compare("reduce", {thrust::reduce(in.begin(), in.end())}, {expected.sums.back()});

    Vector sums(N);
    thrust::inclusive_scan(in.begin(), in.end(), sums.begin());
    expected.compare("scan", fetch(sums), expected.sums);

    // Thrust sorts numbers by radix, and merges when it is given a comparison that it does not
    // know.
    Vector sorted = in, merged = in;
    thrust::sort(sorted.begin(), sorted.end());
    expected.compare("radix sort", fetch(sorted), expected.sorted);
    thrust::stable_sort(merged.begin(), merged.end(), IsLess());
    expected.compare("merge sort", fetch(merged), expected.sorted);

    Vector odd(N);
    odd.resize(thrust::copy_if(in.begin(), in.end(), odd.begin(), IsOdd()) - odd.begin());
    expected.compare("select", fetch(odd), expected.odd);

    Vector distinct = sorted;
    distinct.resize(thrust::unique(distinct.begin(), distinct.end()) - distinct.begin());
    expected.compare("unique", fetch(distinct), expected.distinct);

    Vector edges = tabulate(BINS, [](int bin) { return (bin + 1) * (LIMIT / BINS); }), bins(BINS);
    thrust::lower_bound(sorted.begin(), sorted.end(), edges.begin(), edges.end(), bins.begin());
    thrust::adjacent_difference(bins.begin(), bins.end(), bins.begin());
    expected.compare("histogram", fetch(bins), expected.bins);

    return verdict(expected.all_agree);
}
