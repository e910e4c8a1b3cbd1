"""Mistakes that --fix repairs, in a kernel string and around it. The script then prints "ok"."""

import cupy as cp

module = cp.RawModule(
    code=r"""
extern "C" __global__ void spare(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = n > 0;
}

extern "C" __global__ void fill(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 1;
}

extern "C" __global__ void count(int *total) {
  if (threadIdx.x == 5) atomicAdd(total, 1);
}
"""
)
spare, fill, count = map(module.get_function, ["spare", "fill", "count"])
N = 100

first = cp.zeros(N, cp.int32)
spare((4,), (32,), (first, cp.int32(N)))
second = cp.empty(N, cp.int32)
fill((N // 32,), (32,), (second, cp.int32(N)))
total = cp.empty(1, cp.int32)
count((1,), (32,), (total,))
results = [array.get() for array in (first, second, total)]
print("ok" if all((result == 1).all() for result in results) else "wrong")
