// expect: clean
// An in-place update across blocks is safe because grid.sync() separates every read phase from
// every write phase.
#include <cooperative_groups.h>
#include <cstdio>
#include <vector>

const int BLOCKS = 8, BLOCK = 64, N = BLOCKS * BLOCK, STEPS = 5, REACH = 100;

__global__ void add_far_neighbour(int *cells)
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    int i = blockIdx.x * BLOCK + threadIdx.x;
    for (int s = 0; s < STEPS; s++) {
        int other = cells[(i + REACH) % N];
        grid.sync();
        cells[i] += other;
        grid.sync();
    }
}

int main()
{
    std::vector<int> want(N), step(N), got(N);
    for (int i = 0; i < N; i++)
        want[i] = i % 17;
    int *cells;
    cudaMalloc(&cells, N * sizeof(int));
    cudaMemcpy(cells, want.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    void *args[] = {&cells};
    cudaLaunchCooperativeKernel(add_far_neighbour, dim3(BLOCKS), dim3(BLOCK), args);
    cudaMemcpy(got.data(), cells, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(cells);

    for (int s = 0; s < STEPS; s++) {
        for (int i = 0; i < N; i++)
            step[i] = want[i] + want[(i + REACH) % N];
        want = step;
    }
    bool ok = got == want;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
