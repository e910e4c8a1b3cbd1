"""A naive product of two matrices in Numba, as a tutorial writes it."""

# mypy: ignore-errors

import numpy as np
from numba import cuda

SIDE, TILE = 1024, 16


@cuda.jit
def multiply(a, b, c):
    row, column = cuda.grid(2)
    if row < c.shape[0] and column < c.shape[1]:
        total = 0.0
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, column]
        c[row, column] = total


a, b = np.random.default_rng(0).random((2, SIDE, SIDE), dtype=np.float32)
c = cuda.device_array_like(a)
multiply[(SIDE // TILE,) * 2, (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), c)
np.testing.assert_allclose(c.copy_to_host(), a @ b, rtol=1e-4)
