// Pointers that cannot be used where they are.
#include <vector>

struct Table {
    int *cells;
};

__global__ void mark_stale(int *cells)
{
    cells[threadIdx.x] = 1;
}

__global__ void mark_null(int *cells)
{
    cells[threadIdx.x] = 2;
}

__global__ void mark_host(int *cells)
{
    cells[threadIdx.x] = 3;
}

__global__ void mark_table(Table table)
{
    table.cells[threadIdx.x] = 4;
}

__global__ void mark_quads(int4 *quads)
{
    quads[threadIdx.x] = make_int4(1, 2, 3, 4);
}

int main()
{
    std::vector<int> host(32);
    int *stale, *twice, *workspace, *missing = nullptr;
    cudaMalloc(&stale, 32 * sizeof(int));
    cudaMalloc(&twice, 32 * sizeof(int));
    cudaMalloc(&workspace, 256 * sizeof(int));

    cudaFree(stale);
    mark_stale<<<1, 32>>>(stale);
    cudaFree(twice);
    cudaFree(twice);
    mark_null<<<1, 32>>>(missing);
    mark_host<<<1, 32>>>(host.data());
    mark_table<<<1, 32>>>(Table{host.data()});
    mark_quads<<<1, 32>>>((int4 *)(workspace + 1));
    return workspace[3];
}
