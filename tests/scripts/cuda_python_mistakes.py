"""Mistakes in scripts that use cuda.core and cuda.bindings, whose compilers give cubins."""

import ctypes

import numpy as np
from cuda.bindings import driver, nvrtc, runtime
from cuda.core import Device, LaunchConfig, Linker, LinkerOptions, Program, ProgramOptions, launch

device = Device()
device.set_current()
ARCH = f"sm_{device.arch}"


def checked(result):
    status, *values = result
    assert int(status) == 0, status
    return values[0] if values else None


def zeros(count):
    address = checked(runtime.cudaMalloc(4 * count))
    checked(runtime.cudaMemset(address, 0, 4 * count))
    return address


def run(code, name, *arguments):
    launch(device.default_stream, LaunchConfig(grid=2, block=32), code.get_kernel(name), *arguments)


COUNT = """
extern "C" __global__ void count(int *total) {
    // global-race: total[0] | atomicAdd
    if (threadIdx.x == 0) *total += 1;
}"""
run(Program(COUNT, "c++", ProgramOptions(arch=ARCH)).compile("cubin"), "count", zeros(1))

SHIFT = """
extern "C" __global__ void shift(int *moved) {
    // out-of-bounds: moved[64]
    moved[blockIdx.x * 32 + threadIdx.x + 1] = 1;
}"""
unit = Program(SHIFT, "c++", ProgramOptions(arch=ARCH, relocatable_device_code=True)).compile("ptx")
run(Linker(unit, options=LinkerOptions(arch=ARCH)).link("cubin"), "shift", zeros(64))

BACK = """
extern "C" __global__ void back(int *early) {
    // out-of-bounds: early[-1]
    early[(int)(blockIdx.x * 32 + threadIdx.x) - 1] = 1;
}"""
unit = Program(BACK, "c++", ProgramOptions(arch=ARCH, link_time_optimization=True)).compile("ltoir")
linker = Linker(unit, options=LinkerOptions(arch=ARCH, link_time_optimization=True))
run(linker.link("cubin"), "back", zeros(64))

FILL = """
extern "C" __global__ void fill(int *a) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 100) a[i] = 1;
}"""
program = checked(nvrtc.nvrtcCreateProgram(FILL.encode(), b"fill.cu", 0, [], []))
checked(nvrtc.nvrtcCompileProgram(program, 1, [f"-arch={ARCH}".encode()]))
cubin = b" " * checked(nvrtc.nvrtcGetCUBINSize(program))
checked(nvrtc.nvrtcGetCUBIN(program, cubin))
fill = checked(driver.cuModuleGetFunction(checked(driver.cuModuleLoadData(cubin)), b"fill"))
filled, host = zeros(100), np.zeros(100, np.int32)
# short-grid: 96 threads where fill needs 100
checked(driver.cuLaunchKernel(fill, 3, 1, 1, 32, 1, 1, 0, 0, ((filled,), (ctypes.c_void_p,)), 0))
to_host = runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost
checked(runtime.cudaMemcpy(host.ctypes.data, filled, host.nbytes, to_host))
assert host.sum() == 96
