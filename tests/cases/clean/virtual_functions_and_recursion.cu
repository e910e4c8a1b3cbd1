// expect: clean
// Expression trees in each thread's own frame are evaluated by virtual calls, which differ from
// lane to lane and recurse to different depths.
#include "../case.h"

const int N = 64;

__host__ __device__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

struct Expression {
    __device__ virtual int value() const = 0;
};

struct Fibonacci : Expression {
    int n;

    __device__ Fibonacci(int n) : n(n)
    {
    }

    __device__ int value() const override
    {
        return fibonacci(n);
    }
};

struct Sum : Expression {
    const Expression &left, &right;

    __device__ Sum(const Expression &left, const Expression &right) : left(left), right(right)
    {
    }

    __device__ int value() const override
    {
        return left.value() + right.value();
    }
};

__global__ void evaluate(int *out)
{
    int t = threadIdx.x;
    Fibonacci leaf(t % 10);
    Sum twice(leaf, leaf), thrice(twice, leaf);
    const Expression *multiples[] = {&leaf, &twice, &thrice};
    out[t] = multiples[t % 3]->value();
}

int main()
{
    cudaDeviceSetLimit(cudaLimitStackSize, 4096);
    int *out = device_unwritten<int>(N);
    evaluate<<<1, N>>>(out);
    return verdict(holds(out, N, [](int t) { return (t % 3 + 1) * fibonacci(t % 10); }));
}
