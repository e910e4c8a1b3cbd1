"""Launches that the engine spreads over several threads. `scripts/sanitize thread` runs these."""

import subprocess
from pathlib import Path

import pytest

JOBS = 4
CORRECT = ["words", "bytes", "unwritten-bytes", "atomics", "lock", "grid-sync", "heap", "texture"]
MISTAKES = ["global-race", "out-of-bounds", "uninitialized-read", "deadlock"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = tmp_path_factory.mktemp("threads") / "threads"
    source = Path(__file__).resolve().parent / "sanitize/threads.cu"
    subprocess.run(["nvcc", "-lineinfo", "-arch=compute_80", source, "-o", built], check=True)
    return built


def threads_of(run):
    return int(run.stdout.split()[-2])


@pytest.mark.parametrize("launch", [*CORRECT, "host-threads"])
def test_a_correct_launch_is_right_and_clean(warpcheck, program, launch):
    run = warpcheck(f"--jobs={JOBS}", program, launch)
    assert (run.kinds, run.status) == ([], 0), run.stdout + run.stderr
    assert threads_of(run) >= JOBS


@pytest.mark.parametrize("kind", MISTAKES)
def test_a_mistake_that_several_threads_meet_is_one_finding(warpcheck, program, kind):
    run = warpcheck(f"--jobs={JOBS}", program, kind)
    assert run.kinds == [kind], run.stderr
    assert threads_of(run) >= JOBS
