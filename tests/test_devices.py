"""--devices, beyond scenarios/devices.cu: the driver API, libraries, scripts and the last line."""

import pytest
from conftest import COMMAND

pytestmark = pytest.mark.usefixtures("own_python")

HINT = "--devices=2 runs its code for more"

PROGRAM = r"""
#include <cublas_v2.h>
#include <cuda.h>
#include <cstdio>
#include <string>

__global__ void fill(float *out) { out[threadIdx.x] = 1; }

int main(int, char **argv)
{
    std::string act = argv[1];
    float *values;
    cudaMalloc(&values, 8 * sizeof(float));
    fill<<<1, 8>>>(values);
    cudaDeviceSynchronize();
    if (act == "count") {
        int count;
        cudaGetDeviceCount(&count);
    } else if (act == "second") {
        cudaSetDevice(1);
    } else if (act == "library") {
        cudaSetDevice(1);
        cublasHandle_t handle;
        cublasCreate(&handle);
        float two = 2;
        cublasSscal(handle, 8, &two, values, 1);
    } else if (act == "module") {
        CUmodule module;
        CUfunction kernel;
        cuModuleLoadData(&module, ".version 8.0\n.target sm_80\n.entry k() { ret; }");
        cuModuleGetFunction(&kernel, module, "k");
        cudaSetDevice(1);
        printf("%d\n", cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, nullptr));
    }
}
"""


@pytest.fixture
def program(once, nvcc):
    def build(folder):
        (folder / "program.cu").write_text(PROGRAM)
        # NVIDIA's wheels have no stub of the driver to link with.
        driver = next(COMMAND.parent.parent.glob("lib/warpcheck/x86-64*/libcuda.so.1"))
        built = nvcc(folder / "program.cu", "-g", "-lcublas", f"-Xlinker={driver}")
        built.rename(folder / "program")

    return once("devices", build) / "program"


@pytest.mark.parametrize(
    ("words", "has_hint"),
    [("count", True), ("second", True), ("nothing", False), ("--devices=1 count", False)],
)
def test_a_program_that_counts_devices_is_told_of_the_option(warpcheck, program, words, has_hint):
    *options, act = words.split()
    run = warpcheck(*options, program, act)
    assert (run.status, HINT in run.stderr.splitlines()[-1]) == (0, has_hint), run.stderr


def test_a_library_call_cannot_reach_another_device(warpcheck, program):
    run = warpcheck("--devices=2", program, "library")
    assert run.kinds == ["invalid-pointer"], run.stderr
    assert "on device 0, which cublasSscal" in run.findings[0]["message"]


def test_a_module_belongs_to_its_device(warpcheck, program):
    run = warpcheck("--devices=2", program, "module")
    assert (run.kinds, run.stdout) == (["api-error"], "400\n"), run.stderr
    assert run.findings[0]["message"] == "k was loaded on device 0, and is launched on device 1"


def test_a_source_links_to_the_driver_with_any_toolkit(warpcheck, program):
    run = warpcheck("--devices=2", "--nvcc=-lcublas -lcuda", program.with_suffix(".cu"), "module")
    assert run.kinds == ["api-error"], run.stderr


NUMBA = """
import numpy as np
from numba import cuda

@cuda.jit
def double(values):
    values[cuda.grid(1)] *= 2

for gpu in cuda.gpus:
    with gpu:
        values = cuda.to_device(np.ones(4))
        double[1, 4](values)
        print(values.copy_to_host().sum())
with cuda.gpus[0]:
    double[1, 4](values)
"""

CUPY = """
import cupy as cp

double = cp.RawKernel('extern "C" __global__ void f(float *v) { v[threadIdx.x] *= 2; }', "f")
for device in range(cp.cuda.runtime.getDeviceCount()):
    with cp.cuda.Device(device):
        values = cp.ones(4, cp.float32)
        double((1,), (4,), (values,))
        print(values.get().sum())
double((1,), (4,), (values.data.ptr,))
"""


@pytest.mark.parametrize(
    ("text", "advice"),
    [(NUMBA, "with cuda.gpus[0]"), (CUPY, "with cp.cuda.Device(0)")],
    ids=["numba", "cupy"],
)
def test_a_script_on_one_device_and_on_two(warpcheck, tmp_path, text, advice):
    script = tmp_path / "both.py"
    script.write_text(text)
    one = warpcheck(script)
    assert (one.kinds, one.stdout, HINT in one.stderr) == ([], "8.0\n", True), one.stderr
    two = warpcheck("--devices=2", script)
    assert (two.kinds, two.stdout) == (["invalid-pointer"], "8.0\n8.0\n"), two.stderr
    assert advice in two.findings[0]["fix"]


@pytest.mark.torch
def test_pytorch_moves_tensors_between_devices(warpcheck, tmp_path):
    script = tmp_path / "halves.py"
    script.write_text(
        "import pytest, torch\n"
        "first = torch.ones(4, device='cuda:0', requires_grad=True)\n"
        "second = (first * 2).to('cuda:1') * 3\n"
        "second.sum().backward()\n"
        "assert second.expand(2, 4).to('cuda:0', torch.int32).sum() == 48\n"
        "with pytest.raises(RuntimeError, match='cuda:1 and cuda:0'):\n"
        "    first + second\n"
        "print(torch.cuda.device_count(), second.device, first.grad.sum().item())\n"
        "model = torch.nn.DataParallel(torch.nn.Linear(4, 1).cuda())\n"
        "model(torch.ones(6, 4, device='cuda')).sum().backward()\n"
        "print(model.module.weight.grad.sum().item())\n"
    )
    run = warpcheck("--devices=2", script)
    assert (run.kinds, run.stdout) == ([], "2 cuda:1 24.0\n24.0\n"), run.stderr
