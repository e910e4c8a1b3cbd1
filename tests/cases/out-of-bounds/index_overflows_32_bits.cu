// expect: out-of-bounds
// The offset of the last row of a large image does not fit in an int, and turns negative.
#include "../case.h"

const int ROWS = 33, WIDTH = 1 << 26;

__global__ void mark_rows(char *image, int width)
{
    int row = threadIdx.x;
#ifdef FIXED
    size_t start = (size_t)row * width;
#else
    int start = row * width;
#endif
    image[start] = 'x'; // <- here
}

int main()
{
    char *image = device_unwritten<char>((size_t)ROWS * WIDTH);
    mark_rows<<<1, ROWS>>>(image, WIDTH);
    return verdict(value_at(image + (size_t)(ROWS - 1) * WIDTH) == 'x');
}
