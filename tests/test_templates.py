"""Template libraries inside the project: whose line is shown, and whose race it is."""

import shutil
import sys
from pathlib import Path

import pytest
from conftest import assert_refused, module, shell

TEMPLATES = Path(__file__).resolve().parent / "templates"


@pytest.fixture(params=["-G", "-lineinfo"])
def project(request, once) -> Path:
    def build(folder):
        (folder / "library").mkdir()
        shutil.copy(TEMPLATES / "loops.cuh", folder / "library")
        shutil.copy(TEMPLATES / "user.cu", folder)
        flags = ["-g", request.param, "--extended-lambda", "-arch=compute_80"]
        shell("nvcc", *flags, "user.cu", "-o", "program", cwd=folder)

    return once(f"templates{request.param}", build)


@pytest.fixture
def check(warpcheck, project):
    return lambda way, *more: warpcheck("--library=library", *more, "./program", way, cwd=project)


def line(mark: str) -> int:
    lines = (TEMPLATES / "user.cu").read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if text.endswith(f"<- {mark}"))


def accesses(finding) -> set[tuple[str, int]]:
    places = [place for place in finding["locations"] if place["role"] in ("read", "write")]
    return {(Path(place["file"]).name, place["line"]) for place in places}


def last_line(run) -> str:
    return str(run.stderr.splitlines()[-1])


def test_a_librarys_own_races_are_counted_and_fail_nothing(check, warpcheck, project, tmp_path):
    run = check("correct", "--warnings-as-errors")
    assert (run.kinds, run.status) == ([], 0), run.stderr
    assert "library-race" in run.report["exemptions"]
    counted = "2 races inside library, on its own memory, not shown (--own-code=library shows them)"
    assert counted in last_line(run)
    saved = tmp_path / "report-1.json"
    assert "4 races inside library" in last_line(warpcheck("report", saved, saved, cwd=project))


def test_a_claimed_library_shows_its_races(check):
    run = check("correct", "--own-code=library")
    assert (sorted(run.kinds), run.status) == (["global-race", "shared-race"], 1), run.stderr
    assert {file for each in run.findings for file, _ in accesses(each)} == {"loops.cuh"}


def test_a_lambda_deep_in_a_stack_is_the_users_and_names_its_kernel(check):
    (race,) = check("lambda").findings
    assert accesses(race) == {("user.cu", line("body"))}
    assert race["kernel"] == f"the lambda at user.cu:{line('lambda')}"
    assert race["context"].endswith(f"launched at user.cu:{line('launch')}")


def test_a_librarys_race_on_the_users_data_is_shown_at_the_call(check):
    (race,) = check("scatter").findings
    assert accesses(race) == {("user.cu", line("scatter"))}
    assert race["kernel"] == "scatter"
    assert "indices that repeat" in race["fix"]


def test_a_race_between_two_calls_on_the_users_array(check):
    (race,) = check("reverse").findings
    assert accesses(race) == {("user.cu", line("store")), ("user.cu", line("fetch"))}


def test_a_race_within_one_call_on_the_librarys_variable(check):
    run = check("choose")
    assert run.kinds == [], run.stderr
    assert "1 race inside library" in last_line(run)


def test_a_callback_on_the_librarys_memory_is_part_of_its_race(check):
    run = check("join")
    assert run.kinds == [], run.stderr
    assert "inside library" in last_line(run)


def test_two_lambdas_of_one_template_are_told_apart(check):
    (race,) = check("streams").findings
    for mark in ("clear", "set"):
        assert f"the lambda at user.cu:{line(mark)}" in race["message"]


def test_a_split_shared_array_keeps_its_indices(check):
    text = check("corners").stderr
    for words in ("ends[3] while", "ends is int[4]", "grid[1][2] while", "grid is int[2][3]"):
        assert words in text


@pytest.mark.parametrize(("scope", "severity"), [("Kokkos", "warning"), ("KokkosApp", "error")])
def test_without_lines_a_race_that_may_be_the_librarys(warpcheck, nvcc, tmp_path, scope, severity):
    (tmp_path / "bare.cu").write_text(f"""
        namespace {scope} {{
        __global__ void cuda_each() {{ extern __shared__ int last[]; *last = threadIdx.x; }}
        }}
        int main() {{ {scope}::cuda_each<<<1, 64, 4>>>(); cudaDeviceSynchronize(); }}""")
    (race,) = warpcheck(nvcc(tmp_path / "bare.cu", "-arch=compute_80")).findings
    assert race["severity"] == severity
    assert ("line information" in race["fix"]) == (severity == "warning")


KOKKOS = "Kokkos_Core.hpp Kokkos_Core_fwd.hpp"
CHECKOUT = "core/src/Kokkos_Core.hpp core/src/Kokkos_Core_fwd.hpp"
CUTLASS = "cutlass/cutlass.h cutlass/numeric_types.h"


