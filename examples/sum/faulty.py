"""Adds up ten million int8 ones, 512 to a block.

    warpcheck faulty.py [N]

The mistake: the first thread of every block adds to the one total with a plain +=, so blocks
overwrite each other's additions. A GPU prints some 10,000 to 30,000.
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
        for k in range(BLOCK):
            total[0] += tile[k]


def main() -> int:
    ones = ones_to_add()
    values = cuda.to_device(ones)
    total = cuda.to_device(np.zeros(1, np.float64))
    add_up[(ones.size + BLOCK - 1) // BLOCK, BLOCK](values, total)
    return print_and_verify(total.copy_to_host()[0], ones)


if __name__ == "__main__":
    sys.exit(main())
