"""The model of device: --arch, the default, and its agreement with the PTX that runs."""

import pytest
from conftest import DEVICE, NOT_CHECKED, assert_refused, module

pytestmark = [
    pytest.mark.usefixtures("own_python"),
    pytest.mark.skipif(DEVICE != "cpu", reason="a GPU is of one model"),
]

PROGRAM = r"""
#include <cuda_occupancy.h>
#include <cstdio>

__global__ void say() {
#ifdef __CUDA_ARCH_SPECIFIC__
    printf("%da", __CUDA_ARCH__);
#elif defined __CUDA_ARCH__
    printf("%d", __CUDA_ARCH__);
#endif
}

int main() {
    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    int most = device.sharedMemPerBlockOptin;
    printf("%d%d %d %d ", device.major, device.minor, most >> 10, device.clusterLaunch);
    cudaFuncSetAttribute(say, cudaFuncAttributeMaxDynamicSharedMemorySize, most);
    say<<<1, 1, most>>>();
    cudaDeviceSynchronize();

    // The toolkit's own calculator knows the limits of each compute capability.
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, say);
    cudaOccDeviceProp model(device);
    cudaOccFuncAttributes kernel(attributes);
    cudaOccDeviceState state;
    for (int threads : {32, 96, 256, 1024})
        for (int shared : {0, 5000, 30000, most}) {
            int ours = 0;
            cudaOccResult theirs;
            cudaOccupancyMaxActiveBlocksPerMultiprocessor(&ours, say, threads, shared);
            if (cudaOccMaxActiveBlocksPerMultiprocessor(&theirs, &model, &kernel, &state, threads,
                                                        shared) ||
                ours != theirs.activeBlocksPerMultiprocessor)
                return 1;
        }
}
"""
SHARED_KIB = {75: 64, 80: 163, 86: 99, 87: 163, 88: 99, 89: 99}
SHARED_KIB |= {90: 227, 100: 227, 103: 227, 110: 227, 120: 99, 121: 99}


def ptx(*targets):
    return [f"-gencode=arch=compute_{target},code=compute_{target}" for target in targets]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "say.cu").write_text(PROGRAM)
    return tmp_path / "say.cu"


def test_each_model_has_its_limits_and_the_newest_ptx_that_it_can_run(warpcheck, nvcc, source):
    program = nvcc(source, *ptx(75, 86, 90, "90a", "120f"))
    code = ["750", "750", *["860"] * 4, "900a", "900", "900", "900", "1200", "1200"]
    for (model, shared), runs in zip(SHARED_KIB.items(), code, strict=True):
        run = warpcheck(f"--arch=sm_{model}", program)
        assert (run.status, run.stdout) == (0, f"{model} {shared} {model >= 90:d} {runs}")
    assert warpcheck(program).stdout == "120 99 1 1200"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (ptx(75), "80 163 0 750"),
        (ptx("90a", "100a"), "90 227 1 900a"),
        (["-gencode=arch=compute_80,code=sm_80", *ptx(90)], "90 227 1 900"),
        (["-gencode=arch=compute_89,code=sm_89", "-lineinfo"], "89 99 0 890"),
    ],
)
def test_the_default_is_what_the_program_was_built_for(warpcheck, nvcc, source, flags, said):
    program = nvcc(source, *flags)
    assert warpcheck(program).stdout == said
    if not said.startswith("80"):
        needed = f"use --arch=sm_{said[:2]}"
        assert_refused(warpcheck("--arch=sm_80", program), "the device is sm_80", needed)


def test_code_that_is_loaded_before_any_question_decides(launch):
    image = module("st.global.b32 [%out], 0;").replace(b"sm_80", b"sm_90a")
    assert launch(image).status == 0
    assert_refused(launch(image, options=["--arch=sm_120"]), "only for sm_90a", "--arch=sm_90")


def test_a_script_compiles_for_the_model(warpcheck, tmp_path):
    (tmp_path / "both.py").write_text("""\
import cupy, numpy
from numba import cuda
out = cupy.zeros(1, numpy.int32)
code = 'extern "C" __global__ void k(int *p) { *p = __CUDA_ARCH__; }'
cupy.RawKernel(code, "k")((1,), (1,), (out,))
@cuda.jit
def add(values):
    values[0] += 1
values = cuda.to_device(out.get())
add[1, 1](values)
print(values.copy_to_host()[0], *cuda.get_current_device().compute_capability)
""")
    run = warpcheck("--arch=sm_90", "both.py")
    assert (run.status, run.stdout) == (0, "901 9 0\n"), run.stderr


@pytest.mark.parametrize("value", ["sm_70", "90", "sm_90x", ""])
def test_an_unknown_model_is_refused(warpcheck, value):
    assert_refused(warpcheck(f"--arch={value}", "true"), "sm_75, sm_80", "sm_121")


