"""Adds up ten million int8 ones, 512 to a block.

    warpcheck repaired.py [N]

The repair: each block sums into a local variable, and adds that to the total with one atomic.
"""

import sys

import numpy as np
from numba import cuda, int8
from summing import BLOCK, ones_to_add, print_and_verify


@cuda.jit
def add_up(values, total):
    tile = cuda.shared.array(BLOCK, int8)
    thread, i = cuda.threadIdx.x, cuda.grid(1)
    tile[thread] = values[i] if i < values.size else 0
    cuda.syncthreads()
    if thread == 0:
        part = 0.0
        for k in range(BLOCK):
            part += tile[k]
        cuda.atomic.add(total, 0, part)


def main() -> int:
    ones = ones_to_add()
    values = cuda.to_device(ones)
    total = cuda.to_device(np.zeros(1, np.float64))
    add_up[(ones.size + BLOCK - 1) // BLOCK, BLOCK](values, total)
    return print_and_verify(total.copy_to_host()[0], ones)


if __name__ == "__main__":
    sys.exit(main())
