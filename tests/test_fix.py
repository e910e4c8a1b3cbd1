"""--fix: each patch is applied with git, and the program must then be clean and right."""

import json
import os
import re

import pytest
from conftest import NOT_CHECKED, shell

pytestmark = pytest.mark.usefixtures("own_python")

EARLY_READ = """\
#include <cstdio>

__global__ void count(int *out) { out[threadIdx.x] = threadIdx.x; }

int main()
{
    int *cells, sum = 0; // déjà vu
    cudaMallocManaged(&cells, 8 * sizeof(int));
    count<<<1, 8>>>(cells);
    for (int i = 0; i < 8; i++) sum += cells[i];
    puts(sum == 28 ? "ok" : "wrong"); }
"""
WAITED = EARLY_READ.replace("    for", "    cudaDeviceSynchronize();\n    for")

HOST_WAITS = """\
#include <cstdio>

__global__ void count(int *out) { out[threadIdx.x] = threadIdx.x; }

static int last_of(const int *cells) { return cells[7]; }
static void start(int *cells, cudaStream_t where) { count<<<1, 8, 0, where>>>(cells); }

int main()
{
    int *a, *b, *c, *pinned, sum = 0;
    cudaStream_t side, pair[2];
    cudaStreamCreate(&side);
    cudaMallocManaged(&a, 32);
    cudaMallocManaged(&b, 32);
    cudaMallocManaged(&c, 64);
    cudaMallocHost(&pinned, 32);
    count<<<1, 8, 0, side>>>(a);
    sum += last_of(a);
    start(b, side);
    if (sum)
        sum += b[7];
    for (int i = 0; i < 2; i++) {
        cudaStreamCreate(&pair[i]);
        count<<<1, 8, 0, pair[i]>>>(c + 8 * i);
    }
    sum += c[7] + c[15];
    cudaMemcpyAsync(pinned, a, 32,
                    cudaMemcpyDefault, side);
    sum += pinned[7];
    puts(sum == 35 ? "ok" : "wrong");
}
"""

UPLOAD = """\
#include <cstdio>

__global__ void twice(int *cells) { cells[threadIdx.x] *= 2; }

int main()
{
    int *cells, values[8] = {21};
    cudaStream_t side;
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaMalloc(&cells, sizeof values);
    cudaMemcpy(cells, values, sizeof values, cudaMemcpyHostToDevice);
    twice<<<1, 8, 0, side>>>(cells);
    cudaStreamSynchronize(side);
    cudaMemcpy(values, cells, sizeof values, cudaMemcpyDeviceToHost);
    puts(values[0] == 42 ? "ok" : "wrong");
}
"""

CUPY = '''\
import cupy

scale = cupy.RawKernel("""
extern "C" __global__ void scale(const float *a, const float *b, const float *c, float *out,
                                 float by, float plus) {
    int i = threadIdx.x;
    out[i] = (a[i] + b[i] + c[i]) * by + plus;
}""", "scale")


def main():
    first = cupy.ones(8)
    second = cupy.full((2, 4), 2, cupy.float64).ravel()
    third = cupy.asarray(
        [3.0] * 8,
    )
    out = cupy.zeros(8, dtype="float32")
    scale((1,), (8,), (first, second, third, out, 1 / 2, cupy.float64(1)))
    print("ok" if out.get()[7] == 4 else "wrong")


main()
'''

PYCUDA = '''\
import numpy
import pycuda.autoinit
from pycuda import compiler, driver as cuda, gpuarray

module = compiler.SourceModule("""
__global__ void add(const float *a, const float *b, float *out, float by) {
    out[threadIdx.x] = (a[threadIdx.x] + b[threadIdx.x]) * by;
}""")
ones = numpy.ones(8)
a = gpuarray.to_gpu(ones)
b = numpy.arange(8).astype(float)
out = numpy.zeros(8, numpy.float32)
module.get_function("add")(a, cuda.In(b), cuda.Out(out), numpy.int32(2), block=(8, 1, 1))
print("ok" if out[7] == 16 else "wrong")
'''

