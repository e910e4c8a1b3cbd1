"""The plugin for pytest: which tests it fails, and what it shows with them."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import COMMAND, NOT_CHECKED, shell

KERNELS = """\
__global__ void add(int *total) {
    total[0] += threadIdx.x;
}
__global__ void flag(int *seen) {
    if (threadIdx.x) seen[0] = 1;
}
__global__ void judged(int *total) {
    total[0] += threadIdx.x;  // warpcheck: ignore global-race
}
__global__ void odd(int *total) {
    asm volatile("mov.b32 %0, %%pm0;" : "=r"(total[blockIdx.x * 64 + threadIdx.x]));
}
extern "C" void launch_odd() {
    int *cell, fetched;
    cudaMalloc(&cell, 64 * 64 * sizeof(int));
    odd<<<64, 64>>>(cell);
    cudaMemcpy(&fetched, cell, sizeof(int), cudaMemcpyDeviceToHost);
}
extern "C" void launch_too_many() {
    flag<<<dim3(65535, 65535), 1>>>(0);
}
extern "C" void use_what_was_refused() {
    int *cell = 0;
    cudaIpcOpenMemHandle((void **)&cell, cudaIpcMemHandle_t(), 0);
    add<<<1, 1>>>(cell);
}
extern "C" void launch(int kernel, int threads) {
    int *cell;
    cudaMalloc(&cell, sizeof(int));
    cudaMemset(cell, 0, sizeof(int));
    (kernel == 0 ? add : kernel == 1 ? flag : judged)<<<1, threads>>>(cell);
    cudaFree(cell);
}
"""

MODULE = """\
import ctypes, subprocess, sys
ADD, FLAG, JUDGED = range(3)
library = ctypes.CDLL(LIBRARY)
launch = library.launch

def in_child(code, env=None):
    subprocess.run([sys.executable, "-c", "from kernels import *; " + code], env=env)
"""

SUITE = """\
import multiprocessing, os, socket, unittest
from concurrent.futures import ProcessPoolExecutor
import pytest
from kernels import *

launch(ADD, 3)

def test_first(): launch(ADD, 1)
def test_race(): launch(ADD, 32)
def test_between(): launch(ADD, 1)
def test_race_again(): launch(ADD, 64)
def test_no_launch(): pass
def test_warning(): launch(FLAG, 32)
def test_suppressed(): launch(JUDGED, 32)
def test_race_and_assertion(): launch(ADD, 5); assert 1 + 1 == 3
def test_race_then_skip(): launch(ADD, 6); pytest.skip()

@pytest.mark.xfail(strict=True)
def test_known_race(): launch(ADD, 7)

def test_race_with_mocks(monkeypatch):
    for owner, name in (socket, "socket"), (os, "open"), (os, "access"):
        monkeypatch.setattr(owner, name, None)
    launch(ADD, 8)

@pytest.fixture
def bad_start(): launch(ADD, 9)
@pytest.fixture
def bad_end(): yield; launch(ADD, 10)
def test_bad_start(bad_start): pass
def test_bad_end(bad_end): pass

def test_race_in_child(): in_child("launch(ADD, 11)")
def test_race_in_bare_child(): in_child("launch(ADD, 16)", env={})
def test_clean_child(): in_child("launch(ADD, 1)")
def test_refused_child(): in_child("ctypes.CDLL('libcuda.so.1').cuIpcGetMemHandle(0, 0)")

@pytest.fixture(scope="session")
def pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool
@pytest.mark.parametrize("threads", [12, 1, 13])
def test_pool(pool, threads):
    pool.submit(exec, f"import kernels; kernels.launch(0, {threads})").result()

class Cases(unittest.TestCase):
    def test_unit_race(self): launch(ADD, 14)
    def test_unit_failure(self): launch(ADD, 15); self.fail("by itself")
def test_last(): launch(ADD, 1)
"""

# How each test that does not pass ends, and the threads of the launch that its report is to show.
FAULTY = {
    "test_race": ("failure", 32),
    "test_race_again": ("failure", 64),
    "test_race_and_assertion": ("failure", 5),
    "test_race_then_skip": ("failure", 6),
    "test_race_with_mocks": ("failure", 8),
    "test_bad_start": ("error", 9),
    "test_bad_end": ("error", 10),
    "test_race_in_child": ("failure", 11),
    "test_race_in_bare_child": ("failure", 16),
    "test_pool[12]": ("failure", 12),
    "test_pool[13]": ("failure", 13),
    "test_unit_race": ("failure", 14),
    "test_unit_failure": ("failure", 15),
}

SMALL_SUITE = """\
from kernels import *
def test_race(): launch(ADD, 32)
def test_warning(): launch(FLAG, 32)
"""


@pytest.fixture
def suite(once, warpcheck, tmp_path):
    """suite(text, *words) runs those tests. It gives the Run, and the tests that did not pass."""

    def build(folder):
        (folder / "kernels.cu").write_text(KERNELS)
        flags = ["-g", "-G", "-arch=compute_80", "-shared", "-Xcompiler=-fPIC"]
        shell("nvcc", folder / "kernels.cu", *flags, "-o", folder / "kernels.so")

    library = once("plugin", build) / "kernels.so"
    (tmp_path / "kernels.py").write_text(MODULE.replace("LIBRARY", repr(str(library))))

    def run(text, *options, flags=(), start=(sys.executable, "-m", "pytest"), env=None):
        (tmp_path / "test_it.py").write_text(text)
        done = warpcheck(*options, *start, "--junitxml=tests.xml", *flags, env=env)
        assert "INTERNALERROR" not in done.stdout, done.stdout
        cases = ElementTree.parse(tmp_path / "tests.xml").iter("testcase")
        return done, {case.get("name"): end for case in cases for end in case}

    return run


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_each_test_answers_for_its_own_launches(suite, flags):
    run, ends = suite(SUITE, flags=flags, start=[Path(sys.executable).with_name("pytest")])
    assert set(ends) == {*FAULTY, "test_known_race", "test_refused_child"}, run.stdout
    for name, (outcome, threads) in FAULTY.items():
        assert ends[name].tag == outcome, name
        assert ends[name].text.count("error[global-race]") == 1, name
        assert f"1 block of {threads} threads" in ends[name].text
        assert "total[0] += threadIdx.x;" in ends[name].text
    assert "assert (1 + 1) == 3" in ends["test_race_and_assertion"].text
    assert "by itself" in ends["test_unit_failure"].text
    assert ends["test_known_race"].get("type") == "pytest.xfail"
    assert "calls cuIpcGetMemHandle" in ends["test_refused_child"].text
    assert (sorted(run.kinds), run.status) == (["global-race", "same-value-race"], 1)


REFUSALS = """\
from kernels import *
def test_instruction(): library.launch_odd()
def test_between(): launch(ADD, 1)
def test_instruction_again(): library.launch_odd()
def test_grid(): library.launch_too_many()
def test_call(): library.use_what_was_refused()
def test_hook():
    sys.modules["warpcheck_hooks"].library.refuse("a hook does not fit")
