"""Correct uses of Numba that tempt a false alarm."""

import math

import numpy as np
from numba import cuda, float32, vectorize
from numba.cuda import config
from numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float32

TILE = 8


@cuda.jit(cache=True)
def multiply(a, b, c):
    left, right = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        left[ty, tx] = a[y, start + tx] if y < a.shape[0] and start + tx < a.shape[1] else 0
        right[ty, tx] = b[start + ty, x] if x < b.shape[1] and start + ty < b.shape[0] else 0
        cuda.syncthreads()
        for k in range(TILE):
            total += left[ty, k] * right[k, tx]
        cuda.syncthreads()
    if y < c.shape[0] and x < c.shape[1]:
        c[y, x] = total


square = np.arange(169, dtype=np.float32).reshape(13, 13)
product = cuda.device_array_like(square)
multiply[(2, 2), (TILE, TILE)](square, square, product)
assert np.allclose(product.copy_to_host(), square @ square)


@cuda.jit("void(float64[:], float64[::1])")
def previous(source, target):
    for i in range(cuda.grid(1), source.size, cuda.gridsize(1)):
        target[i] = math.sqrt(source[i - 1] if i else source[-1])


# Index -1 is the last element, and views have strides.
squares = cuda.to_device(np.arange(20.0) ** 2)
roots = cuda.device_array(10)
previous[1, 4](squares[::2], roots)
assert np.array_equal(roots.copy_to_host(), np.roll(np.arange(0, 20, 2), 1))

# Each stream has a half of its own.
whole, pinned = cuda.device_array(20), cuda.pinned_array(20)
for half, stream in zip((slice(0, 10), slice(10, 20)), (cuda.stream(), cuda.stream()), strict=True):
    previous[1, 32, stream](squares[half], whole[half])
    whole[half].copy_to_host(pinned[half], stream=stream)
cuda.synchronize()
assert pinned.sum() == 190


@cuda.jit
def count_hits(states, hits):
    hit = xoroshiro128p_uniform_float32(states, cuda.grid(1)) < 2
    count = int(hit)
    for distance in (16, 8, 4, 2, 1):
        count += cuda.shfl_down_sync(0xFFFFFFFF, count, distance)
    if cuda.laneid == 0:
        cuda.atomic.add(hits, 0, count)


hits = cuda.managed_array(1, np.int64)
hits[0] = 0
count_hits[2, 64](create_xoroshiro128p_states(128, seed=1), hits)
cuda.synchronize()
assert hits[0] == 128

assert cuda.reduce(lambda a, b: a + b)(np.arange(1000.0)) == 499500
assert np.array_equal(cuda.to_device(square).T.copy_to_host(), square.T)


@cuda.jit
def weigh(particles):
    particles[cuda.grid(1)].mass = 2
    particles[cuda.grid(1)].kind = 1


particles = cuda.device_array(8, np.dtype([("kind", "i1"), ("mass", "f8")], align=True))
weigh[1, 8](particles)
assert particles.copy_to_host()["mass"].sum() == 16


@vectorize(["float64(float64, float64)"], target="cuda")
def plus(a, b):
    return a + b


# Numba looks at a broadcast scalar on the device before it has copied it there.
assert plus(np.ones(3), 2.0).tolist() == [3, 3, 3]

# Numba's own runtime, which it would link with link-time optimisation.
config.CUDA_ENABLE_NRT = config.CUDA_NRT_STATS = True


@cuda.jit
def spread(values, result):
    result[0] = values.max() - values.min()


result = np.zeros(1)
spread[1, 1](np.arange(5.0), result)
assert result[0] == 4
print("ok")
