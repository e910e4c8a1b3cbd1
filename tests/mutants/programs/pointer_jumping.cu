// Nodes find their roots by pointer jumping, until __syncthreads_and says that all have.
#include "program.h"

const int NODES = 96;

__global__ void find_roots(int *values)
{
    __shared__ int parents[NODES];
    int node = threadIdx.x;
    parents[node] = node % 48 == 0 ? node : max(0, node - 1 - values[node] % 3);
    bool is_settled = false;
    while (!is_settled) {
        __syncthreads();
        int parent = parents[node], grandparent = parents[parent];
        is_settled = __syncthreads_and(parent == grandparent);
        parents[node] = grandparent;
    }
    values[node] = parents[node];
}

int main()
{
    int *values = device_samples(NODES);
    find_roots<<<1, NODES>>>(values);
    print_device(values, NODES);
    return 0;
}
