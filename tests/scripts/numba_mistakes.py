"""Mistakes that Numba's users make, each reported in Numba's terms."""

import collections
import contextlib

import numpy as np
from numba import cuda, float32, guvectorize, int32


@cuda.jit
def past_the_last_row(a):
    row, column = cuda.grid(2)
    if column == 7:
        # out-of-bounds: a[3, 7] | float32[3, 8] | from table at | if row < a.shape[0]:
        a[row, column] = 1


table = cuda.to_device(np.zeros((3, 8), np.float32))
past_the_last_row[(1, 1), (4, 8)](table)


@cuda.jit
def no_guard(values):
    # out-of-bounds: values[100] | int64[100] | values.size
    values[cuda.grid(1)] *= 2


no_guard[1, 128](np.arange(100))


@cuda.jit
def histogram(pixels, bins):
    row, column = cuda.grid(2)
    # global-race: cuda.atomic.add(bins, (0, pixels[row, column]), 1)
    bins[0, pixels[row, column]] += 1


histogram[(2, 2), (4, 4)](np.ones((8, 8), np.uint8), np.zeros((2, 4), np.int32))


@cuda.jit
def transpose(a, out):
    tile = cuda.shared.array((8, 8), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    tile[y, x] = a[y, x]
    # shared-race: tile is float32[8, 8] | cuda.syncthreads() after
    out[y, x] = tile[x, y]


transpose[1, (8, 8)](np.ones((8, 8), np.float32), np.zeros((8, 8), np.float32))


@cuda.jit
def barrier_in_branch(a):
    i = cuda.threadIdx.x
    if i < 32:
        a[i] = 1
        # barrier-divergence: different cuda.syncthreads() calls
        cuda.syncthreads()
        a[i] += 2
    else:
        cuda.syncthreads()
        a[i] = a[i] * 3.5


barrier_in_branch[1, 64](np.zeros(64))


@cuda.jit
def accumulate(a, sums):
    i = cuda.grid(1)
    # uninitialized-read: sums[0] | cuda.device_array | np.zeros
    sums[i] += a[i]


sums = cuda.device_array(32)
accumulate[1, 32](np.ones(32), sums)
sums.copy_to_host()


@cuda.jit
def count_in_shared(out):
    counts = cuda.shared.array(4, int32)
    # uninitialized-read: counts[ | int32[4]
    cuda.atomic.add(counts, cuda.threadIdx.x % 4, 1)
    cuda.syncthreads()
    if cuda.threadIdx.x < 4:
        out[cuda.threadIdx.x] = counts[cuda.threadIdx.x]


count_in_shared[1, 32](np.zeros(4, np.int32))


@cuda.jit
def dynamic_shared(out):
    stage = cuda.shared.array(0, float32)
    # out-of-bounds: stage[0] | [blocks, threads, stream, count * 4]
    stage[cuda.threadIdx.x] = 1
    cuda.syncthreads()
    out[cuda.threadIdx.x] = stage[31 - cuda.threadIdx.x]


dynamic_shared[1, 32](np.zeros(32, np.float32))


@cuda.jit
def shared_in_elements(out):
    ring = cuda.shared.array(0, float32)
    # out-of-bounds: ring has 32 bytes where 32 elements were meant | pass 32 * 4
    ring[cuda.threadIdx.x] = 1
    cuda.syncthreads()
    out[cuda.threadIdx.x] = ring[31 - cuda.threadIdx.x]


shared_in_elements[1, 32, 0, 32](np.zeros(32, np.float32))


@cuda.jit
def global_index_in_shared(out):
    cache = cuda.shared.array(32, float32)
    i = cuda.grid(1)
    # out-of-bounds: cache[32] | cuda.threadIdx.x
    cache[i] = i
    cuda.syncthreads()
    out[i] = cache[i]


global_index_in_shared[2, 32](np.zeros(64, np.float32))


@cuda.jit
def fill(out, value):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = value


short = cuda.device_array(100)
fill[100 // 32, 32](short, 1.0)
# uninitialized-copy: 96 to 99 | (100 + 32 - 1) // 32
short.copy_to_host()

with contextlib.suppress(Exception):
    # api-error: 2048 threads | the brackets
    fill[1, 2048](short, 1.0)


@cuda.jit
def double(source, target):
    # stream-race: staged | event.record(stream)
    target[cuda.grid(1)] = 2 * source[cuda.grid(1)]


first, second = cuda.stream(), cuda.stream()
staged = cuda.to_device(np.zeros(32))
doubled = cuda.device_array(32)
fill[1, 32, first](staged, 1.0)
double[1, 32, second](staged, doubled)
cuda.synchronize()

landing = cuda.pinned_array(32)
cuda.to_device(np.ones(32)).copy_to_host(landing, stream=first)
# stream-race: landing | first.synchronize()
print(landing[0])
cuda.synchronize()


@cuda.jit(device=True)
def right_of(line, i):
    # out-of-bounds: line[16] is read | off by one
    return line[i + 1]


@cuda.jit
def differences(signal, out):
    i = cuda.grid(1)
    out[i] = right_of(signal, i) - signal[i]


differences[1, 16](np.ones(16), np.zeros(16))


@cuda.jit
def smooth_in_place(field):
    i = cuda.grid(1)
    if 0 < i < field.size - 1:
        # global-race: field[ | second array
        field[i] = (field[i - 1] + field[i + 1]) / 2


smooth_in_place[4, 32](np.arange(128.0) ** 2)


@cuda.jit
def largest(values, best):
    i = cuda.grid(1)
    if values[i] > best[0]:
        # global-race: cuda.atomic.max(best, 0, values[i])
        best[0] = values[i]


largest[2, 32](np.arange(1.0, 65), np.zeros(1))


@cuda.jit
def rows_and_columns_swapped(image):
    x, y = cuda.grid(2)
    if x < image.shape[1] and y < image.shape[0]:
        # out-of-bounds: image[4, 0] | 4 rows
        image[x, y] = 1


rows_and_columns_swapped[1, (8, 4)](np.zeros((4, 8)))


@cuda.jit
def long_loop(out, n):
    digits = cuda.local.array(4, int32)
    for k in range(n):
        # out-of-bounds: digits[4] is written, but digits has only 4 elements
        digits[k] = k
    out[cuda.grid(1)] = digits[cuda.grid(1)]


long_loop[1, 4](np.zeros(4), 9)


@cuda.jit("void(float32[:], int32[:, ::1])")
def with_signature(weights, grid):
    weights[cuda.grid(1)] += grid[0, cuda.grid(1)]


doubles, cells = np.ones(4), np.ones((4, 4), np.int32)
# type-mismatch: doubles is an array of float64 | 1.0, and the kernel sees 0.0 | write float64[:] in
with_signature[1, 4](doubles, cells)
# type-mismatch: grid is laid out another way | int32[:, ::1] | write int32[:, :] in
with_signature[1, 4](np.ones(4, np.float32), cells.T)


@cuda.jit
def from_below(above, below):
    row, column = cuda.grid(2)
    if row < above.shape[0] and column < above.shape[1]:
        # out-of-bounds: below[6, 0] | keep the index below 6
        above[row, column] = below[row + 1, column]


from_below[(1, 1), (8, 8)](np.zeros((6, 5)), np.zeros((6, 5)))


@cuda.jit
def in_a_tuple(nothing, state):
    # out-of-bounds: state.speed[8] | float32[8]
    state.speed[cuda.grid(1)] = len(nothing)


State = collections.namedtuple("State", "place speed")
in_a_tuple[1, 9](((), ()), State(np.zeros(9), np.zeros(8, np.float32)))


@guvectorize(["void(float32[:], float32[:])"], "(n)->()", target="cuda")
def row_sum(row, result):
    for value in row:
        # uninitialized-read: result[0]
        result[0] += value


row_sum(np.ones((4, 3), np.float32))
