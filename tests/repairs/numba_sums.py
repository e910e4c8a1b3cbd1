"""As within_blocks.cu. The first three kernels are examples/sum in other styles."""

import numba.cuda
import numpy as np

N, BLOCKS = 64, 4


@numba.cuda.jit
def spelled_out(values, result):
    part = 0.0
    if numba.cuda.threadIdx.x == 0:
        for k in range(N):
            part += values[numba.cuda.blockIdx.x * N + k]
        result[0] = result[0] + part  # fix: numba.cuda.atomic.add\(result, 0, part\)


@numba.cuda.jit(device=True)
def add_to(cell, amount):
    cell[0] += amount  # fix: atomic.add\(cell, 0, amount\)


@numba.cuda.jit
def through_helper(values, result):
    add_to(result, values[numba.cuda.grid(1)])


@numba.cuda.jit
def through_a_copy(values, result):
    i = numba.cuda.grid(1)
    if i < values.size:
        so_far = result[0]
        result[0] = so_far + values[i]  # fix: atomic.add\(result, 0, values\[i\]\)


@numba.cuda.jit
def tree(values, result):
    part = numba.cuda.shared.array(N, np.float64)
    t = numba.cuda.threadIdx.x
    part[t] = values[numba.cuda.grid(1)]
    numba.cuda.syncthreads()
    half = numba.cuda.blockDim.x // 2
    while half > 0:
        if t < half:
            part[t] += part[t + half]  # fix: numba.cuda.syncthreads\(\)
        half //= 2
    if t == 0:
        numba.cuda.atomic.add(result, 0, part[0])


@numba.cuda.jit
def scan(values, result):
    sums = numba.cuda.shared.array(N, np.float64)
    t = numba.cuda.threadIdx.x
    sums[t] = values[numba.cuda.grid(1)]
    numba.cuda.syncthreads()
    step = 1
    while step < numba.cuda.blockDim.x:
        if t >= step:
            sums[t] += sums[t - step]  # fix: read into a local variable
        numba.cuda.syncthreads()
        step *= 2
    if t == N - 1:
        numba.cuda.atomic.add(result, 0, sums[t])


@numba.cuda.jit
def guarded(values, result):
    mirror = numba.cuda.shared.array(N, np.float64)
    t = numba.cuda.threadIdx.x
    if t < N // 2 + 8:
        mirror[t] = values[numba.cuda.grid(1)]  # fix: end the `if` before it
        if t < N // 2:
            numba.cuda.atomic.add(result, 0, 2 * mirror[N // 2 + 7 - t])


def total(kernel):
    result = numba.cuda.to_device(np.zeros(1))
    kernel[BLOCKS, N](numba.cuda.to_device(np.ones(N * BLOCKS)), result)
    return result.copy_to_host()[0]


kernels = (spelled_out, through_helper, through_a_copy, tree, scan, guarded)
totals = [total(kernel) for kernel in kernels]
print("ok" if totals == [N * BLOCKS] * len(kernels) else "wrong")
