"""The cache of builds: what is taken from it, what must not be, and what it survives."""

import os
import shlex
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

PROGRAM = """\
#include <stdio.h>
#include "size.h"
#if __has_include("extra.h")
#include "extra.h"
#endif
#ifndef MORE
#define MORE 0
#endif
__global__ void add(int *total) {
    int unused;
    total[0] += threadIdx.x;
}
int main() {
    int *total;
    cudaMalloc(&total, sizeof(int));
    cudaMemset(total, 0, sizeof(int));
    add<<<1, 2>>>(total);
    printf("%d", SIZE + MORE);
}
"""

# It stands in for nvcc where only the cache's own behaviour matters.
QUICK_NVCC = """\
for word; do
    case $word in --output-file=*) output=${word#*=} ;; *.cu) source=$word ;; esac
done
{ echo '#!/bin/sh'; cat "$source"; } > "$output"
chmod +x "$output"
"""


class Project:
    """A folder with a cache of its own, and an nvcc that counts its runs."""

    def __init__(self, warpcheck, folder: Path):
        self.warpcheck, self.folder = warpcheck, folder
        self.entries, self.log = folder / "cache/builds", folder / "log"
        self.log.touch()
        self.set_nvcc(QUICK_NVCC)
        self.write("main.cu", "echo 1")

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def set_nvcc(self, script):
        self.write("bin/nvcc", f"#!/bin/sh\necho >> {shlex.quote(str(self.log))}\n{script}\n")
        (self.folder / "bin/nvcc").chmod(0o755)

    def run(self, *options, source="main.cu", **env):
        """What the program printed, and whether nvcc ran."""
        before = self.log.stat().st_size
        path = f"{self.folder}/bin:{os.environ['PATH']}"
        env = {"WARPCHECK_CACHE_DIR": str(self.entries.parent), "PATH": path} | env
        self.last = self.warpcheck(*options, source, env=env)
        return self.last.stdout.strip(), self.log.stat().st_size > before


@pytest.fixture
def project(warpcheck, tmp_path):
    return Project(warpcheck, tmp_path)


def test_a_second_run_starts_no_compiler_and_any_change_does(project, tmp_path):
    project.set_nvcc(
        f'exec {shutil.which("nvcc")} "$@" -L{Path(shutil.which("nvcc")).parent}/../lib'
    )
    project.write("main.cu", PROGRAM)
    project.write("include/size.h", "#define SIZE 1\n")
    options = ("--nvcc=-Iinclude", "--jobs=1", "--fix=fix.patch")

    def shown():
        lines = project.last.stderr.splitlines()[:-1]  # the last has the time
        return lines, project.last.findings, (tmp_path / "fix.patch").read_text()

    assert project.run(*options) == ("1", True)
    fresh = shown()
    assert '"unused" was declared but never referenced' in project.last.stderr
    assert "atomicAdd" in fresh[2]
    assert project.run(*options) == ("1", False)
    assert shown() == fresh

    header = (tmp_path / "include/size.h").stat()
    project.write("include/size.h", "#define SIZE 2\n")
    os.utime(tmp_path / "include/size.h", ns=(header.st_atime_ns, header.st_mtime_ns))
    assert project.run(*options) == ("2", True)
    project.write("size.h", "#define SIZE 3\n")  # it hides the other
    assert project.run(*options) == ("3", True)
    project.write("include/extra.h", "#define MORE 10\n")
    assert project.run(*options) == ("13", True)


