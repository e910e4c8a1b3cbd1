"""The GPU engine's host side. With no GPU, the CPU engine's library replaces the driver."""

from pathlib import Path

import pytest
from conftest import COMMAND, DEVICE, NOT_CHECKED, shell

pytestmark = pytest.mark.either_device

SOURCE = Path(__file__).resolve().parent / "programs/rows_of_launches.cu"
DRIVER = min(COMMAND.parent.parent.glob("lib/warpcheck/x86-64*/libcuda.so.1"))
LAUNCHES = 602


@pytest.fixture
def rows(warpcheck, once):
    def build(folder):
        shell("nvcc", SOURCE, "-DKERNELS", "-ptx", "-lineinfo", "-o", folder / "kernels.ptx")
        link = ["-cudart=none", f"-L{DRIVER.parent}", "-lcuda", "-o", folder / "rows"]
        shell("nvcc", "-x=c++", SOURCE, "-g", *link)

    folder = once("rows_of_launches", build)
    env = {"WARPCHECK_DRIVER": str(DRIVER)} if DEVICE == "cpu" else {}
    words = ["--device=gpu", folder / "rows", folder / "kernels.ptx"]
    return lambda mistake: warpcheck(*words, mistake, env=env)


def test_a_correct_row_is_checked_whole(rows):
    run = rows("none")
    assert (run.findings, run.stdout, run.status) == ([], "ok\n", 0), run.stderr
    assert run.report["launches"]["checked"] == LAUNCHES


def test_a_row_that_skips_the_exit_handlers_does_not_pass(rows):
    run = rows("overrun_then_quit")
    assert run.status == NOT_CHECKED, run.stderr
    assert "launches not checked" in run.stderr


@pytest.mark.parametrize(
    ("mistake", "kind"),
    [
        ("overrun", "out-of-bounds"),
        ("overrun_at_exit", "out-of-bounds"),
        ("overlap", "stream-race"),
        ("gap", "uninitialized-read"),
        ("uncleared", "uninitialized-read"),
        ("stale", "use-after-free"),
    ],
)
def test_a_mistake_late_in_a_row_is_found(rows, mistake, kind):
    run = rows(mistake)
    assert run.kinds == [kind], run.stderr
    assert "shift]++" in run.stderr


@pytest.mark.parametrize(
    ("mistake", "kind"),
    [
        ("one_too_many", "out-of-bounds"),
        ("before_start", "out-of-bounds"),
        ("misaligned", "misaligned-access"),
        ("unset_source", "uninitialized-read"),
        ("too_few", "uninitialized-copy"),
    ],
)
def test_a_proof_of_bounds_hides_no_mistake(rows, mistake, kind):
    run = rows(mistake)
    assert run.kinds == [kind], run.stderr
