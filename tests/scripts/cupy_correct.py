"""CuPy's own kernels against NumPy, and raw kernels that tempt a false alarm."""

import cupy as cp
import numpy as np
import pytest

host = np.random.default_rng(1).uniform(1, 2, (37, 53)).astype(np.float32)
device = cp.asarray(host)

for compute in (
    lambda xp, a: xp.sqrt(a) * 2 + xp.sin(a[0]),
    lambda xp, a: xp.where(a > 1.5, a, 0).astype(np.int32).T,
    lambda xp, a: a.sum(),
    lambda xp, a: a.mean(axis=0),
    lambda xp, a: a.argmax(axis=1),
    lambda xp, a: xp.cumsum(a[3]),
    lambda xp, a: a[a > 1.9],
):
    assert np.allclose(compute(cp, device).get(), compute(np, host), rtol=1e-4)

squared_difference = cp.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)")
assert np.allclose(squared_difference(device, device[0]).get(), (host - host[0]) ** 2)

norm = cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0")
assert np.allclose(norm(device, axis=1).get(), np.linalg.norm(host, axis=1))

SOURCE = """
extern "C" __global__ void gather(const float *a, int stride, float *out, unsigned n)
{
    if (threadIdx.x < n)
        out[threadIdx.x] = a[threadIdx.x * stride];
}

extern "C" __global__ void as_vectors(float4 *a, size_t n, double by)
{
    if (threadIdx.x < n)
        a[threadIdx.x].x += by;
}
"""
# A view whose stride the kernel is given, and Python ints that fit.
column = cp.empty(37, np.float32)
cp.RawKernel(SOURCE, "gather")((1,), (64,), (device[:, 2], 53, column, 37))
assert np.array_equal(column.get(), host[:, 2])

quads = cp.zeros(8, np.float32)
cp.RawModule(code=SOURCE).get_function("as_vectors")((1,), (4,), (quads, 2, 0.5))
assert quads.get().tolist() == [0.5, 0, 0, 0] * 2
# CuPy launches a raw kernel of its own for this, on a transposed view.
square = np.arange(16).reshape(4, 4)
assert np.array_equal((cp.asarray(square) @ cp.asarray(square)).get(), square @ square)

# A pool keeps its documented accounts, and its limit.
pool = cp.cuda.MemoryPool()
with cp.cuda.using_allocator(pool.malloc):
    pool.set_limit(size=4096)
    pooled = cp.zeros(100, cp.float32)
    assert (pool.used_bytes(), pool.total_bytes()) == (512, 512)
    del pooled
    assert (pool.used_bytes(), pool.total_bytes(), pool.n_free_blocks()) == (0, 512, 1)
    with pytest.raises(cp.cuda.memory.OutOfMemoryError):
        cp.zeros(2000, cp.float32)
    pool.free_all_blocks()
    assert pool.total_bytes() == 0

# Its sort is compiled in advance, with PTX only for a newer device than the default.
assert cp.sort(cp.asarray([3, 1, 2])).tolist() == [1, 2, 3]

print("ok")
