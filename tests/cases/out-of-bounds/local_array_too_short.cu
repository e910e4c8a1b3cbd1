// expect: out-of-bounds
// A thread's array has room for a number's decimal digits, and is given its binary ones.
#include "../case.h"

const int N = 64;

#ifdef FIXED
const int MOST_DIGITS = 32;

#else
const int MOST_DIGITS = 10;

#endif

__global__ void reverse_digits(unsigned *numbers, unsigned base)
{
    unsigned digits[MOST_DIGITS], reversed = 0;
    int count = 0;
    for (unsigned rest = numbers[threadIdx.x]; rest > 0; rest /= base)
        digits[count++] = rest % base; // <- here
    for (int i = 0; i < count; i++)
        reversed = reversed * base + digits[i]; // <- here
    numbers[threadIdx.x] = reversed;
}

int main()
{
    unsigned *numbers = to_device(std::vector<unsigned>(N, 0xc0000000));
    reverse_digits<<<1, N>>>(numbers, 2);
    return verdict(holds(numbers, N, [](int) { return 3; }));
}
