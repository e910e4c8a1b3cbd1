"""An extension, called through pybind11 and as a custom operator."""

import pytest
import torch
from torch.utils.cpp_extension import load_inline

finds = pytest.mark.finds

KERNEL = """
__global__ void twice(float *values, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        values[i] *= 2;
}

void launch(float *values, int n, cudaStream_t stream)
{
    twice<<<(n + 63) / 64, 64, 0, stream>>>(values, n);
}
"""
HOST = """
#include <ATen/ops/ones_like.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/library.h>

void launch(float *values, int n, cudaStream_t stream);

at::Tensor run(at::Tensor x, int64_t n, bool in_current)
{
    at::Tensor ones = at::ones_like(x);
    launch(x.data_ptr<float>(), n, in_current ? c10::cuda::getCurrentCUDAStream().stream() : 0);
    return ones;
}

TORCH_LIBRARY(doubling, m) { m.def("run(Tensor(a!) x, int n, bool in_current) -> Tensor"); }
TORCH_LIBRARY_IMPL(doubling, CUDA, m) { m.impl("run", run); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", run); }
"""


@pytest.fixture(scope="module")
def extension():
    return load_inline("doubling", HOST, KERNEL, no_implicit_headers=True)


@finds(r"error\[stream-race\]: twice .* x while aten\.fill_", r"getCurrentCUDAStream\(\)")
def test_a_launch_in_the_default_stream(extension, fixed):
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.ones(100, device="cuda")
        assert extension.run(x, 100, fixed).sum().item() == 100
    torch.cuda.synchronize()


@finds(r"error\[type-mismatch\]: column is not contiguous", r"values\[i\] \*= 2")
def test_a_column_is_taken_for_contiguous(extension, fixed):
    matrix = torch.ones(8, 8, device="cuda")
    column = matrix[:, 0].contiguous() if fixed else matrix[:, 0]
    extension.run(column, 8, True)
    assert (column.sum().item() == 16) == fixed


@finds(r"error\[out-of-bounds\]: twice writes values\[8\], which is outside the view")
def test_a_custom_operator_leaves_its_row(extension, fixed):
    matrix = torch.ones(8, 8, device="cuda")
    torch.ops.doubling.run(matrix[2], 8 if fixed else 9, True)
    assert matrix[2].sum().item() == 16


@finds(r"error\[uninitialized-read\]: values\[0\] is updated", r"torch\.empty")
def test_a_kernel_reads_empty(extension, fixed):
    x = (torch.zeros if fixed else torch.empty)(4, device="cuda")
    extension.run(x, 4, True)
    x.tolist()
