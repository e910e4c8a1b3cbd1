// expect: clean
// The math library plays tricks with bits, tables and local arrays, above all for large angles.
#include <cmath>

#include "../case.h"

const int N = 64, FUNCTIONS = 16;

template <class Real> __host__ __device__ Real apply(int function, Real x)
{
    // clang-format off
    switch (function) {
    case 0:  return sin(x * 1048576);
    case 1:  return cos(x * 1099511627776);
    case 2:  return tan(x);
    case 3:  return atan2(x, Real(-2));
    case 4:  return asin(x / 16);
    case 5:  return exp(x);
    case 6:  return log(x);
    case 7:  return log1p(x);
    case 8:  return pow(x, Real(2.5));
    case 9:  return cbrt(x);
    case 10: return hypot(x, Real(3));
    case 11: return tanh(x);
    case 12: return erf(x);
    case 13: return lgamma(x);
    case 14: return fmod(x * 1024, Real(7));
    default: return round(x) / sqrt(x);
    }
    // clang-format on
}

template <class Real> __global__ void apply_all(const Real *arguments, Real *results)
{
    results[blockIdx.x * N + threadIdx.x] = apply(blockIdx.x, arguments[threadIdx.x]);
}

template <class Real> bool agrees_with_host(double tolerance)
{
    std::vector<Real> arguments = tabulate(N, [](int i) { return Real(i + 1) / 8; });
    Real *results = device_unwritten<Real>(FUNCTIONS * N);
    apply_all<<<FUNCTIONS, N>>>(to_device(arguments), results);
    std::vector<Real> got = to_host(results, FUNCTIONS * N);
    bool agrees = true;
    for (int i = 0; i < FUNCTIONS * N; i++) {
        double expected = apply<double>(i / N, arguments[i % N]);
        agrees &= std::fabs(got[i] - expected) <= tolerance * (1 + std::fabs(expected));
    }
    return agrees;
}

int main()
{
    return verdict(agrees_with_host<float>(1e-6) && agrees_with_host<double>(1e-14));
}
