"""Scripts that use Numba, PyCUDA and CuPy, under the real packages.

In scripts/, a comment such as `# out-of-bounds: a[3, 7] | float32` says that a finding of that kind
points at the next line, and says each of those things. A script may have no other finding.
"""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from conftest import COMMAND

SCRIPTS = Path(__file__).resolve().parent / "scripts"
EXPECTATION = re.compile(r"\s*(?:#|//) ([a-z]+(?:-[a-z]+)+|portability): (.*)")
CUDA_C_HOST = re.compile(r"\bcu(da)?[A-Z]\w+|<<<|>>>|sizeof|nvcc")
CUDA_C_KERNEL = re.compile(r"__\w+|\batomic[A-Z]|(?<!cuda\.)\b(thread|block)Idx")
UNCHECKED = 125

FILL = """\
import cupy as cp

def fill(threads):
    source = 'extern "C" __global__ void fill(int *a) { a[threadIdx.x] = 1; }'
    cp.RawKernel(source, "fill")((1,), (threads,), (cp.empty(4, "i4"),))
"""


def words_of(finding) -> str:
    labels = [place.get("label", "") for place in finding["locations"]]
    parts = [finding["message"], *finding.get("notes", []), finding["why"], finding["fix"]]
    return "\n".join([*parts, *labels])


def places_of(finding) -> set[tuple[Path, int]]:
    return {(Path(place["file"]), place["line"]) for place in finding["locations"]}


def assert_reports_as_marked(run, *files: Path):
    assert "Traceback" not in run.stderr, run.stderr
    remaining = run.findings
    for file in files:
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if not (marked := EXPECTATION.fullmatch(line)):
                continue
            there = [each for each in remaining if (file, number + 1) in places_of(each)]
            assert [each["kind"] for each in there] == [marked[1]], f"{line}\n{run.stderr}"
            for words in marked[2].split(" | "):
                assert words in words_of(there[0])
            remaining.remove(there[0])
    assert remaining == []
    for finding in run.findings:
        assert {file for file, _ in places_of(finding)} <= set(files)
        assert not CUDA_C_HOST.search(words_of(finding)), words_of(finding)
    assert run.status == 1


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def contents_of(folder: Path) -> dict[Path, bytes]:
    """The folder's contents, apart from .nv/, where a real driver keeps whatever it compiles."""
    files = [path for path in folder.rglob("*") if path.is_file() and ".nv" not in path.parts]
    return {path: path.read_bytes() for path in files}


def test_a_wrong_type_hides_its_overrun_and_not_a_race(warpcheck, tmp_path):
    kernel = """extern "C" __global__ void fill(int *a, int *total, int n) {
        if (threadIdx.x < n) a[threadIdx.x] = 1;
        *total += threadIdx.x;
    }"""
    script = f"""import cupy as cp
arguments = (cp.zeros(8, cp.int32), cp.zeros(1, cp.int32), cp.float32(8))
cp.RawKernel({kernel!r}, "fill")((1,), (64,), arguments)
"""
    run = warpcheck(sys.executable, write(tmp_path / "fill.py", script))

    assert {finding["kind"] for finding in run.findings} == {"type-mismatch", "global-race"}
    assert "after-wrong-types" in run.report["exemptions"]


@pytest.mark.parametrize("front_end", ["numba", "pycuda", "cupy"])
def test_mistakes_are_reported_in_the_scripts_terms(warpcheck, front_end):
    script = SCRIPTS / f"{front_end}_mistakes.py"
    run = warpcheck("--jobs=1", sys.executable, script)

    assert_reports_as_marked(run, script)
    if front_end == "numba":
        assert not CUDA_C_KERNEL.search("\n".join(map(words_of, run.findings)))


@pytest.mark.either_device
@pytest.mark.parametrize("front_end", ["numba", "pycuda", "cupy"])
def test_correct_scripts_are_clean_and_leave_caches_alone(warpcheck, tmp_path, front_end):
    home = tmp_path / "home"
    caches = {f"{name}_CACHE_DIR": str(home / name) for name in ("NUMBA", "PYCUDA", "CUPY")}
    for folder in caches.values():
        write(Path(folder) / "kernel.cubin", "the user's own")
    before = contents_of(home)
    env = {"HOME": str(home), "XDG_CACHE_HOME": str(home), **caches}
    run = warpcheck(sys.executable, SCRIPTS / f"{front_end}_correct.py", env=env)

    assert run.findings == [], run.stderr
    assert (run.stdout, run.status) == ("ok\n", 0), run.stderr
    assert contents_of(home) == before


@pytest.mark.either_device
@pytest.mark.parametrize("front_end", ["pycuda", "cupy"])
def test_reports_point_into_kernel_strings(warpcheck, front_end):
    files = [SCRIPTS / "strings" / name for name in ("main.py", "kernels.py", "kernel.cu")]
    assert_reports_as_marked(warpcheck(sys.executable, files[0], front_end), *files)


def test_a_front_end_may_be_installed_in_any_folder(warpcheck, tmp_path):
    """As by `pip install --target`. Its own kernels draw warnings, which must stay hidden."""
    target = tmp_path / "vendor [old]"
    for installed in Path(sysconfig.get_path("platlib")).glob("pycuda*"):
        shutil.copytree(installed, target / installed.name)
    run = warpcheck(sys.executable, SCRIPTS / "pycuda_correct.py", env={"PYTHONPATH": str(target)})

    assert (target / "pycuda").is_dir()
    assert (run.findings, run.stdout, run.status) == ([], "ok\n", 0), run.stderr


