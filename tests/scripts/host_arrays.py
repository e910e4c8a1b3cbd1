"""NumPy's own memory and managed memory, as inputs and results."""

import numpy as np
import pycuda.autoinit
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

module = SourceModule("""
__global__ void add_one(float *sums) {
    // uninitialized-read: np.empty does not clear memory | use np.zeros
    sums[threadIdx.x] += 1;
}

__global__ void twice(float *to, const float *from) {
    to[threadIdx.x] = 2 * from[threadIdx.x];
}

__global__ void halve(float *to, const float *from) {
    // uninitialized-read: fill all of it before the launch
    to[threadIdx.x] = from[threadIdx.x] / 2;
}
""")
N = 1000
BLOCK = (N, 1, 1)


def managed():
    return cuda.managed_empty(N, np.float32, mem_flags=cuda.mem_attach_flags.GLOBAL)


overwritten = np.empty(N, np.float32)
overwritten[:] = 0
result = np.empty(N, np.float32)
for given in (np.zeros(N, np.float32), overwritten, np.ones(2 * N, np.float32)[N:].copy()):
    module.get_function("twice")(cuda.InOut(result), cuda.In(given), block=BLOCK)
    assert (result == 2 * given).all()

module.get_function("add_one")(cuda.InOut(np.empty(N, np.float32)), block=BLOCK)

part, halves = managed(), managed()
part[:600] = 1
module.get_function("halve")(halves, part, block=BLOCK)
pycuda.autoinit.context.synchronize()

short = managed()
module.get_function("twice")(short, cuda.In(overwritten), block=(600, 1, 1))
pycuda.autoinit.context.synchronize()
assert not short[:600].any()
# uninitialized-copy: the host reads
print(short[700] * 0)
