"""What reports say: whole snapshots, and the rules for merging, naming and showing users' text.

Each program in snapshots/ has its report beside it. After a deliberate change of wording, run with
UPDATE_SNAPSHOTS=1 and read the difference.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

SNAPSHOTS = Path(__file__).resolve().parent / "snapshots"

OVERRUN = """\
__global__ void fill(float *out, int n)
{
    out[threadIdx.x + n] = 1; // déjà vu
}

int main()
{
    float *cells;
    cudaMalloc(&cells, 8 * sizeof(float));
    fill<<<1, 4>>>(cells, 6);
}
"""


def steady(report: str) -> str:
    """The report, without what depends on the machine or on how the engine batches its work."""
    report = re.sub(r" in [\d.]+ s", " in _ s", report)
    return re.sub(r"seen \d+ times", "seen _ times", report)


def lines_of(finding, *roles: str) -> set[int]:
    return {place["line"] for place in finding["locations"] if place["role"] in roles}


@pytest.fixture
def source(tmp_path):
    def write(text: str, name="program.cu") -> Path:
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize("program", sorted(SNAPSHOTS.glob("*.cu")), ids=lambda path: path.stem)
def test_snapshot(warpcheck, tmp_path, program):
    shutil.copy(program, tmp_path)
    run = warpcheck("--jobs=1", "--nvcc=-w", program.name)
    # What comes before the first finding is the program's own, such as an assertion's message.
    report = steady(run.stderr[run.stderr.index("error[") :])

    saved = program.with_suffix(".txt")
    if os.environ.get("UPDATE_SNAPSHOTS"):
        saved.write_text(report)
    assert report == saved.read_text()
    assert run.status == 1


def test_json_holds_what_the_text_says(warpcheck, source):
    path = source(OVERRUN)
    run = warpcheck(path)

    assert (run.report["version"], run.report["device"]) == (1, "cpu")
    assert run.report["launches"] == {"checked": 1, "unchecked": 0, "skipped": 0, "in_libraries": 0}
    (finding,) = run.findings
    assert (finding["kind"], finding["severity"], finding["count"]) == ("out-of-bounds", "error", 2)
    places = [(place["role"], place["file"], place["line"]) for place in finding["locations"]]
    assert places[0] == ("write", str(path), 3)
    assert sorted(places[1:]) == [("allocation", str(path), 9), ("launch", str(path), 10)]
    unwrapped = " ".join(run.stderr.split())
    for text in [finding["message"], finding["why"], finding["fix"], *finding["notes"]]:
        assert text in unwrapped


@pytest.mark.parametrize("mode", [[], ["--optimize"]], ids=["debug", "optimized"])
def test_host_lines_are_the_users_through_helpers_and_templates(warpcheck, source, mode):
    path = source("""\
template <class T> __global__ void fill(T *out)
{
    out[threadIdx.x] = 1;
}

template <class T> T *allocate(int n)
{
    T *made;
    cudaMalloc(&made, n * sizeof(T));
    return made;
}

__attribute__((noinline)) void fill(float *out, int threads)
{
    fill<<<1, threads>>>(out);
}

int main()
{
    fill(allocate<float>(4), 8);
    fill(allocate<float>(2), 8);
}
""")
    findings = warpcheck(*mode, path).findings

    assert [lines_of(finding, "write") for finding in findings] == [{3}, {3}]
    assert [lines_of(finding, "launch") for finding in findings] == [{15}, {15}]
    made = [place for found in findings for place in found["locations"] if place["line"] == 9]
    assert [place["callers"][0]["line"] for place in made] == [20, 21]


def test_one_mistake_is_one_finding_across_kernels_launches_and_processes(warpcheck, nvcc, source):
    path = source("""\
__global__ void fill(int *out) { out[threadIdx.x] = 1; }
__global__ void bump(int *out) { out[threadIdx.x] = 2; }

