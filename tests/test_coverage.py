"""--coverage: a line that ends in "never" must be listed as not run, and no other line may be."""

import re
import shutil

import pytest
from conftest import assert_refused, shell

pytestmark = pytest.mark.usefixtures("own_python")

PROGRAM = """\
__device__ int twice(int x)
{
    return 2 * x;
}

__device__ void nothing() {}

__device__ int depth(int n)
{
    if (n > 100)
        return -1; // never
    return n ? depth(n - 1) + 1 : 0;
}

__device__ int scaled(int x, bool is_large)
{
    if (is_large)
        x *= 1000; // never
    return x;
}

__global__ void spare(int *out) // never
{
    out[0] = 1; // never
}

__global__ void work(int *out, int mode)
{
    int sum = 0;
    nothing();
    for (int i = 0; i < 4; i++) {
        if (i == 3)
            break;
        sum += twice(i);
    }
    if (mode == 2)
        sum = twice(sum); // never
    else if (threadIdx.x == 70)
        sum = depth(3);
    out[threadIdx.x] = scaled(sum, false);
}

int main(int count, char **)
{
    int *out;
    cudaMalloc(&out, 79 * sizeof(int));
    work<<<1, 80>>>(out, count);
    if (count > 5)
        spare<<<1, 1>>>(out);
}
"""

SCRIPT = '''\
import cupy
import numpy as np
from numba import cuda


@cuda.jit
def clip(values):
    i = cuda.grid(1)
    if values[i] > 5:
        values[i] = 5  # never
    values[i] += 1


clip[1, 4](cuda.to_device(np.zeros(4)))
cupy.RawKernel("""
extern "C" __global__ void clip(float *values) {
    if (values[threadIdx.x] > 5)
        values[threadIdx.x] = 5; // never
}""", "clip")((1,), (4,), (cupy.zeros(4, cupy.float32) + 1,))
'''


def marked(text: str) -> set[int]:
    return {number for number, line in enumerate(text.splitlines(), 1) if line.endswith("never")}


def lines_with(count: int, trace) -> set[int]:
    return {int(line) for line in re.findall(rf"DA:(\d+),{count}", trace.read_text())}


@pytest.fixture(scope="module")
def built(once):
    def fill(folder):
        (folder / "work.cu").write_text(PROGRAM)
        shell("nvcc", "-G", "work.cu", "-o", "work", cwd=folder)

    return once("coverage", fill)


def test_the_lines_that_never_ran_are_listed_and_marked(warpcheck, built, tmp_path):
    run = warpcheck("--coverage=run.info", "--html=page.html", built / "work")
    trace = tmp_path / "run.info"

    assert lines_with(0, trace) == marked(PROGRAM)
    assert lines_with(1, trace) >= {3, 12, 29, 34, 39, 40}
    assert re.findall("SF:(.*)", trace.read_text()) == [str(built / "work.cu")]
    assert "kernel lines ran; run.info lists them" in run.stderr
    finding, listed = (tmp_path / "page.html").read_text().split("id='coverage'")
    never_ran = re.compile(r"never-ran'><span>(\d+)")
    assert never_ran.findall(finding) == ["37"]
    assert set(map(int, never_ran.findall(listed))) == marked(PROGRAM)
    assert run.findings == warpcheck(built / "work").findings


def test_processes_and_saved_reports_add_up(warpcheck, built, tmp_path):
    warpcheck("--coverage=first.info", built / "work")
    warpcheck("--coverage=second.info", built / "work", "2")
    warpcheck("report", "--coverage=merged.info", "report-1.json", "report-2.json")
    warpcheck("--coverage=both.info", "sh", "-c", '"$0"; "$0" 2', built / "work")

    assert lines_with(0, tmp_path / "merged.info") == marked(PROGRAM) - {37}
    assert (tmp_path / "merged.info").read_text() == (tmp_path / "both.info").read_text()


@pytest.mark.skipif(not shutil.which("genhtml"), reason="needs lcov")
def test_genhtml_reads_it(warpcheck, built, tmp_path):
    run = warpcheck("--coverage=run.info", built / "work")
    (total,) = re.findall(r"(\d+ of \d+) kernel lines", run.stderr)
    assert f"({total} lines)" in shell("genhtml", "run.info", "-o", "pages", cwd=tmp_path)


def test_a_scripts_kernels_are_at_its_lines(warpcheck, tmp_path):
    (tmp_path / "clip.py").write_text(SCRIPT)
    assert warpcheck("--coverage=run.info", "clip.py").status == 0
    trace = tmp_path / "run.info"
    assert re.findall("SF:(.*)", trace.read_text()) == [str(tmp_path / "clip.py")]
    assert (lines_with(0, trace), lines_with(1, trace) >= {8, 9, 11, 17}) == (marked(SCRIPT), True)


def test_a_build_without_lines_is_told_so(warpcheck, nvcc, built):
    assert "needs -lineinfo or -G" in warpcheck("--coverage=a", nvcc(built / "work.cu")).stderr


def test_a_gpu_is_refused(warpcheck, built):
    assert_refused(warpcheck("--coverage=a", "--device=gpu", built / "work"), "--coverage is")
