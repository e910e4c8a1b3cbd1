"""Numba indices that stay inside their allocation, and not inside their axis or their view."""

import numpy as np
from numba import cuda, float32, int32


@cuda.jit
def right_neighbour(image, out):
    y, x = cuda.grid(2)
    if y < image.shape[0] - 1 and x < image.shape[1]:
        # out-of-bounds: image[0, 10] is read | only 10 columns | x + 1 < image.shape[1]
        out[y, x] = image[y, x + 1]


right_neighbour[1, (2, 16)](np.ones((2, 10)), np.zeros((2, 10)))


@cuda.jit
def fill(part):
    # out-of-bounds: is written, but part has only 100 elements | part.size
    part[cuda.grid(1)] = 1


fill[1, 128](cuda.to_device(np.zeros(200, np.int32))[50:150])


@cuda.jit
def padded_tile(out):
    tile = cuda.shared.array((4, 4), float32)
    x = cuda.threadIdx.x
    # out-of-bounds: tile[0, 4] is written, but tile has only 4 columns
    tile[0, x + 1] = 1
    out[x] = tile[0, x + 1]


padded_tile[1, 4](np.zeros(4))


@cuda.jit
def row_sums(out):
    """The GPU engine checks the bounds of such a run of loads together."""
    rows = cuda.shared.array((4, 8), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    rows[y, x] = x
    cuda.syncthreads()
    total = float32(0)
    for k in range(8):
        total += rows[y, k]
    out[y, x] = total


row_sums[1, (8, 4)](np.zeros((4, 8)))


@cuda.jit
def window(out, n):
    near = cuda.local.array((3, 3), int32)
    for k in range(n):
        # out-of-bounds: near[1, 3] is written, but near has only 3 columns
        near[1, k] = k
    out[0] = near[1, 1]


window[1, 1](np.zeros(1), 4)


@cuda.jit(device=True)
def last_of(line):
    # out-of-bounds: line[5] is read, but line has only 5 elements
    return line[len(line)]


@cuda.jit
def row_ends(table, out):
    out[0] = last_of(table[1])


row_ends[1, 1](np.ones((3, 5)), np.zeros(1))


@cuda.jit
def count(labels, bins):
    # out-of-bounds: bins[0, 0, 4] is updated atomically, but axis 2 of bins has only 4 elements
    cuda.atomic.add(bins, (0, 0, labels[cuda.grid(1)]), 1)


count[1, 5](np.arange(5), np.zeros((2, 2, 4), np.int32))


@cuda.jit
def push(bodies):
    for k in range(4):
        # out-of-bounds: bodies[...].place[3] is written | only 3 elements | not bodies.size
        bodies[cuda.grid(1)].place[k] = 1


push[1, 4](np.zeros(4, [("place", np.float32, (3,)), ("mass", np.float32)]))


@cuda.jit
def from_above(field, out):
    x, y = cuda.grid(2)
    # out-of-bounds: field[-1, 0] | wraps round to field[3, 0] | (y - 1) % field.shape[0]
    out[y, x] = field[y - 1, 0]


from_above[1, (32, 4)](np.ones((4, 32)), np.zeros((4, 32)))


@cuda.jit
def wraps_on_purpose(a, weights, out, n):
    i = cuda.grid(1)
    total = a[-1] + a[-1 - i] + a[i - n] + a[(i - 1) % n] + a[::2][i // 2] + a[..., i]
    for k in range(-1, n // 16):
        total += weights[k]
    out[i, None][0] = total


wraps_on_purpose[1, 32](np.ones(32), np.ones(3), np.zeros(32), 32)


@cuda.jit
def brighten(image):
    row, column = cuda.grid(2)
    if row < image.shape[0] and column < image.shape[1]:
        for channel in range(image.shape[2]):
            image[row, column, channel] += 1


# short-grid: wrong way round | 50 threads along y, and 20 along x
brighten[(7, 3), (8, 8)](np.zeros((20, 50, 3)))


@cuda.jit
def strided(out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = 1


strided[1, 32](np.zeros(100))


@cuda.jit
def two_mistakes_on_one_array(table):
    corner = table[0, 2:5]
    # out-of-bounds: corner[3] is written | the last is 2
    corner[3] = 1
    # out-of-bounds: table[1, 8] is written
    table[1, 8 + cuda.grid(1)] = 1


two_mistakes_on_one_array[1, 1](np.zeros((4, 8)))
