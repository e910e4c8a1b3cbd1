// Work for the programs whose subject is order on the host: kernels that need none inside.
#pragma once

#include "program.h"

const int BLOCKS = 2, THREADS = 64, COUNT = BLOCKS * THREADS;
const size_t BYTES = COUNT * sizeof(int);

__global__ void affine(int *out, const int *in, int factor, int offset)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i] * factor + offset;
}

__global__ void add(int *out, const int *left, const int *right)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = left[i] + right[i];
}
