"""Mistakes that PyCUDA's users make: of types, by each way to pass an argument, and others."""

import contextlib

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as drv
from pycuda import gpuarray
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel
from pycuda.reduction import ReductionKernel
from pycuda.tools import DeviceMemoryPool

module = SourceModule("""
__global__ void scale(float *a, float factor, int n)
{
    if (threadIdx.x < n)
        a[threadIdx.x] *= factor;
}

__global__ void copy_words(unsigned int *to, const unsigned int *from)
{
    to[threadIdx.x] = from[threadIdx.x];
}

struct Body { char kind; double mass; };
__global__ void weigh(Body *bodies)
{
    bodies[threadIdx.x].mass = 1;
}

__global__ void number(float *out)
{
    out[threadIdx.x] = threadIdx.x + 1;
}

// portability: 1091194009352 | 272316168 | unsigned long long
__global__ void bump(unsigned long *ids)
{
    ids[threadIdx.x]++;
}

__global__ void overrun(int *pooled)
{
    // out-of-bounds: pooled[5] | int[5]
    pooled[threadIdx.x] = 0;
}

__global__ void too_small(double *out)
{
    // out-of-bounds: out has 8 bytes where 8 elements were meant | mem_alloc counts bytes
    out[threadIdx.x] = 0;
}

__global__ void reverse(float *a)
{
    extern __shared__ float stage[];
    // out-of-bounds: shared=count * 4.
    stage[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    a[threadIdx.x] = stage[7 - threadIdx.x];
}

__global__ void add_up(const float *a, float *total)
{
    // uninitialized-read: total[0] | gpuarray.zeros
    atomicAdd(total, a[threadIdx.x]);
}
""")
scale, copy_words, number = map(module.get_function, ["scale", "copy_words", "number"])
BLOCK = (8, 1, 1)
two, eight = np.float32(2), np.int32(8)
doubles, floats = np.arange(1.0, 9), np.arange(1, 9, dtype=np.float32)
identifiers = np.full(8, 1091194009352, np.uint64)

# type-mismatch: doubles is an array of float64 | a[0] was meant to be 1.0, and the kernel sees 0.0
scale(drv.InOut(doubles), two, eight, block=BLOCK)

words = np.zeros(8, np.uint32)
# type-mismatch: 1091194009352 | 272316168 | unsigned long long *from | cannot hold
copy_words(drv.Out(words), drv.In(identifiers), block=BLOCK)

# type-mismatch: doubles is an array of float64 | float *
number(drv.Out(doubles), block=BLOCK)

integers = gpuarray.to_gpu(np.arange(1, 9, dtype=np.int32))
# type-mismatch: integers is an array of int32 | meant to be 1, and the kernel sees 1e-45
scale(integers, two, eight, block=BLOCK)

raw = drv.mem_alloc(64)
drv.memcpy_htod(raw, np.arange(1, 9))
# type-mismatch: raw is an array of int64 | the kernel sees 1e-45 | astype(np.float32)
scale(raw, two, eight, block=BLOCK)

sent = drv.to_device(np.arange(1, 9, dtype=np.uint32))
# type-mismatch: sent is an array of uint32
scale(sent, two, eight, block=BLOCK)

result = drv.mem_alloc(64)
number(result, block=BLOCK)
# type-mismatch: fetched into an array of float64 | meant to be 1.0
drv.memcpy_dtoh(doubles, result)

good = gpuarray.to_gpu(floats)
# type-mismatch: factor was meant to be 2.0, and the kernel sees 0.0 | np.float32(2.0)
scale(good, np.float64(2), eight, block=BLOCK)

# type-mismatch: n was meant to be 8.0, and the kernel sees 1090519040 | np.int32(8
scale(good, two, np.float32(8), block=BLOCK)

# type-mismatch: n is passed as int64 | np.int32(8)
scale(good, two, np.int64(8), block=BLOCK)

# type-mismatch: is given 2 arguments, but has 3 parameters | a, factor, n
scale(good, two, block=BLOCK)

# type-mismatch: a is passed as a NumPy array on the host | gpuarray.to_gpu
scale(floats, two, eight, block=BLOCK)

strided = gpuarray.to_gpu(np.arange(16, dtype=np.float32))[::2]
# type-mismatch: strided is a view | a[1] was meant to be 2.0, and the kernel sees 1.0
scale(strided, two, eight, block=BLOCK)

scale.prepare("Pii")
# type-mismatch: factor was meant to be 2, and the kernel sees 3e-45 | "f" in prepare()
scale.prepared_call((1, 1), BLOCK, good.gpudata, 2, 8)

scale.prepare("Pfi")
wide = gpuarray.to_gpu(np.arange(1, 9, dtype=np.uint64))
# type-mismatch: wide is an array of uint64 | meant to be 1, and the kernel sees 1e-45
scale.prepared_call((1, 1), BLOCK, wide.gpudata, 2, 8)

image = np.ones((4, 4, 3), np.uint8)
# type-mismatch: image is an array of uint8 | the kernel sees 16843009
copy_words(drv.Out(words), drv.In(image), block=BLOCK)

bodies = np.zeros(8, [("kind", "i1"), ("mass", "f8")])
# type-mismatch: records of 9 bytes | 16 bytes for each | align=True
module.get_function("weigh")(drv.InOut(bodies), block=BLOCK)

module.get_function("bump")(drv.InOut(identifiers), block=BLOCK)

pool = DeviceMemoryPool()
module.get_function("overrun")(gpuarray.empty(5, np.int32, pool.allocate), block=BLOCK)
module.get_function("too_small")(drv.mem_alloc(8), block=BLOCK)
module.get_function("reverse")(gpuarray.to_gpu(floats), block=BLOCK)

total = gpuarray.empty(1, np.float32)
module.get_function("add_up")(drv.In(floats), total, block=BLOCK)
total.get()

forgotten = drv.mem_alloc(floats.nbytes)
# uninitialized-copy: forgotten
drv.memcpy_dtoh(floats, forgotten)

with contextlib.suppress(drv.Error):
    # api-error: 4096 threads | block=
    number(gpuarray.to_gpu(floats), block=(64, 64, 1))

with contextlib.suppress(drv.Error):
    # out-of-bounds: covers 64 bytes
    drv.memcpy_htod(drv.mem_alloc(32), np.ones(8))

shift = ElementwiseKernel(
    "float *to, float *from",
    # out-of-bounds: from[8]
    "to[i] = from[i + 1]",
)
shift(gpuarray.zeros(8, np.float32), gpuarray.zeros(8, np.float32))

unconverted = gpuarray.to_gpu(np.ones(8))
# type-mismatch: unconverted is an array of float64 | 1.0, and the kernel sees 0.0 | double *x
ElementwiseKernel("float by, float *x", "x[i] *= by")(2, unconverted)

add_up = ReductionKernel(np.int32, "0", "a + b", "x[i]", "const int *x")
# type-mismatch: x is an array of int64 | int *
add_up(gpuarray.to_gpu(np.arange(8)))

paint = SourceModule("__global__ void paint(float4 *pixel, float4 colour) { *pixel = colour; }")
pixel, red = gpuarray.zeros(4, np.float32), gpuarray.vec.make_float4(1, 0, 0, 1)
# type-mismatch: colour is packed at byte 8 | at byte 16 | numpy.zeros(8, numpy.uint8)
paint.get_function("paint")(pixel, red, block=(1, 1, 1))
paint.get_function("paint")(pixel, np.zeros(8, np.uint8), red, block=(1, 1, 1))
assert list(pixel.get()) == [1, 0, 0, 1]
