"""What only a real GPU can show. `make test-gpu` runs these, and the others marked for a GPU."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from cases import CASES, SAMPLE_CASES, assert_verdict
from conftest import NOT_CHECKED, started

pytestmark = pytest.mark.gpu

PROGRAMS = Path(__file__).resolve().parent / "gpu"
EXAMPLES = PROGRAMS.parent.parent / "examples"
TRAINING = PROGRAMS / "training.py"
PRODUCT = PROGRAMS / "pipelined_product.py"


@pytest.mark.parametrize("case", [case for case in CASES if case.suits_gpu], ids=str)
def test_cases(warpcheck, case):
    assert_verdict(case, warpcheck("--device=gpu", *case.arguments))


@pytest.mark.parametrize("case", [case for case in SAMPLE_CASES if case.suits_gpu], ids=str)
def test_prebuilt_and_by_default(warpcheck, nvcc, case):
    run = warpcheck("--device=auto", nvcc(case.path, "-g", "-lineinfo", "-arch=sm_75", *case.flags))
    assert_verdict(case, run)
    assert run.report["device"] == "gpu"


def test_a_librarys_call_is_counted_and_raises_no_alarm(warpcheck):
    run = warpcheck("--device=gpu", "--nvcc=-lcublas", PROGRAMS / "beside_cublas.cu")
    assert (run.findings, run.stdout, run.status) == ([], "ok\n", 0), run.stderr
    assert run.report["launches"]["checked"] == 1
    assert run.report["library_calls"] == 1


def test_a_kernel_with_no_ptx_does_not_pass(warpcheck, nvcc):
    run = warpcheck("--device=gpu", nvcc(EXAMPLES / "factorials/repaired.cu", "-arch=native"))
    assert run.status == NOT_CHECKED, run.stderr
    assert "no PTX" in run.report["notices"][0]["message"]


def test_a_shadow_that_does_not_fit_is_refused(warpcheck):
    run = warpcheck("--device=gpu", PROGRAMS / "fills_the_device.cu")
    assert run.status == NOT_CHECKED, run.stderr
    assert "no room" in run.stderr
    assert "--kernel-name-exclude" in run.stderr


def test_a_long_launch_shows_the_blocks_done_and_the_time_left(nvcc):
    ours, theirs = pty.openpty()
    program, env = nvcc(PROGRAMS / "long_launch.cu"), os.environ | {"TERM": "xterm"}
    with started("--device=gpu", program, stderr=theirs, env=env) as process:
        shown = os.read(ours, 4096)
        assert process.communicate()[0] == "ok\n"
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"warpcheck: doze, [1-9]\d* of \d+ blocks, \d+ s left", shown)


def lines_marked(mark: str, script: Path = TRAINING) -> list[int]:
    lines = enumerate(script.read_text().splitlines(), 1)
    return [number for number, line in lines if line.endswith(f" {mark}")]


def first_lines(run) -> list[tuple[str, Path, int]]:
    places = [(finding["kind"], finding["locations"][0]) for finding in run.findings]
    return [(kind, Path(place["file"]), place["line"]) for kind, place in places]


def test_races_in_a_pytorch_extension_and_a_triton_kernel(warpcheck):
    run = warpcheck("--device=gpu", sys.executable, TRAINING)
    expected = [("global-race", TRAINING, line) for line in lines_marked("races")]
    assert (first_lines(run), run.status) == (expected, 1), run.stderr
    assert "atomicAdd" in run.findings[0]["fix"]
    assert "tl.atomic_add" in run.findings[1]["fix"]
    assert "tiled-kernel" in run.report["exemptions"]


def test_an_overrun_of_a_tensor_is_seen_through_the_allocator(warpcheck):
    run = warpcheck("--device=gpu", sys.executable, TRAINING, "--fixed", "--overrun")
    assert first_lines(run) == [("out-of-bounds", TRAINING, *lines_marked("overruns"))], run.stderr


def test_the_repaired_training_is_clean(warpcheck):
    run = warpcheck("--device=gpu", sys.executable, TRAINING, "--fixed")
    assert (run.findings, run.stdout, run.status) == ([], "ok\n", 0), run.stderr
    assert run.report["launches"]["checked"] == len(lines_marked("races"))
    assert run.report["launches"]["in_libraries"] > 0


def test_a_pipelined_product_is_clean_and_right(warpcheck):
    run = warpcheck("--device=gpu", sys.executable, PRODUCT)
    assert (run.findings, run.stdout, run.status) == ([], "ok\n", 0), run.stderr


def test_an_overrun_by_an_asynchronous_copy_is_dropped(warpcheck):
    run = warpcheck("--device=gpu", sys.executable, PRODUCT, "--unmasked")
    expected = {("out-of-bounds", PRODUCT, *lines_marked("overruns", PRODUCT))}
    assert (set(first_lines(run)), run.stdout) == (expected, "ok\n"), run.stderr


@pytest.fixture
def hopper_gemm(nvcc, tmp_path):
    """Builds the benchmark's product, without the statement that is given."""
    if not is_hopper():
        pytest.skip("wgmma needs a Hopper GPU")

    def build(dropped: str = "") -> Path:
        source = tmp_path / "gemm.cu"
        source.write_text(
            (EXAMPLES.parent / "bench/hopper_gemm.cu").read_text().replace(dropped, "")
        )
        return nvcc(source, "-O3", "-lineinfo", "-gencode=arch=compute_90a,code=compute_90a")

    return build


def is_hopper() -> bool:
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    return subprocess.check_output(query, text=True).startswith("9.0")


@pytest.mark.parametrize("size", ["512", "2048"], ids=["whole", "sampled"])
def test_a_warp_specialized_product_is_clean_and_right(warpcheck, hopper_gemm, size):
    run = warpcheck("--device=gpu", hopper_gemm(), size)
    assert (run.findings, run.status) == ([], 0), run.stderr


@pytest.mark.parametrize(
    ("dropped", "message"),
    [
        ("wgmma.wait_group.sync.aligned 0;", "while a wgmma may still read it"),
        ("fence_proxy_async();", "with no proxy fence between"),
        ("bar.sync %0, %1;", "asynchronous copy"),
        ("cp_async_bulk_wait_group(n32_t<0>());", "exits while an asynchronous copy"),
    ],
)
def test_a_large_product_that_lacks_a_wait_or_a_fence(warpcheck, hopper_gemm, dropped, message):
    run = warpcheck("--device=gpu", hopper_gemm(dropped), "2048")
    assert any(message in finding["message"] for finding in run.findings), run.stderr
