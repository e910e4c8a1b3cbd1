// expect: clean
// A local pointer starts at one array, and is turned to another by a store that does not name it.
#include "../case.h"

const int COUNT = 64;

__global__ void by_rotating(int *from, int *to, int turns)
{
    int *levels[3] = {to, from, from};
    for (int **level = levels + 2; level > levels + 2 - turns; level--)
        *level = level[-1];
    levels[1][threadIdx.x] = threadIdx.x;
}

__device__ __noinline__ void aim(int **outer, int *to, bool keeps_it)
{
    int *own = to;
    *(keeps_it ? &own : outer) = to;
}

__global__ void from_another_frame(int *from, int *to, int turns)
{
    aim(&from, to, turns == 0);
    from[threadIdx.x] = threadIdx.x;
}

__global__ void by_a_lambda(int *from, int *to, int turns)
{
    int *target = from;
    double weights[4];
    for (int i = 0; i < turns; i++)
        weights[i] = i;
    auto turn = [&] { target = to; };
    turn();
    target[threadIdx.x] = threadIdx.x + weights[0];
}

__global__ void word_by_word(int *from, int *to, int words)
{
    union {
        int *pointer;
        int words[2];
    } target = {from}, source = {to};
    for (int i = 0; i < words; i++)
        target.words[i] = source.words[i];
    target.pointer[threadIdx.x] = threadIdx.x;
}

int main()
{
    bool is_right = true;
    for (auto kernel : {by_rotating, from_another_frame, by_a_lambda, word_by_word}) {
        int *to = device_unwritten<int>(COUNT);
        kernel<<<1, COUNT>>>(device_zeros<int>(COUNT), to, 2);
        is_right &= holds(to, COUNT, [](int i) { return i; });
    }
    return verdict(is_right);
}
