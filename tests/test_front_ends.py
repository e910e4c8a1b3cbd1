"""Python as pip installs it: NVIDIA's own packages, front ends with no hooks, and isolated Pythons.

`make test-newest` runs this file and test_scripts.py with the newest release of each front end.
"""

import sys
from pathlib import Path

import pytest
from conftest import shell
from test_scripts import FILL, SCRIPTS, UNCHECKED, assert_reports_as_marked, places_of, write

LIBRARY = """\
__global__ void fill(int *a) { a[threadIdx.x] = 1; }
extern "C" void run(int threads) {
    int *a;
    cudaMalloc(&a, 4 * sizeof(int));
    fill<<<1, threads>>>(a);
    cudaDeviceSynchronize();
}
"""
BY_CTYPES = """\
import ctypes, sys
def main():
    ctypes.CDLL(sys.argv[1]).run(5)
main()
"""


@pytest.mark.either_device
def test_cuda_core_and_the_bindings(warpcheck):
    script = SCRIPTS / "cuda_python_mistakes.py"
    assert_reports_as_marked(warpcheck(sys.executable, script), script)


@pytest.mark.newest
def test_numba_cuda_mlir(warpcheck):
    script = SCRIPTS / "numba_mlir_mistakes.py"
    assert_reports_as_marked(warpcheck("--jobs=1", sys.executable, script), script)


@pytest.mark.newest
def test_the_second_bindings_for_nvrtc_give_lines(warpcheck, tmp_path):
    program = """\
from cuda.bindings._v2 import nvrtc
program = nvrtc.create_program(b"__global__ void put(int *a) { *a = 1; }", b"put.cu")
nvrtc.compile_program(program, [b"-arch=compute_80"])
print(nvrtc.get_ptx(program))
"""
    script = write(tmp_path / "put.py", program)
    assert str(script) in warpcheck(sys.executable, script).stdout


@pytest.mark.newest
def test_warp_is_refused_by_name(warpcheck, tmp_path):
    run = warpcheck(sys.executable, write(tmp_path / "w.py", "import warp\nwarp.zeros(4)\n"))

    assert run.status == UNCHECKED, run.stderr
    assert "package warp does not run on the CPU" in run.report["notices"][0]["message"]


@pytest.fixture(scope="module")
def library(tmp_path_factory) -> Path:
    source = write(tmp_path_factory.mktemp("library") / "fill.cu", LIBRARY)
    flags = ["-shared", "-Xcompiler=-fPIC", "-g", "-lineinfo", "-arch=compute_80"]
    shell("nvcc", *flags, source, "-o", source.with_suffix(".so"))
    return source.with_suffix(".so")


@pytest.mark.either_device
def test_with_no_hooks_the_stack_has_the_users_lines_alone(warpcheck, library, tmp_path):
    script = write(tmp_path / "program.py", BY_CTYPES)
    (finding,) = warpcheck(sys.executable, script, library).findings
    (launch,) = (place for place in finding["locations"] if place["role"] == "launch")

    assert (Path(launch["file"]).name, launch["line"]) == ("fill.cu", 5)
    callers = [(Path(caller["file"]), caller["line"]) for caller in launch["callers"]]
    assert callers == [(script, 3), (script, 4)]


def test_a_package_with_a_stripped_runtime_is_refused_by_name(warpcheck, library, tmp_path):
    installed = tmp_path / "site-packages/physics/core.so"
    installed.parent.mkdir(parents=True)
    shell("strip", library, "-o", installed)
    run = warpcheck(sys.executable, write(tmp_path / "program.py", BY_CTYPES), installed)

    assert run.status == UNCHECKED
    assert "package physics does not run on the CPU" in run.report["notices"][0]["message"]
    assert "-cudart" not in run.stderr


@pytest.mark.parametrize("option", ["-I", "-uE", "-S"])
def test_a_python_that_skips_sitecustomize_gets_the_hooks(warpcheck, tmp_path, option):
    setup = "import site, sys\nsys.flags.no_site and site.main()\n"
    script = write(tmp_path / "fill.py", setup + FILL + "fill(5)\n")
    run = warpcheck(sys.executable, option, script)

    assert (run.kinds, run.status) == (["out-of-bounds"], 1), run.stderr
    assert (script, 6) in places_of(run.findings[0])
