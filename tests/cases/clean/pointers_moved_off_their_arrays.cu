// expect: clean
// Each kernel gets a pointer from which only its own indices lead back into the array.
#include "../case.h"

const int COUNT = 64;

__global__ void number(int *numbers, long first)
{
    numbers[first + threadIdx.x] = threadIdx.x;
}

__global__ void number_either(int *even, int *odd, long turn)
{
    int *numbers = even + turn * (odd - even);
    numbers[threadIdx.x] = threadIdx.x;
}

bool numbers_from(int *numbers, long first)
{
    number<<<1, COUNT>>>(numbers - first, first);
    return holds(numbers, COUNT, [](int i) { return i; });
}

int main()
{
    int *other = device_zeros<int>(COUNT);
    bool is_right = numbers_from(device_unwritten<int>(COUNT), 1);
    is_right &= numbers_from(device_unwritten<int>(COUNT), 100000);
    int *last = device_unwritten<int>(COUNT);
    is_right &= numbers_from(last, last - (other + 5)); // as it may by chance
    int *odd = device_unwritten<int>(COUNT);
    number_either<<<1, COUNT>>>(other, odd, 1);
    return verdict(is_right && holds(odd, COUNT, [](int i) { return i; }));
}
