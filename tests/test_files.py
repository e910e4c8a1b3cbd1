"""Unusual file names, encodings and line endings give the same report as ordinary ones."""

import codecs
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import COMMAND, NOT_CHECKED

PROGRAM = {
    "main.cu": """\
#include "kernels.h" // NOTE
void launch_mark(int *flags);

/* NOTE
   goes on */
int main()
{
    float *samples, *total;
    int *flags;
    cudaMalloc(&samples, COUNT); // NOTE
    cudaMalloc(&total, sizeof(float));
    cudaMalloc(&flags, sizeof(int));
    cudaMemset(total, 0, sizeof(float));
    launch_mark(flags);
    add_up<<<2, TILE>>>(samples, total);
}
""",
    "mark.cu": """\
__global__ void mark(int *flags)
{
    flags[0] = threadIdx.x; // NOTE warpcheck: ignore global-race, any will do
}
void launch_mark(int *flags) { mark<<<1, 2>>>(flags + 0); mark<<<0, 1>>>(flags); }
""",
    "include/kernels.h": """\
#define TILE \\
    64
#define COUNT 128 // NOTE
__global__ void add_up(float *samples,
                       float *total)
{
    __shared__ float tile[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    samples[i] = 1; // NOTE
    tile[threadIdx.x] = i;
    if (threadIdx.x == 0)
        total[0] += tile[TILE - 1]; }
""",
}

SCRIPT = {
    "main.py": '''\
# NOTE
import sys
from pathlib import Path
import numpy as np
import pycuda.autoprimaryctx
import pycuda.gpuarray as gpuarray
from pycuda.compiler import SourceModule
import cupy as cp
from numba import cuda

@cuda.jit
def add_up(total, seen):  # NOTE
    if cuda.threadIdx.x == 0:
        total[0] += 1
    seen[0] = cuda.threadIdx.x  # warpcheck: ignore global-race

IN_SCRIPT = """
extern "C" __global__ void scale(float *values) // NOTE
{
    values[threadIdx.x] = \\\\
        2;
}"""

total, seen = cuda.to_device(np.zeros(1)), cuda.to_device(np.zeros(1))
add_up[2, 2](total, seen)
values = gpuarray.zeros(4, np.float64)
SourceModule(IN_SCRIPT, no_extern_c=True).get_function("scale")(values, block=(4, 1, 1))
in_file = (Path(__file__).parent / "fill.cu").read_bytes().decode(sys.argv[1])
cells = cp.empty(4, "i4")
cp.RawKernel(in_file, "fill")((1,), (5,), (cells,))
''',
    "fill.cu": """\
extern "C" __global__ void fill(int *cells) // NOTE
{
    cells[threadIdx.x] = 1; // NOTE
}
""",
}


def clean(text: str, name: str) -> bytes:
    return text.replace("NOTE", "déjà vu").encode()


def as_on_windows(text: str, name: str) -> bytes:
    return codecs.BOM_UTF8 + clean(text, name).rstrip().replace(b"\n", b"\r\n")


def in_latin_1_with_tabs(text: str, name: str) -> bytes:
    if name.endswith(".py"):  # Python requires the encoding to be declared
        text = text.replace("NOTE", "coding: latin-1", 1)
    tabbed = clean(text, name).decode().replace("    ", "\t").replace(": ignore ", ":\tignore\t")
    return tabbed.replace(" = ", "\t=\t").encode("latin-1")


def with_carriage_returns(text: str, name: str) -> bytes:
    return clean(text, name).replace(b"\n", b"\r")


def report_on(files, folder: Path, save, *arguments: str, prefix=""):
    """The JSON report, with the folder and the prefix of names taken out."""
    for name, text in files.items():
        path = folder / (prefix + name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(save(text, name))
    scratch, saved = folder / "scratch", folder / "report.json"
    scratch.mkdir()
    run = subprocess.run(
        [COMMAND, "--device=cpu", "--jobs=1", f"--json={saved}", "--log-file=log", *arguments],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(scratch)},
        capture_output=True,
        check=False,
    )
    assert run.returncode == 1, run.stderr.decode(errors="replace")
    assert b"Traceback" not in run.stderr, run.stderr.decode(errors="replace")
    assert list(scratch.iterdir()) == []
    assert not (folder / "ran").exists()
    report = json.loads(saved.read_text()) | {"seconds": 0, "program": ""}
    for finding in report["findings"]:  # edits keep the file's own line ends and indentation
        finding["edits"] = [edit["new"].split()[:1] for edit in finding.get("edits", [])]
    try:
        shown_folder = os.fsencode(folder).decode()
    except UnicodeDecodeError:
        shown_folder = os.fsencode(folder).decode("latin-1")
    return without(report, shown_folder, prefix)


def without(value, folder: str, prefix: str):
    if isinstance(value, dict):
        return {key: without(item, folder, prefix) for key, item in value.items()}
    if isinstance(value, list):
        return [without(item, folder, prefix) for item in value]
    return value.replace(folder, "").replace(prefix, "") if isinstance(value, str) else value


