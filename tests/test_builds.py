"""One program, built as people build theirs. Its race must be found, and its repair must pass."""

import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND

BUILDS = Path(__file__).resolve().parent / "builds"
KERNEL, SUM = BUILDS / "add_up.cuh", BUILDS / "sum.cu"
LINES = ["-g", "-lineinfo"]
PTX_ONLY = "-arch=compute_80"  # the quickest to build

FLAGS = {
    "optimized": ["-O3", "-arch=sm_80"],
    "fast_math": ["-O3", "--use_fast_math", PTX_ONLY],
    "two_files": ["-rdc=true", "-arch=sm_80", "-DSEPARATE", BUILDS / "term.cu"],
    "shared_runtime": ["-cudart", "shared", PTX_ONLY],
    "per_thread_stream": ["--default-stream", "per-thread", PTX_ONLY],
    "cubin_only": ["-gencode", "arch=compute_80,code=sm_80"],
}


def command(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def marked(mark: str) -> tuple[str, int]:
    lines = KERNEL.read_text().splitlines()
    return KERNEL.name, next(n for n, line in enumerate(lines, 1) if line.endswith(mark))


def position(place) -> tuple[str, int]:
    return Path(place["file"]).name, place["line"]


def assert_finds_the_race(run):
    assert (run.kinds, run.status) == (["global-race"], 1), run.stderr
    for access in run.findings[0]["locations"][:2]:
        assert position(access) == marked("<- here"), run.stderr
        assert [position(call) for call in access["callers"]] == [marked("<- caller")], run.stderr


def assert_passes(run):
    assert (run.kinds, run.stdout, run.status) == ([], "ok\n", 0), run.stderr


@pytest.mark.parametrize("name", FLAGS)
def test_flags(warpcheck, nvcc, name):
    assert_finds_the_race(warpcheck(nvcc(SUM, *LINES, *FLAGS[name])))
    assert_passes(warpcheck(nvcc(SUM, *LINES, *FLAGS[name], "-DFIXED")))


def test_a_cmake_project(warpcheck, tmp_path):
    settings = [
        "-DCMAKE_BUILD_TYPE=Debug",
        "-DCMAKE_CUDA_ARCHITECTURES=80",
        "-DCMAKE_CUDA_FLAGS=-G",
    ]
    command("cmake", "-S", BUILDS, "-B", tmp_path, *settings)
    command("cmake", "--build", tmp_path)
    assert_finds_the_race(warpcheck(tmp_path / "faulty"))
    assert_passes(warpcheck(tmp_path / "repaired"))


@pytest.mark.parametrize(
    ("flags", "check"),
    [([], assert_finds_the_race), (["-DFIXED"], assert_passes)],
    ids=["faulty", "repaired"],
)
def test_a_library_that_is_linked_or_opened(warpcheck, nvcc, tmp_path, flags, check):
    library = nvcc(SUM, *LINES, PTX_ONLY, "-shared", "-Xcompiler=-fPIC", "-DLIBRARY", *flags)
    command("cc", BUILDS / "caller.c", "-Wl,--no-as-needed", library, "-o", tmp_path / "linked")
    command("cc", BUILDS / "caller.c", "-ldl", "-o", tmp_path / "opening")
    check(warpcheck(tmp_path / "linked"))
    check(warpcheck(tmp_path / "opening", library))


def test_nvrtc_with_the_driver(warpcheck, tmp_path):
    toolkit = Path(shutil.which("nvcc") or "").resolve().parent.parent
    wheels = Path(pytest.__file__).parent.parent
    name = "libnvrtc.so.13"
    nvrtc = next(iter([*toolkit.glob(f"lib64/{name}"), *wheels.glob(f"nvidia/cu13/lib/{name}")]))
    includes = [f"-I{root}/include" for root in (toolkit, nvrtc.parent.parent)]
    # NVIDIA's wheels have no stub of the driver to link with.
    driver = next(COMMAND.parent.parent.glob("lib/warpcheck/x86-64*/libcuda.so.1"))
    links = [nvrtc, f"-Wl,-rpath,{nvrtc.parent}", driver]
    command("cc", "-g", BUILDS / "at_run_time.c", *includes, *links, "-o", tmp_path / "program")
    assert_finds_the_race(warpcheck(tmp_path / "program", KERNEL, "-lineinfo"))
    assert_finds_the_race(warpcheck(tmp_path / "program", KERNEL))
    assert_finds_the_race(warpcheck(tmp_path / "program", KERNEL, "-arch=sm_80"))
    assert_passes(warpcheck(tmp_path / "program", KERNEL, "-arch=sm_80", "-DFIXED"))


def test_without_lines_the_report_names_the_kernel_and_the_flags(warpcheck, nvcc):
    run = warpcheck(nvcc(SUM, PTX_ONLY))
    assert run.kinds == ["global-race"]
    assert "add_up" in run.stderr
    assert "build with nvcc -g -lineinfo" in " ".join(run.stderr.split())
    assert_passes(warpcheck(nvcc(SUM, PTX_ONLY, "-DFIXED")))


def test_a_program_for_cuda_12_gets_its_own_forms_of_calls(warpcheck, tmp_path):
    source, runtime = BUILDS / "cuda_12.c", tmp_path / "libcudart.so.12"
    versioned = f"-Wl,-soname,{runtime.name},--default-symver"
    command("cc", "-DSTAND_IN", "-shared", "-fPIC", versioned, source, "-o", runtime)
    command("cc", source, runtime, "-o", tmp_path / "program")
    assert warpcheck(tmp_path / "program").stdout == "ok\n"