def test_last(): launch(ADD, 1)
"""


@pytest.mark.parametrize("flags", [[], ["-n", "1"]], ids=["alone", "xdist"])
def test_a_refusal_fails_only_its_test(suite, flags):
    run, ends = suite(REFUSALS, flags=flags)
    reasons = {"instruction": "%pm0", "instruction_again": "%pm0", "grid": "250 million"}
    reasons |= {"call": "cudaIpcOpenMemHandle", "hook": "does not fit"}
    assert set(ends) == {f"test_{name}" for name in reasons}, run.stdout
    for name, reason in reasons.items():
        assert reason in ends[f"test_{name}"].text
    assert "5 failed, 2 passed" in run.stdout
    assert (run.status, run.kinds) == (NOT_CHECKED, [])
    assert "the rest of each test or cell with a refusal was not checked" in run.stderr


def test_an_error_after_a_refusal_is_found(suite):
    run, ends = suite(REFUSALS + "def test_race(): launch(ADD, 32)\n")
    assert "error[global-race]" in ends["test_race"].text
    assert (run.status, run.kinds) == (1, ["global-race"])


def test_counts_are_each_tests_own_and_add_up_in_the_last_report(suite):
    run, ends = suite(SMALL_SUITE + "def test_twice(): launch(ADD, 32); launch(ADD, 32)\n")
    third = run.findings[0]["count"] // 3
    assert f"seen {third} times" in ends["test_race"].text
    assert f"seen {2 * third} times" in ends["test_twice"].text


@pytest.mark.parametrize(
    ("options", "failed", "status"),
    [
        (["--warnings-as-errors"], {"test_race", "test_warning"}, 1),
        (["--suppressions=known.txt", "--warnings-as-errors"], {"test_warning"}, 1),
        (["--suppressions=known.txt"], set(), 0),
        (["--error-exitcode=0"], set(), 0),
        (["--error-exitcode=42"], {"test_race"}, 42),
    ],
)
def test_the_options_decide_what_fails(suite, tmp_path, options, failed, status):
    (tmp_path / "known.txt").write_text("global-race kernels.cu\n")
    run, ends = suite(SMALL_SUITE, *options, flags=["-rP", "-W", "error"])
    assert (set(ends), run.status) == (failed, status)
    assert "[same-value-race]" in run.stdout
    assert ("[global-race]" in run.stdout) == ("global-race" in run.kinds)


def test_it_can_be_turned_off(suite):
    run, ends = suite(SMALL_SUITE, flags=["-p", "no:warpcheck"])
    assert (ends, run.status) == ({}, 1)


def test_it_is_absent_without_warpcheck(pytestconfig):
    assert not pytestconfig.pluginmanager.has_plugin("warpcheck")


def test_a_test_with_no_finding_does_not_ask_the_command(suite):
    cut_off = "import os\nos.remove(os.environ['WARPCHECK_CHANNEL'] + '/interim')\n"
    _, ends = suite(cut_off + SMALL_SUITE.replace("launch(FLAG, 32)", "launch(ADD, 1)"))
    assert set(ends) == {"test_race"}
    assert "did not answer" in ends["test_race"].text


def test_a_long_temporary_path_is_no_obstacle(suite, tmp_path):
    folder = tmp_path / ("é long name " * 12)
    folder.mkdir()
    _, ends = suite(SMALL_SUITE, env={"TMPDIR": str(folder)})
    assert "error[global-race]" in ends["test_race"].text


def test_through_the_interposer_for_gpus(suite):
    """The CPU engine's library replaces the driver, with its own checks off."""
    driver = min(COMMAND.parent.parent.glob("lib/warpcheck/x86-64*")) / "libcuda.so.1"
    text = """\
import pytest
import pycuda.autoinit, pycuda.compiler, pycuda.driver
fill = pycuda.compiler.SourceModule("__global__ void fill(int *a) { a[threadIdx.x] = 1; }")

@pytest.mark.parametrize("threads", [5, 4, 6])
def test_fill(threads):
    fill.get_function("fill")(pycuda.driver.mem_alloc(16), block=(threads, 1, 1))
"""
    run, ends = suite(text, "--device=gpu", env={"WARPCHECK_DRIVER": str(driver)})
    assert (set(ends), run.report["device"]) == ({"test_fill[5]", "test_fill[6]"}, "gpu")
    assert "error[out-of-bounds]" in ends["test_fill[6]"].text
