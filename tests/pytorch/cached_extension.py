"""An extension with an overrun. It prints a line if the extension has to be compiled."""

import ctypes
from pathlib import Path

import torch
from torch.utils.cpp_extension import load_inline

# Without PyTorch's headers, which take a minute to compile.
KERNEL = """
__global__ void fill(float *out) { out[threadIdx.x] = 1; }
extern "C" void launch(float *out) { fill<<<1, 101>>>(out); }
"""
path = load_inline("filler", "", KERNEL, no_implicit_headers=True, is_python_module=False)
if any(Path(path).parent.glob("*.o")):
    print("compiled")
out = torch.empty(100, device="cuda")
ctypes.CDLL(path).launch(ctypes.c_void_p(out.data_ptr()))