def test_what_else_misses(project):
    assert [project.run(), project.run(UNRELATED="1")] == [("1", True), ("1", False)]
    assert project.run("--optimize")[1]
    assert project.run("--nvcc=-DX")[1]
    for name in ("NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "INCLUDES", "LIBRARY_PATH"):
        assert project.run(**{name: "x"})[1], name
    project.write("main.cu", "echo 2")
    assert project.run() == ("2", True)
    project.write("main.cu", "echo 1")
    assert project.run() == ("1", False)

    project.write("bin/cat", "#!/bin/sh\necho echo 3")  # a tool of nvcc's, now earlier in PATH
    (project.folder / "bin/cat").chmod(0o755)
    assert project.run() == ("3", True)
    project.set_nvcc(QUICK_NVCC + "# a newer release")
    assert project.run()[1]


@pytest.mark.parametrize(
    ("source", "before"),
    [
        ("echo 1 # __TIME__", ""),
        ("echo 1", "cat notes; date +%N | dd of=notes conv=notrunc,nocreat status=none"),
    ],
    ids=["clock", "input changed meanwhile"],
)
def test_a_build_that_may_differ_is_not_kept(project, source, before):
    project.write("notes", "")
    project.write("main.cu", source)
    project.set_nvcc(f"{before}\n{QUICK_NVCC}")
    assert [project.run(), project.run()] == [("1", True)] * 2


def test_a_file_that_the_build_leaves_comes_back(project):
    project.set_nvcc(QUICK_NVCC + "echo kept > main.ptx")
    assert [project.run()[1], project.run()[1]] == [True, False]
    (project.folder / "main.ptx").unlink()
    project.run()
    assert (project.folder / "main.ptx").exists()


def test_a_failed_build_is_not_kept(project):
    project.set_nvcc(QUICK_NVCC + "exit 1")
    assert [project.run(), project.run()] == [("", True)] * 2


@pytest.mark.parametrize("damage", [lambda b: b[:-2] + b"7" + b[-1:], lambda b: b[:30]])
def test_a_damaged_entry_is_replaced(project, damage):
    project.run()
    (entry,) = project.entries.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [project.run(), project.run()] == [("1", True), ("1", False)]


def test_it_is_private(project):
    project.run()
    for path in (project.entries.parent, project.entries, *project.entries.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    project.entries.chmod(0o777)
    assert project.run() == ("1", True)


def test_its_place(project, tmp_path):
    project.run(WARPCHECK_CACHE_DIR="", XDG_CACHE_HOME=str(tmp_path / "xdg"))
    project.run(WARPCHECK_CACHE_DIR="", XDG_CACHE_HOME="", HOME=str(tmp_path / "home"))
    for folder in ("xdg/warpcheck/builds", "home/.cache/warpcheck/builds"):
        assert len([*(tmp_path / folder).iterdir()]) == 1
    assert project.run(WARPCHECK_CACHE_DIR=str(tmp_path / "main.cu/cache")) == ("1", True)


def test_it_can_be_turned_off(project):
    assert project.run("--no-cache") == project.run(WARPCHECK_CACHE_SIZE="0") == ("1", True)
    assert not project.entries.exists()
    project.run()
    assert project.run("--no-cache") == ("1", True)


def test_the_least_recently_used_go_first(project):
    def compiles(number, size=400_000):
        project.write("main.cu", f"echo {number} #" + "x" * size)
        printed, has_compiled = project.run(WARPCHECK_CACHE_SIZE="1M")
        assert printed == str(number)
        return has_compiled

    assert compiles(1)
    project.write("cache/builds/notes.txt", "the user's")
    assert [compiles(n) for n in (2, 1, 3, 1, 2)] == [True, False, True, False, True]
    assert compiles(4, size=2_000_000)
    assert sum(entry.stat().st_size for entry in project.entries.iterdir()) <= 1 << 20
    assert (project.entries / "notes.txt").exists()


def test_a_build_that_cannot_be_traced_runs_and_is_not_kept(project):
    """A process has one tracer at most, and here another cached build is the first."""
    inner = '"$TMPDIR/../warpcheck-cached" "" "$TMPDIR/none" sh -c "echo inner; :>$TMPDIR/none"'
    project.set_nvcc(f"{inner}\n{QUICK_NVCC}")
    assert project.run() == ("1", True)
    assert project.last.stderr.startswith("inner\n")
    assert len([*project.entries.iterdir()]) == 1


def test_parallel_runs(project):
    for number in range(3):
        project.write(f"{number}.cu", f"echo {number} #" + "x" * 400_000)
    env = {"PATH": f"{project.folder}/bin:{os.environ['PATH']}", "WARPCHECK_CACHE_SIZE": "1M"}
    env["WARPCHECK_CACHE_DIR"] = str(project.entries.parent)
    with ThreadPoolExecutor(6) as pool:
        runs = pool.map(lambda n: project.warpcheck(f"{n % 3}.cu", env=env), range(18))
    assert [run.stdout for run in runs] == [f"{n % 3}\n" for n in range(18)]


# --- Scripts

CUPY = """\
import cupy as cp
compile_program, compiled = cp.cuda.compiler.nvrtc.compileProgram, []
class Counting:
    def __getattr__(self, name): return getattr(cp.cuda.nvrtc, name)
    def compileProgram(self, *args): compiled.append(1); compile_program(*args)
cp.cuda.compiler.nvrtc = Counting()
a = cp.arange(4, dtype=cp.int32) + 1
fill = cp.RawKernel('''
extern "C" __global__ void fill(int *a) { a[threadIdx.x] = 1; }''', "fill")
fill((1,), (5,), (a,))
print(bool(compiled))
"""

NUMBA = """\
from numba import cuda
from numba.cuda.cudadrv.nvvm import CompilationUnit
compile_unit, compiled = CompilationUnit.compile, []
CompilationUnit.compile = lambda unit: compiled.append(1) or compile_unit(unit)
@cuda.jit
def fill(a): a[cuda.threadIdx.x] = 1
fill[1, 5](cuda.device_array(4, "int32"))
print(bool(compiled))
"""

PYCUDA = """\
import os, pycuda.autoinit, pycuda.compiler, pycuda.driver
before = os.path.getsize("log")
module = pycuda.compiler.SourceModule('''
__global__ void fill(int *a) { a[threadIdx.x] = 1; }''')
module.get_function("fill")(pycuda.driver.mem_alloc(16), block=(5, 1, 1))
print(os.path.getsize("log") > before)
"""


@pytest.mark.usefixtures("own_python")
@pytest.mark.parametrize("script", [CUPY, NUMBA, PYCUDA], ids=["cupy", "numba", "pycuda"])
def test_a_scripts_kernels_are_compiled_once_for_each_place(project, script):
    project.set_nvcc(f'exec {shutil.which("nvcc")} "$@"')
    for name in ("one.py", "two.py"):
        project.write(name, script)
    assert project.run(source="one.py")[0] == "True", project.last.stderr
    fresh = project.last.findings
    assert project.run(source="one.py")[0] == "False"
    assert project.last.findings == fresh
    assert project.run(source="two.py")[0] == "True"
    assert project.last.findings[0]["locations"][0]["file"].endswith("two.py")


@pytest.mark.usefixtures("own_python")
def test_a_header_of_a_cupy_kernel_is_read_anew(project):
    project.write(
        "one.py",
        """\
import cupy as cp
a = cp.empty(1, cp.int32)
code = '#include "size.h"\\nextern "C" __global__ void put(int *a) { *a = SIZE; }'
cp.RawKernel(code, "put", options=("-Iinclude",))((1,), (1,), (a,))
print(a.get()[0])
""",
    )
    for size in "12":
        project.write("include/size.h", f"#define SIZE {size}\n")
        assert project.run(source="one.py")[0] == size, project.last.stderr