def report_on_program(folder: Path, save=clean, prefix=""):
    """A prefix is tested with relative names, so that it starts the argument."""
    start = prefix or f"{folder}/"
    flags = shlex.join([f"-I{start}include", f"{'./' if prefix else ''}{start}mark.cu"])
    arguments = [f"--nvcc={flags}", "--", f"{start}main.cu"]
    return report_on(PROGRAM, folder, save, *arguments, prefix=prefix)


def report_on_script(folder: Path, save=clean):
    encoding = "latin-1" if save is in_latin_1_with_tabs else "utf-8"
    return report_on(SCRIPT, folder, save, sys.executable, "main.py", encoding)


@pytest.fixture(scope="module")
def clean_program_report(tmp_path_factory):
    report = report_on_program(tmp_path_factory.mktemp("clean"))
    kinds = [finding["kind"] for finding in report["findings"]]
    assert kinds == ["api-error", "out-of-bounds", "shared-race", "global-race"]
    assert report["suppressed"] == 1
    assert "samples has 128 bytes" in report["findings"][1]["message"]
    return report


@pytest.fixture(scope="module")
def clean_script_report(tmp_path_factory):
    report = report_on_script(tmp_path_factory.mktemp("clean"))
    kinds = [finding["kind"] for finding in report["findings"]]
    assert kinds == ["global-race", "type-mismatch", "out-of-bounds"]
    assert report["suppressed"] == 1
    assert report["findings"][2]["locations"][0]["file"] == "/fill.cu"
    return report


SPACES = "my prøject (copy) 日本"
SHELL = 'it\'s "$HOME" `touch ran` $(touch ran) a,b\\'
LATIN_1 = os.fsdecode(b"caf\xe9")


@pytest.mark.parametrize(
    ("folder", "prefix", "save"),
    [
        (SPACES, "-é l'a ", as_on_windows),
        (SHELL, "$x,`y` ", in_latin_1_with_tabs),
        (LATIN_1, "", with_carriage_returns),
    ],
    ids=["spaces-windows", "shell-latin-1", "latin-1-mac"],
)
def test_a_program_is_reported_alike(clean_program_report, tmp_path, folder, prefix, save):
    assert report_on_program(tmp_path / folder, save, prefix) == clean_program_report


@pytest.mark.parametrize(
    ("folder", "save"),
    [(SPACES, as_on_windows), (SHELL, in_latin_1_with_tabs), (LATIN_1, with_carriage_returns)],
    ids=["spaces-windows", "shell-latin-1", "latin-1-mac"],
)
def test_a_script_is_reported_alike(clean_script_report, tmp_path, folder, save):
    assert report_on_script(tmp_path / folder, save) == clean_script_report


SMALL_OVERRUN = """__global__ void fill(int *a) { a[threadIdx.x] = 1; }
int main() { int *a; cudaMalloc(&a, 4); fill<<<1, 2>>>(a); }
"""


def test_a_name_in_capitals_and_a_folder_where_nothing_may_run(tmp_path):
    (tmp_path / "MAIN.CU").write_text(SMALL_OVERRUN)
    (tmp_path / "noexec").mkdir()
    mount = "mount -t tmpfs -o noexec none noexec"
    apart = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*apart, mount], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this machine allows no mount namespace")
    words = [*apart, f'{mount} && TMPDIR=$PWD/noexec "$0" MAIN.CU', COMMAND]
    run = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert "error[out-of-bounds]" in run.stderr
    assert "MAIN.CU:1" in run.stderr


def test_a_scripts_name_may_start_with_a_dash(warpcheck, tmp_path):
    (tmp_path / "-c.py").write_text("print('ran')\n")
    (tmp_path / "python").symlink_to(sys.executable)
    assert warpcheck("--", "-c.py", env={"PATH": str(tmp_path)}).stdout == "ran\n"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["main.cu", "main.py"])
def test_a_source_in_utf_16_is_named(warpcheck, tmp_path, name, encoding):
    (tmp_path / name).write_text((PROGRAM | SCRIPT)[name], encoding)
    run = warpcheck(name)
    assert run.status == NOT_CHECKED
    assert f"{name} is saved as UTF-16" in run.stderr
    assert len(run.stderr.splitlines()) == 1


def test_a_header_in_utf_16_is_named(warpcheck, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "main.cu").write_text('#include "outer.h"\nint main() { return ZERO; }\n')
    (tmp_path / "outer.h").write_text('#pragma once\n#include "outer.h"\n#include <inner.h>\n')
    (tmp_path / "include/inner.h").write_text("#define ZERO 0\n", "utf-16")
    run = warpcheck("--nvcc=-I include", "main.cu")
    assert run.status == NOT_CHECKED
    assert "include/inner.h is saved as UTF-16" in run.stderr.splitlines()[-1]