def test_a_source_file_with_unguarded_wgmma_builds_for_the_target_that_it_is_told(
    warpcheck, tmp_path
):
    (tmp_path / "k.cu").write_text(
        '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }\n'
        "int main() { k<<<1, 128>>>(); }\n"
    )
    assert_refused(warpcheck("k.cu"), "sm_90a")
    assert warpcheck("--arch=sm_90", "k.cu").status == 0


def test_a_source_file_that_does_not_build_is_told_the_target_that_it_needs(warpcheck, tmp_path):
    text = "__global__ void k(int *out) { *out = __clusterSizeInBlocks(); }\n"
    (tmp_path / "k.cu").write_text(text + "int main() {}\n")
    assert_refused(warpcheck("k.cu"), "builds for sm_90,", "--arch=sm_90.")
    (tmp_path / "k.cu").write_text(text + "int main() { mistake }\n")
    run = warpcheck("k.cu")
    assert (run.status, "--arch" in run.stderr) == (NOT_CHECKED, False)


@pytest.mark.parametrize(
    ("code", "own", "needed"),
    [
        ("wgmma.fence.sync.aligned; elect.sync %r|_, -1;", "sm_80", "sm_90a"),
        ("wgmma.fence.sync.aligned;", "sm_120a", "sm_90a"),
        ("setmaxnreg.dec.sync.aligned.u32 40;", "sm_90", "sm_90a"),
        ("min.s16x2 %r, %r, %r;", "sm_89", "sm_90"),
        ("add.f32x2 %out, %out, %out;", "sm_90a", "sm_120"),
        ("call __cuda_ptx_fence_is_not_supported_before_SM_90__;", "sm_80", "sm_90"),
    ],
)
def test_ptx_that_its_own_target_lacks_is_told_which_has_it(launch, code, own, needed):
    before = ".extern .func __cuda_ptx_fence_is_not_supported_before_SM_90__();" * ("call" in code)
    run = launch(module(code, before).replace(b"sm_80", own.encode()))
    assert_refused(run, f"build it for {needed}, as --arch={needed.removesuffix('a')} does")


# Each header's text, and the target that is named after a run for sm_80.
CONDITIONS = [
    ("#if __CUDA_ARCH__ >= 900\nint a;\n#endif", "sm_90"),
    ("#if __CUDA_ARCH__ < 800\nint a;\n#elif __CUDA_ARCH__ / 100 == 12\nint b;\n#endif", "sm_120"),
    ("#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ >= 800)\n#else\nint a;\n#endif", "sm_75"),
    ("#define NEW (__CUDA_ARCH__ > 860)\n#if NEW && \\\n  WANTED\n#define A 1\n#endif", "sm_87"),
    ("#ifdef __CUDA_ARCH_FEAT_SM90_ALL\nint a;\n#endif", "sm_90a"),
    ("NV_IF_TARGET(NV_PROVIDES_SM_90, (a();))", "sm_90"),
    ("#ifndef __CUDA_ARCH__\nint a;\n#else\nint b;\n#endif", None),
    ("#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600\n#else\nint a;\n#endif", None),
    ("#if __CUDA_ARCH__ < 800\n#error too old\n#endif", None),
    ("#if __CUDA_ARCH__ >= 900 || FORCED\nint a;\n#endif", None),
    ("#if 0\n#if __CUDA_ARCH__ >= 900\nint a;\n#endif\n#endif", None),
]


@pytest.mark.parametrize(("header", "target"), CONDITIONS)
def test_the_last_line_tells_of_code_for_another_target(launch, tmp_path, header, target):
    (tmp_path / "k.cu").write_text('#include "config.h"\n')
    (tmp_path / "config.h").write_text(header + "\n")
    run = launch(module(".loc 1 1 1\nst.global.b32 [%out], 0;", f'.file 1 "{tmp_path}/k.cu"'))
    last = run.stderr.splitlines()[-1]
    assert (run.status, "__CUDA_ARCH__" in last) == (0, bool(target))
    assert not target or ("config.h:" in last and last.endswith(f"a build for {target}"))


def test_thrust_takes_hoppers_paths_with_no_finding(warpcheck, nvcc, tmp_path):
    """Its transform has bulk copies there, and its merge sort dependent launches."""
    (tmp_path / "sort.cu").write_text("""\
#include <thrust/sort.h>
#include <thrust/transform.h>
struct Less { __device__ bool operator()(int a, int b) const { return a < b; } };
int main() {
    int *values, n = 20000;
    cudaMallocManaged(&values, n * sizeof(int));
    for (int i = 0; i < n; i++) values[i] = i;
    thrust::transform(thrust::device, values, values + n, values, cuda::std::negate<int>());
    thrust::sort(thrust::device, values, values + n, Less());
    for (int i = 0; i < n; i++) if (values[i] != i + 1 - n) return 1;
}
""")
    run = warpcheck(nvcc(tmp_path / "sort.cu", "-g", "-lineinfo", *ptx(90)))
    assert (run.status, run.kinds) == (0, []), run.stderr
