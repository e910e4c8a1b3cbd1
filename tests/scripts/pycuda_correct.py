"""Correct uses of PyCUDA that tempt a false alarm, above all deliberate views of an array."""

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as drv
from pycuda import gpuarray
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel
from pycuda.reduction import ReductionKernel

module = SourceModule("""
#include <stdint.h>
struct Pair { float x, y; };
__constant__ float weight;
__global__ void as_vectors(float4 *a) { a[threadIdx.x].w += 1; }
__global__ void as_bytes(unsigned char *a) { a[threadIdx.x] += 0; }
__global__ void as_void(void *a) { ((float *)a)[threadIdx.x] += 1; }
__global__ void as_structs(Pair *a, Pair by) { a[threadIdx.x].y += by.y; }
__global__ void as_unsigned(unsigned *a, unsigned by) { a[threadIdx.x] += by; }
__global__ void as_typedefs(int64_t *a, size_t n) { a[threadIdx.x] += n; }
__global__ void as_pixels(uchar4 *a) { a[threadIdx.x].x = 1; }
__global__ void as_complex(float2 *a) { a[threadIdx.x].y = 1; }
__global__ void weigh(float *a, const float *optional, bool on)
{
    a[threadIdx.x] = on && !optional ? weight : 0;
}
""")


def launch(name, *arguments):
    module.get_function(name)(*arguments, block=(2, 1, 1))


floats = gpuarray.to_gpu(np.ones(8, np.float32))
launch("as_vectors", floats)
launch("as_bytes", floats)
launch("as_void", floats)
launch("as_structs", floats, gpuarray.vec.make_float2(1, 2))
assert floats.get().tolist() == [2, 4, 1, 4, 1, 1, 1, 2]

pairs = drv.InOut(np.ones(2, [("x", "f4"), ("y", "f4")]))
launch("as_structs", pairs, gpuarray.vec.make_float2(1, 2))
launch("as_unsigned", drv.InOut(np.ones((2, 4), np.uint8)), np.int32(1))
launch("as_unsigned", drv.InOut(np.ones(2, np.int32)), np.int32(1))
launch("as_typedefs", drv.InOut(np.ones(2, np.int64)), np.uint64(2))
launch("as_pixels", drv.InOut(np.ones((2, 4), np.uint8)))
launch("as_complex", drv.InOut(np.ones(2, np.complex64)))

drv.memcpy_htod(module.get_global("weight")[0], np.float32(3))
launch("weigh", floats[2:], np.intp(0), np.int8(1))
assert floats.get()[2] == 3

assert floats.view(np.int32).get()[2] == np.float32(3).view(np.int32)

# Memory that serves one type and then another.
scratch, fetched = drv.mem_alloc(16), np.empty(2, np.float32)
drv.memcpy_htod(scratch, np.ones(2, np.int64))
launch("as_typedefs", scratch, np.uint64(2))
launch("weigh", scratch, np.intp(0), np.int8(1))
drv.memcpy_dtoh(fetched, scratch)
drv.memset_d32(scratch, 7, 4)
assert drv.from_device(scratch, 4, np.int32).sum() == 28

ramp = gpuarray.arange(1000, dtype=np.float32)
assert gpuarray.sum(2 * ramp).get() == 999000

ElementwiseKernel("float by, float *x", "x[i] *= by")(2, ramp)
count = ReductionKernel(np.int32, "0", "a + b", "x[i] > 0", "const unsigned int *x")
assert count(gpuarray.arange(5, dtype=np.int32)).get() == 4
print("ok")
