"""Mistakes in kernels for numba-cuda-mlir."""

import numpy as np
from numba_cuda_mlir import cuda


@cuda.jit(cache=True)
def count(total):
    # global-race: total[0] | cuda.atomic.add(total, 0,
    total[0] += cuda.grid(1)


count[4, 32](cuda.to_device(np.zeros(1, np.int32)))


@cuda.jit(lto=True)
def fill(image):
    row, column = cuda.grid(2)
    # out-of-bounds: image[3, 0] | float32[3, 8]
    image[row, column] = 1


fill[1, (4, 8)](np.zeros((3, 8), np.float32))