@pytest.mark.parametrize("script", ["pycuda_correct.py", "strings/main.py"])
def test_through_the_interposer_for_gpus(warpcheck, script):
    """The CPU engine's library replaces the driver, with its own checks off."""
    lowest_level = min(COMMAND.parent.parent.glob("lib/warpcheck/x86-64*"))
    env = {"WARPCHECK_DRIVER": str(lowest_level / "libcuda.so.1")}
    on_cpu = warpcheck(sys.executable, SCRIPTS / script, "pycuda")
    run = warpcheck("--device=gpu", sys.executable, SCRIPTS / script, "pycuda", env=env)

    assert run.report["device"] == "gpu"
    assert (run.kinds, run.stdout, run.status) == (on_cpu.kinds, on_cpu.stdout, on_cpu.status), (
        run.stderr
    )
    assert run.report["launches"] == on_cpu.report["launches"]


def test_a_script_is_run_by_the_python_in_path(warpcheck, tmp_path):
    script = write(tmp_path / "fill.py", FILL + "import sys\nfill(int(sys.argv[1]))\n")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = warpcheck(script, 5, env={"PATH": path})

    assert (run.kinds, run.status) == (["out-of-bounds"], 1), run.stderr
    assert (script, 4) in places_of(run.findings[0])


def test_pytest_fails_the_test_whose_kernel_is_reported(warpcheck, tmp_path):
    tests = write(tmp_path / "test_fill.py", FILL + "def test_fill():\n    fill(5)\n")
    run = warpcheck(Path(sys.executable).with_name("pytest"), "-q", tests)

    assert "1 failed" in run.stdout
    assert (run.kinds, run.status) == (["out-of-bounds"], 1), run.stderr
    assert places_of(run.findings[0]) == {(tests, 4), (tests, 5)}


def test_optimized_kernels_still_have_their_widths_checked(warpcheck, tmp_path):
    program = """\
import cupy as cp
source = 'extern "C" __global__ void put(float *a, int i, float x) { a[i] = x; }'
cp.RawKernel(source, "put")((1,), (1,), (cp.empty(4, "f4"), 3, 0.5))
"""
    run = warpcheck("--optimize", sys.executable, write(tmp_path / "put.py", program))

    assert run.kinds == ["type-mismatch"], run.stderr
    assert "parameter 3 is passed as Python float (8 bytes)" in run.findings[0]["message"]


def test_an_installed_packages_array_is_not_said_to_lack_sizeof(warpcheck, tmp_path):
    program = """\
import numpy as np
from numba import cuda
@cuda.jit
def fill(a, n):
    a[n - 1] = 1
fill[1, 1](np.zeros(1, np.int32), 4)
"""
    run = warpcheck(sys.executable, write(tmp_path / "site-packages/fill.py", program))

    assert run.kinds == ["out-of-bounds"], run.stderr
    assert run.findings[0]["message"] == "a[3] is written, but a has only 1 element"


def test_an_existing_sitecustomize_still_runs(warpcheck, tmp_path):
    write(tmp_path / "site/sitecustomize.py", "MARK = 'the environment has its own'")
    program = FILL + "import sitecustomize\nprint(sitecustomize.MARK)\nfill(4)\n"
    script = write(tmp_path / "fill.py", program)
    run = warpcheck(sys.executable, script, env={"PYTHONPATH": str(tmp_path / "site")})

    assert (run.stdout, run.status) == ("the environment has its own\n", 0), run.stderr


@pytest.mark.parametrize("module", ["numba.cuda", "pycuda.driver", "pycuda.compiler", "cupy"])
def test_a_version_that_the_hooks_do_not_fit_is_refused(warpcheck, tmp_path, module):
    package = module.partition(".")[0]
    for name in {package, module}:
        write(tmp_path / name.replace(".", "/") / "__init__.py", "")
    # numba-cuda has an import finder of its own, which would bypass the mock.
    setup = "import sys\nsys.meta_path[:] = [f for f in sys.meta_path if 'Numba' not in repr(f)]\n"
    script = write(tmp_path / "program.py", f"{setup}import {module}\nprint('unchecked')\n")
    run = warpcheck(sys.executable, script)

    assert (run.stdout, run.status) == ("", UNCHECKED)
    assert f"do not fit this version of {package}" in run.report["notices"][0]["message"]


@pytest.mark.parametrize("call", ["torch.cuda._lazy_init()", "torch.cuda.is_available()"])
def test_a_pytorch_without_cuda_is_told_which_to_install(warpcheck, tmp_path, call):
    package = tmp_path / "site-packages/torch"
    write(package / "__init__.py", "from . import cuda, version\n__version__ = '2.11+cpu'\n")
    write(package / "version.py", "cuda = None\n")
    write(package / "cuda.py", "def _lazy_init(): pass\ndef is_available(): return False\n")
    script = write(tmp_path / "program.py", f"import torch\n{call}\n")
    run = warpcheck(sys.executable, script, env={"PYTHONPATH": str(package.parent)})

    assert run.status == UNCHECKED
    assert re.search(r"2.11\+cpu\) has no CUDA.*pip install", run.report["notices"][0]["message"])