NUMBA = """\
import numba.cuda as gpu
import numpy as np


@gpu.jit
def count(out):
    out[gpu.grid(1)] = gpu.grid(1)


side = gpu.stream()
cells = gpu.device_array(8, np.int32)
pinned = gpu.pinned_array(8, np.int32)
count[1, 8, side](cells)
cells.copy_to_host(pinned, stream=side)
last = pinned[7]
mapped = gpu.mapped_array(8, np.int32)
count[1, 8](mapped)
print("ok" if last + mapped[7] == 14 else "wrong")
"""


@pytest.fixture
def repaired(warpcheck, tmp_path):
    """repaired(name, text) patches a program, checks it again, and gives the lines that are new."""

    def repair(name: str, text: str) -> list[str]:
        (tmp_path / name).write_text(text)
        run = warpcheck("--fix=fix.patch", name)
        count = len(run.findings)
        assert f"fix.patch repairs {count} of {count} finding" in run.stderr, run.stderr
        assert (tmp_path / name).read_text() == text
        shell("git", "apply", "fix.patch", cwd=tmp_path)
        again = warpcheck(name)
        assert (again.kinds, again.stdout, again.status) == ([], "ok\n", 0), again.stderr
        return re.findall(r"^\+(?!\+) *(.*)", (tmp_path / "fix.patch").read_text(), re.MULTILINE)

    return repair


@pytest.fixture(scope="module")
def built(once):
    """A folder with EARLY_READ as sum.cu, and its program."""

    def fill(folder):
        (folder / "sum.cu").write_text(EARLY_READ)
        shell("nvcc", "-g", "-lineinfo", "sum.cu", "-o", "sum", cwd=folder)

    return once("early-read", fill)


def test_the_host_waits_with_the_names_that_it_has(repaired):
    stream, device = "cudaStreamSynchronize(side);", "cudaDeviceSynchronize();"
    assert repaired("waits.cu", HOST_WAITS) == [stream, device, device, stream]


def test_the_host_waits_for_an_upload(repaired):
    assert repaired("upload.cu", UPLOAD) == ["cudaDeviceSynchronize();"]


def test_a_script_waits_with_its_own_imports(repaired):
    assert repaired("waits.py", NUMBA) == ["side.synchronize()", "gpu.synchronize()"]


def test_cupy_arguments_get_the_kernels_types(repaired):
    assert repaired("scale.py", CUPY) == [
        "first = cupy.ones(8, dtype=cupy.float32)",
        "second = cupy.full((2, 4), 2, cupy.float32).ravel()",
        "[3.0] * 8, dtype=cupy.float32,",
        "scale((1,), (8,), (first, second, third, out, cupy.float32(1 / 2), cupy.float32(1)))",
    ]


def test_pycuda_arguments_get_the_kernels_types(repaired):
    assert repaired("add.py", PYCUDA)[:2] == [
        "a = gpuarray.to_gpu(ones.astype(numpy.float32))",
        "b = numpy.arange(8).astype(numpy.float32)",
    ]


@pytest.mark.parametrize(
    "made", ["cupy.ones(9)[1:]", "cupy.ones(8) + cupy.ones(8)", "cupy.ones(8); first = first * 2"]
)
def test_an_array_whose_type_no_one_call_decides_stays_prose(warpcheck, tmp_path, made):
    (tmp_path / "scale.py").write_text(CUPY.replace("cupy.ones(8)", made))
    run = warpcheck("--fix=fix.patch", "scale.py")
    assert ["edits" in finding for finding in run.findings] == [False, True, True, True, True]
    assert "repairs 4 of 5 findings" in run.stderr


