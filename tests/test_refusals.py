"""A refusal or a last line names the true cause, and a way out that fits the user's tools."""

import sys

import pytest
from conftest import assert_refused, module, shell

MULTIMEM = """
#include <cstdio>
__global__ void k(unsigned *out, bool asks) {
#if __CUDA_ARCH__ >= 900
    if (asks) asm("multimem.st.relaxed.gpu.global.u32 [%0], 1;" :: "l"(out));
#endif
}
int main(int count, char **) {
    unsigned *out;
    cudaMalloc(&out, 4);
    k<<<1, 1>>>(out, false);
    k<<<1, 1>>>(out, true);
    cudaDeviceSynchronize();
    return count - 1;
}
"""
MACHINE_CODE = "-gencode=arch=compute_80,code=sm_80"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "k.cu").write_text(MULTIMEM)
    return tmp_path / "k.cu"


@pytest.mark.parametrize(
    ("code", "cause", "way_out"),
    [
        ("mov.b32 %r, %pm0;", "support the special register `%pm0`;", "--device=gpu"),
        ("alloca.u64 %out, 8;", "arrays of variable size", "--device=gpu"),
        ("cvt.rn.bf16x2.s2f6x2 %r, %r;", "`.s2f6x2` in the PTX instruction", "--device=gpu"),
        ("ld.global.sat.b32 %r, [%out];", "`.sat` in the PTX instruction", "--device=gpu"),
        ("ld.global.b32 %r, [%r];", "a 32-bit address", "--device=gpu"),
        ("shfl.up.b32 %r, %r, 1, 0;", "the lack of `.sync`", "--device=gpu"),
        ("ld.global.b32 %r, [table];", "`table`, which comes without PTX", "as PTX"),
    ],
)
def test_the_feature_or_operand_is_named(launch, code, cause, way_out):
    run = launch(module(code, ".extern .global .b32 table;"))
    assert_refused(run, cause, way_out)
    assert "mov.b32" not in run.stderr
    assert "no errors" not in run.stderr


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("tcgen05.fence::before_thread_sync;", "tensor memory (the PTX instruction `tcgen05"),
        ("cvt.rs.f16x2.f32 %r, %r, %r, %r;", "stochastic rounding"),
    ],
)
def test_what_only_sm_100a_has_is_named(launch, code, cause):
    assert_refused(launch(module(code).replace(b"sm_80", b"sm_100a")), cause)


def test_a_source_file_is_told_of_the_option(warpcheck, source):
    run = warpcheck("--nvcc=-arch=compute_90", source)
    assert_refused(run, "multimem", "take the architecture out of --nvcc")
    assert run.stderr.splitlines()[-1].startswith("warpcheck: the check is incomplete")
    run = warpcheck(source, "fail")
    assert run.status == 1
    assert run.stderr.startswith("warpcheck: no errors in 2 launches")
    assert run.stderr.endswith("; the program itself failed with status 1\n")


def test_each_compiler_is_told_its_own_flags(warpcheck, nvcc, source, tmp_path):
    program = nvcc(source, MACHINE_CODE)
    assert_refused(warpcheck(program), "has no PTX", "-arch=sm_80")

    # clang cannot build with every toolkit, so nvcc's program is given clang's signature.
    (tmp_path / "comment").write_text("clang version 19.1.0\0")
    signed = ["--update-section=.comment=comment", program]
    shell("objcopy", *signed, "as_host_compiler", cwd=tmp_path)
    assert_refused(warpcheck("./as_host_compiler"), "-arch=sm_80", "-gencode")
    shell("objcopy", "--rename-section=__nv_module_id=other", *signed, "clang", cwd=tmp_path)
    assert_refused(warpcheck("./clang"), "--cuda-include-ptx=all")
    shell("strip", "clang", program, cwd=tmp_path)
    assert_refused(warpcheck("./clang"), "`-lcudart` in place of `-lcudart_static`")
    assert_refused(warpcheck(program), "`-cudart shared`")


@pytest.mark.parametrize(
    "script",
    [
        "import cupy\ncupy.RawModule(path='k.cubin').get_function('k')((1,), (1,), ())",
        "import pycuda.autoinit, pycuda.driver as cuda\n"
        "cuda.module_from_file('k.cubin').get_function('k')(block=(1, 1, 1))",
    ],
    ids=["cupy", "pycuda"],
)
def test_a_script_is_told_nothing_of_nvcc(warpcheck, tmp_path, script):
    (tmp_path / "k.ptx").write_bytes(module("ret;"))
    shell("ptxas", "-arch=sm_80", "k.ptx", "-o", "k.cubin", cwd=tmp_path)
    (tmp_path / "script.py").write_text(script)
    run = warpcheck(sys.executable, "script.py")
    assert_refused(run, "has no PTX", "have the script load its source")
    assert not any(word in run.stderr for word in ("nvcc", "-arch", "-gencode"))


def test_a_traceback_is_not_blamed_on_arguments(warpcheck):
    run = warpcheck(sys.executable, "-c", "import no_such_module")
    assert_refused(run, "failed with status 1 before it launched a kernel")
    assert "arguments" not in run.stderr


def test_tests_that_launch_nothing(warpcheck, tmp_path):
    (tmp_path / "test_host.py").write_text("def test_nothing(): pass\n")
    run = warpcheck(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "test_host.py")
    assert_refused(run, "no test launched a kernel")


def test_the_option_that_left_out_every_launch_is_named(launch):
    assert_refused(launch(module(""), options=["--launch-skip=1"]), "has only 1 launch")
    assert_refused(launch(module(""), options=["--kernel-name=other"]), "--kernel-name")
