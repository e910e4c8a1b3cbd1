"""A Triton kernel with an overrun. It prints a line if the kernel has to be compiled."""

import torch
import triton
import triton.language as tl
from triton.backends.nvidia.compiler import CUDABackend

make_ptx = CUDABackend.make_ptx
CUDABackend.make_ptx = lambda *args: print("compiled") or make_ptx(*args)


@triton.jit
def fill(out, size: tl.constexpr):
    tl.store(out + tl.arange(0, size), 1.0)


fill[(1,)](torch.empty(100, device="cuda"), 128)
