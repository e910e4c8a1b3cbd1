"""Mistakes that CuPy's users make: of types, and others."""

import cupy as cp
import numpy as np
from cupyx import jit

SOURCE = """
extern "C" __global__ void scale(float *a, float factor, int n)
{
    if (threadIdx.x < n)
        a[threadIdx.x] *= factor;
}

// portability: ids takes int64 data as long | 272316168 | use long long
extern "C" __global__ void bump(long *ids)
{
    ids[threadIdx.x]++;
}

extern "C" __global__ void overrun(int *pooled)
{
    // out-of-bounds: pooled[5] | int[5] | from five at
    pooled[threadIdx.x] = 0;
}

extern "C" __global__ void add_up(const float *a, float *total)
{
    // uninitialized-read: total[0] | cp.empty does | cp.zeros
    atomicAdd(total, a[threadIdx.x]);
}

template <typename T> __global__ void negate(T *a)
{
    a[threadIdx.x] = -a[threadIdx.x];
}
"""
scale = cp.RawKernel(SOURCE, "scale")
module = cp.RawModule(code=SOURCE, name_expressions=["negate<float>"])
GRID, BLOCK = (1,), (8,)
two = np.float32(2)


def ramp(dtype=np.float32, n=8):
    return cp.asarray(np.arange(1, n + 1, dtype=dtype))


doubles = ramp(np.float64)
# type-mismatch: doubles is an array of float64 | a[0] was meant to be 1.0, and the kernel sees 0.0
scale(GRID, BLOCK, (doubles, two, 8))

# type-mismatch: Python float | meant to be 0.5, and the kernel sees 0.0 | np.float32(0.5)
scale(GRID, BLOCK, (ramp(), 0.5, 8))

# type-mismatch: factor is passed as Python int | meant to be 2, and the kernel sees 3e-45
scale(GRID, BLOCK, (ramp(), 2, 8))

# type-mismatch: n was meant to be 4294967304, and the kernel sees 8 | long long n | cannot hold
scale(GRID, BLOCK, (ramp(), two, 2**32 + 8))

# type-mismatch: is given 2 arguments, but has 3 parameters
scale(GRID, BLOCK, (ramp(), two))

# type-mismatch: factor is passed as an array on the device
scale(GRID, BLOCK, (ramp(), cp.asarray(two), 8))

turned = ramp().reshape(2, 4).T
# type-mismatch: turned is a view | a[0, 1] was meant to be 5.0, and the kernel sees 2.0
scale(GRID, BLOCK, (turned, two, 8))

integers = ramp(np.int64)
# type-mismatch: integers is an array of int64 | meant to be 1, and the kernel sees 1e-45
module.get_function("scale")(GRID, BLOCK, (integers, two, 8))

# type-mismatch: is an array of float64
module.get_function("negate<float>")(GRID, BLOCK, (ramp(np.float64),))

module.get_function("bump")(GRID, BLOCK, (cp.asarray(np.full(8, 1091194009352)),))

five = cp.empty(5, np.int32)
module.get_function("overrun")(GRID, BLOCK, (five,))

total = cp.empty(1, np.float32)
module.get_function("add_up")(GRID, BLOCK, (ramp(), total))
total.get()

blank = cp.empty(8)
# uninitialized-read: cp.empty does
(blank + 1).get()

forgotten = cp.empty((2, 4))
# uninitialized-copy: forgotten
forgotten.get()

following = cp.ElementwiseKernel(
    "raw float32 x",
    "float32 y",
    # out-of-bounds: x[8] | float32[8]
    "y = x[i + 1]",
)
following(ramp(), cp.empty(8, np.float32))

tally = cp.ElementwiseKernel(
    "int32 key",
    "raw int32 counts",
    """
    int bin = key % 2;
    // global-race: atomicAdd(&counts[bin], 1)
    counts[bin] += 1;
    """,
)
tally(ramp(np.int32), cp.zeros(2, np.int32))

shared = ramp()
with cp.cuda.Stream(non_blocking=True):
    scale(GRID, BLOCK, (shared, two, 8))
# stream-race: shared | stream.wait_event(event)
shared.get()


@jit.rawkernel()
def translated(rows, total):
    tile = jit.shared_memory(np.float32, 4)
    x, y = jit.grid(2)
    # out-of-bounds: rows[3, 0] | float32[3, 4] | y < rows.shape[0]
    rows[y, x] = 1
    if y == 0:
        # shared-race: tile[3] | jit.sync
        tile[x] = 1
    if x == 0 and y > 0:
        # global-race: jit.atomic_add(total, 0, 1)
        total[0] += 1
    if x == 0 and y == 1:
        total[1] = tile[3]


translated[(1, 1), (4, 4)](cp.zeros((3, 4), np.float32), cp.zeros(2, np.float32))

first_of_row = cp.RawKernel(
    r"""
extern "C" __global__ void first_of_row(const float *m, float *out, int width) {
    out[threadIdx.x] = m[threadIdx.x * width];
}""",
    "first_of_row",
)
transposed = cp.asarray(np.arange(12).reshape(3, 4).T.astype(np.float32))
# type-mismatch: transposed is in Fortran's order | m[0, 1] was meant to be 4.0 | ascontiguousarray
first_of_row((1,), (4,), (transposed, cp.zeros(4, cp.float32), np.int32(3)))

owner, reader = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream(non_blocking=True)
with owner:
    sevens = cp.full(64, 7, cp.int32)
owner.synchronize()
with reader:
    # use-after-free: CuPy's pool waits for nothing | is synchronized
    doubled = sevens * 2
del sevens
with owner:
    ones = cp.full(64, 1, cp.int32)