int main()
{
    int *cells;
    cudaMalloc(&cells, 31 * sizeof(int));
    for (int round = 0; round < 3; round++) {
        fill<<<1, 32>>>(cells);
        bump<<<1, 32>>>(cells);
    }
}
""")
    run = warpcheck("sh", "-c", '"$0"; "$0"', nvcc(path, "-g", "-lineinfo"))

    (finding,) = run.findings
    assert finding["count"] == 12
    assert lines_of(finding, "write") == {1, 2}
    assert run.report["launches"]["checked"] == 12


def test_races_that_share_a_line_merge_the_same_way_each_time(warpcheck, nvcc, source):
    path = source("""\
__global__ void blur(int *cells, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int left = cells[(i + n - 1) % n];
    int right = cells[(i + 1) % n];
    cells[i] = left + right + i;
}

int main()
{
    int *cells, n = 1 << 14;
    cudaMalloc(&cells, n * sizeof(int));
    cudaMemset(cells, 0, n * sizeof(int));
    blur<<<n / 64, 64>>>(cells, n);
}
""")
    program = nvcc(path, "-g", "-lineinfo")
    for _ in range(20):
        (race,) = warpcheck("--jobs=4", program).findings
        assert (lines_of(race, "read"), lines_of(race, "write")) == ({4, 5}, {6})


def test_a_read_that_raced_is_not_also_unwritten(warpcheck, source):
    path = source("""\
__global__ void reverse(int *out)
{
    __shared__ int values[128];
    values[threadIdx.x] = threadIdx.x;
    if (values[127 - threadIdx.x] > 5)
        out[threadIdx.x] = 1;
}

int main()
{
    int *out;
    cudaMalloc(&out, 128 * sizeof(int));
    reverse<<<1, 128>>>(out);
}
""")
    assert warpcheck(path).kinds == ["shared-race"]


def test_a_build_without_lines_names_the_kernel_and_says_how_to_get_them(warpcheck, nvcc, source):
    run = warpcheck(nvcc(source(OVERRUN)))

    assert run.kinds == ["out-of-bounds"]
    assert "element 8 of the allocation" in run.stderr
    assert "in fill, 1 block of 4 threads, launched in main()" in run.stderr
    assert "-g -lineinfo" in run.stderr


def test_a_source_that_is_gone_leaves_its_lines(warpcheck, nvcc, source):
    path = source(OVERRUN)
    program = nvcc(path, "-g", "-lineinfo")
    path.unlink()
    run = warpcheck(program)

    assert lines_of(run.findings[0], "write") == {3}
    assert "program.cu:3" in run.stderr


def test_line_ends_tabs_and_encodings_change_nothing(warpcheck, nvcc, source):
    path = source(OVERRUN)
    program = nvcc(path, "-g", "-lineinfo")
    clean = warpcheck(program)
    assert "déjà vu" in clean.stderr

    for variant in [
        OVERRUN.replace("\n", "\r\n").encode(),
        OVERRUN.replace("    ", "\t").encode(),
        OVERRUN.encode("utf-8-sig"),
        OVERRUN.encode("latin-1"),
    ]:
        path.write_bytes(variant)
        run = warpcheck(program)
        assert steady(run.stderr) == steady(clean.stderr)
        assert run.findings == clean.findings


def test_paths_with_spaces_and_accents(warpcheck, source):
    path = source(OVERRUN, "mes données/café noir.cu")
    run = warpcheck(path)

    assert {place["file"] for place in run.findings[0]["locations"]} == {str(path)}
    assert "--> mes données/café noir.cu:3" in run.stderr
    assert "out[8]" in run.stderr


def test_control_codes_in_the_source_do_not_reach_the_terminal(warpcheck, source):
    hostile = '\x1b[2J \x07 \x9b \u202e "'
    run = warpcheck("--nvcc=-w", source(OVERRUN.replace("déjà vu", hostile)))

    assert '// ?[2J ? ? ? "' in run.stderr
    assert run.findings[0]["locations"][0]["source"].endswith(hostile)
