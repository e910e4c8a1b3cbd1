// Threads climb a binary tree from its leaves, and the second to reach a node sums its children.
#include "program.h"

const int BLOCKS = 4, THREADS = 4, LEAVES = BLOCKS * THREADS;

__global__ void sum_subtrees(int *tree, int *visits)
{
    int leaf = LEAVES + blockIdx.x * THREADS + threadIdx.x;
    for (int node = leaf / 2; node > 0; node /= 2) {
        __threadfence();
        if (atomicAdd(&visits[node], 1) == 0)
            return;
        __threadfence();
        tree[node] = tree[2 * node] + tree[2 * node + 1];
    }
}

int main()
{
    int *tree = device_samples(2 * LEAVES);
    sum_subtrees<<<BLOCKS, THREADS>>>(tree, device_zeros(LEAVES));
    print_device(tree, 2 * LEAVES);
    return 0;
}