def test_a_patch_keeps_the_bytes_of_its_file(warpcheck, nvcc, tmp_path):
    shell("git", "init", "-q", tmp_path)
    folder = tmp_path / "below the top"
    path = folder / "é 'x'" / "a b.cu"
    path.parent.mkdir(parents=True)
    path.write_text(EARLY_READ)
    program = nvcc(path, "-g", "-lineinfo")
    for encoded in [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("    ", "\t").encode("utf-8-sig"),
        lambda text: text.rstrip().encode("latin-1"),
    ]:
        path.write_bytes(encoded(EARLY_READ))
        run = warpcheck("--fix=my fix", program, cwd=folder)
        assert "git apply 'my fix'" in run.stderr
        assert "10 + cudaDeviceSynchronize();\n11 | for" in run.stderr
        shell("git", "apply", "my fix", cwd=folder)
        assert path.read_bytes() == encoded(WAITED)


def test_every_format_has_the_edit(warpcheck, built, tmp_path):
    files = [f"--sarif={tmp_path}/out.sarif", f"--html={tmp_path}/page.html"]
    run = warpcheck("./sum", cwd=built)
    (edit,) = run.findings[0]["edits"]
    assert (edit["line"], edit["old"], edit["new"]) == (10, "", "    cudaDeviceSynchronize();\n")
    assert run.findings[0]["tried"] is False

    saved = warpcheck("report", *files, tmp_path / "report-1.json", cwd=built)
    assert (saved.stderr, saved.findings) == (run.stderr, run.findings)
    assert "<code>+ cudaDeviceSynchronize();</code>" in (tmp_path / "page.html").read_text()
    (result,) = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    region = {"startLine": 10, "startColumn": 1, "endLine": 10, "endColumn": 1}
    assert result["fixes"][0]["artifactChanges"] == [
        {
            "artifactLocation": {"uri": "sum.cu"},
            "replacements": [{"deletedRegion": region, "insertedContent": {"text": edit["new"]}}],
        }
    ]


def test_sarif_meets_githubs_rules_without_source_lines(warpcheck, nvcc, built, tmp_path):
    program = nvcc(built / "sum.cu")
    warpcheck("--sarif=out.sarif", f"./{program.name}")
    (run,) = json.loads((tmp_path / "out.sarif").read_text())["runs"]
    for place in run["results"][0]["locations"] + run["results"][0]["relatedLocations"]:
        assert place["physicalLocation"]["artifactLocation"]["uri"] == program.name
        assert place["physicalLocation"]["region"] == {"startLine": 1}
    for rule in run["tool"]["driver"]["rules"]:
        assert 20 < len(rule["shortDescription"]["text"]) <= len(rule["fullDescription"]["text"])
        assert len(rule["fullDescription"]["text"]) <= 1024
        assert rule["id"] in rule["help"]["text"]


def test_a_file_outside_the_working_directory_is_left_out(warpcheck, built, tmp_path):
    run = warpcheck("--fix=fix.patch", built / "sum")
    assert "lies outside the working directory" in " ".join(run.stderr.split())
    assert "fix.patch is empty" in run.stderr
    assert not (tmp_path / "fix.patch").read_text()


def test_a_suppressed_finding_is_not_repaired(warpcheck, built, tmp_path):
    (tmp_path / "known").write_text("stream-race *\n")
    options = [f"--fix={tmp_path}/fix.patch", f"--suppressions={tmp_path}/known"]
    assert "there is no finding to repair" in warpcheck(*options, "./sum", cwd=built).stderr


def test_no_source_is_overwritten(warpcheck, tmp_path):
    (tmp_path / "sum.cu").write_text(EARLY_READ)
    os.link(tmp_path / "sum.cu", tmp_path / "other")
    for words in (["--fix", "sum.cu", "true"], ["--fix=other", "sum.cu"]):
        run = warpcheck(*words)
        assert (run.status, "would overwrite" in run.stderr) == (NOT_CHECKED, True)
    assert (tmp_path / "sum.cu").read_text() == EARLY_READ
