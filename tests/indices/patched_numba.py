"""Mistakes that --fix repairs. The script then prints "ok"."""

import numpy as np
from numba import cuda


@cuda.jit
def paint(image):
    """The grid is rounded up along both axes."""
    column, row = cuda.grid(2)
    image[row, column] = 1


@cuda.jit
def add(source, target):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    value = source[i]
    target[i] = value + 1


@cuda.jit
def inclusive(out):
    i = cuda.grid(1)
    if i <= out.size:
        out[i] = 1


@cuda.jit
def fill(out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = 1


@cuda.jit
def count(total):
    if cuda.grid(1) == 5:
        cuda.atomic.add(total, 0, 1)


@cuda.jit
def shade(image):
    row, column = cuda.grid(2)
    if row < image.shape[0] and column < image.shape[1]:
        image[row, column] = 1


@cuda.jit
def mark(part):
    i = cuda.grid(1)
    part[i] += 1


def main():
    n, threads = 100, 32
    image = cuda.to_device(np.zeros((13, 20)))
    paint[(3, 2), (8, 8)](image)
    both = cuda.to_device(np.zeros(n))
    add[4, threads](both, both)
    loose = cuda.to_device(np.zeros(n))
    inclusive[4, threads](loose)
    short = cuda.device_array(n)
    blocks = n // threads
    fill[blocks, threads](short)
    total = cuda.device_array(1, dtype=np.int32)
    count[1, threads](total)
    results = [array.copy_to_host() for array in (image, both, loose, short, total)]
    cleared, crossed, halves = np.zeros(n), np.zeros((12, 40)), cuda.to_device(np.zeros(2 * n))
    fill[n // threads, threads](cleared)
    across = (crossed.shape[1] + 7) // 8
    down = (crossed.shape[0] + 7) // 8
    shade[(across, down), (8, 8)](crossed)
    mark[4, threads](halves[:n])
    mark[4, threads](halves[n:])
    results += [cleared, crossed, halves.copy_to_host()]
    print("ok" if all((result == 1).all() for result in results) else "wrong")


main()
