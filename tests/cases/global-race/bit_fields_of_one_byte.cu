// expect: global-race
// Two threads set different bit fields of one struct, and each rewrites the byte that holds both.
#include "../case.h"

const int CELLS = 128;

struct Cell {
    unsigned char colour : 4;
#ifdef FIXED
    unsigned char : 0;
#endif
    unsigned char height : 4;
};

__global__ void describe(Cell *cells)
{
    Cell &cell = cells[threadIdx.x];
    if (blockIdx.x == 0)
        cell.colour = 3; // <- here
    else
        cell.height = 9; // <- here
}

int main()
{
    Cell *cells = device_zeros<Cell>(CELLS);
    describe<<<2, CELLS>>>(cells);
    bool is_right = true;
    for (Cell cell : to_host(cells, CELLS))
        is_right &= cell.colour == 3 && cell.height == 9;
    return verdict(is_right);
}