@pytest.fixture
def race_in(launch, tmp_path):
    """Runs a kernel whose blocks race on a variable that its own file declares."""

    def run(file, beside="", *options):
        for path in (tmp_path / "third" / name for name in (file, *beside.split())):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("__device__ int last;\n__global__ void k() { last = blockIdx.x; }\n")
        before = f'.file 1 "{tmp_path}/third/{file}"\n.global .b32 last;'
        body = ".loc 1 2 0\nmov.b32 %r, %ctaid.x; st.global.b32 [last], %r;"
        return launch(module(body, before), 2, options=options)

    return run


@pytest.mark.parametrize(
    ("name", "file", "beside"),
    [
        ("Kokkos", "Cuda/Kokkos_Loop.hpp", KOKKOS),
        ("Kokkos", "algorithms/src/sort.hpp", CHECKOUT),
        ("CUTLASS", "cutlass/gemm/loop.h", CUTLASS),
        ("CuTe", "cute/arch/loop.hpp", "cute/tensor.hpp cute/layout.hpp"),
        ("ThunderKittens", "ops/warp/loop.cuh", "kittens.cuh ops/ops.cuh"),
        ("RAJA", "RAJA/policy/loop.hpp", "RAJA/RAJA.hpp RAJA/util/macros.hpp"),
        ("CuPy", "cupy/loop.cuh", "cupy/carray.cuh cupy/complex.cuh"),
    ],
)
def test_a_library_is_known_by_its_headers(race_in, name, file, beside):
    run = race_in(file, beside)
    assert (run.status, run.report["library_races"]) == (0, [{"library": name, "count": 1}])
    assert race_in(file, beside, f"--own-code={name.lower()}").kinds == ["global-race"]


@pytest.mark.parametrize(
    ("file", "beside"),
    [
        ("kokkos/Kokkos_Helpers.hpp", ""),
        ("solver.hpp", KOKKOS),
        ("example/Kokkos_Demo.cpp", CHECKOUT),
        ("cutlass/my_gemm.h", ""),
        ("cutlass_extensions/gemm.h", CUTLASS),
        ("cute/tensor.hpp", ""),
        ("common/mine.cuh", "kittens.cuh"),
    ],
)
def test_a_file_with_a_similar_name_stays_the_users(race_in, file, beside):
    assert race_in(file, beside).kinds == ["global-race"]


def test_the_closer_of_two_paths_decides(race_in):
    assert race_in("a/k.cuh", "", "--library=third", "--own-code=third/a").status == 1
    assert race_in("a/k.cuh", "", "--library=third/a", "--own-code=third").status == 0
    assert race_in("ab/k.cuh", "", "--library=third/a").status == 1


@pytest.mark.parametrize("option", ["--library", "--own-code"])
def test_a_path_that_is_missing_is_refused(warpcheck, option):
    assert_refused(warpcheck(f"{option}=no/such", "true"), option, "no/such")


def test_cupys_own_kernel_is_shown_at_the_scripts_call(warpcheck, tmp_path):
    script = "import cupy as cp\na = cp.zeros(4)\nat = cp.zeros(64, int)\na[at] = cp.arange(64.0)\n"
    (tmp_path / "script.py").write_text(script)
    (race,) = warpcheck(sys.executable, "script.py").findings
    assert accesses(race) == {("script.py", 4)}
    assert "indices that repeat" in race["fix"]
    (race,) = warpcheck("--own-code=cupy", sys.executable, "script.py").findings
    assert all(file.startswith("generated") for file, _ in accesses(race))


UNAWAITED_COPY = """
#include <cuda/ptx>
static __global__ void copy_tile(const int *in, int *out)
{
    __shared__ alignas(16) int tile[32];
    __shared__ uint64_t arrived;
    namespace ptx = cuda::ptx;
    if (threadIdx.x == 0) {
        ptx::mbarrier_init(&arrived, 1);
        ptx::fence_proxy_async();
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                       &arrived, sizeof tile);
        ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in, sizeof tile, &arrived);
    }
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x];
    while (!ptx::mbarrier_try_wait_parity(&arrived, 0)) {}
}
inline void copy(const int *in, int *out) { copy_tile<<<1, 32>>>(in, out); }
"""


def test_a_librarys_missing_wait_is_an_error_and_is_laid_at_its_door(warpcheck, tmp_path):
    (tmp_path / "tiles.cuh").write_text(UNAWAITED_COPY)
    (tmp_path / "user.cu").write_text(
        '#include "tiles.cuh"\n'
        "int main() { int *x; cudaMalloc(&x, 256); cudaMemset(x, 0, 256); copy(x, x + 32); }\n"
    )
    run = warpcheck("--arch=sm_90", "--library=tiles.cuh", "user.cu")
    assert run.kinds == ["shared-race"], run.stderr
    assert "tell the library's authors" in run.findings[0]["fix"]
