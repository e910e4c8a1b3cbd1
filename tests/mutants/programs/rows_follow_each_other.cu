// Each block computes a row of a table just behind the row above, by acquiring its progress.
#include <cuda/atomic>

#include "program.h"

const int ROWS = 4, COLUMNS = 6;

__global__ void best_paths(int *table, int *progress)
{
    int row = blockIdx.x, left = 0;
    cuda::atomic_ref<int, cuda::thread_scope_device> above(progress[max(row - 1, 0)]);
    cuda::atomic_ref<int, cuda::thread_scope_device> own(progress[row]);
    for (int column = 0; column < COLUMNS; column++) {
        if (row > 0) {
            while (above.load(cuda::memory_order_acquire) <= column) {
            }
            left = max(left, table[(row - 1) * COLUMNS + column]);
        }
        left = table[row * COLUMNS + column] += left;
        own.store(column + 1, cuda::memory_order_release);
    }
}

int main()
{
    int *table = device_samples(ROWS * COLUMNS);
    launch_cooperative(best_paths, ROWS, 1, table, device_zeros(ROWS));
    print_device(table, ROWS * COLUMNS);
    return 0;
}
