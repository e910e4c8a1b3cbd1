"""Mistakes that --fix repairs, in a kernel string and around it. The script then prints "ok"."""

import numpy as np
import pycuda.autoinit  # noqa: F401
import pycuda.driver as drv
from pycuda.compiler import SourceModule

module = SourceModule("""
__global__ void fill(int *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = 1;
}

__global__ void count(int *total)
{
    if (threadIdx.x == 5)
        atomicAdd(total, 1);
}
""")
fill, count = map(module.get_function, ["fill", "count"])
N = 100
ones, one = np.zeros(N, np.int32), np.zeros(1, np.int32)

counted = drv.mem_alloc(N)
fill(counted, np.int32(N), block=(32, 1, 1), grid=(4, 1))
short = drv.mem_alloc(ones.nbytes)
fill(short, np.int32(N), block=(32, 1, 1), grid=(int(N / 32), 1))
drv.memcpy_dtoh(ones, short)
total = drv.mem_alloc(one.nbytes)
count(total, block=(32, 1, 1))
drv.memcpy_dtoh(one, total)
print("ok" if ones.all() and one[0] == 1 else "wrong")
