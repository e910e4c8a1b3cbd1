"""The worked examples: each faulty one is explained, and each repaired one is clean and right."""

import math
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
BAD_USAGE = 2


def line_of(source: Path, text: str) -> int:
    """The number of the one line of code that holds the text."""
    lines = enumerate(source.read_text().splitlines(), 1)
    (number,) = (number for number, line in lines if text in line.split("//")[0])
    return number


def lines_in(source: Path, finding, *roles: str) -> set[int]:
    """Where a finding puts these roles, all of which must lie in the user's own file."""
    places = [place for place in finding["locations"] if place["role"] in roles]
    assert {Path(place["file"]) for place in places} == {source}
    return {place["line"] for place in places}


def unwrapped(report: str) -> str:
    return " ".join(report.split())


def assert_clean_and_right(run):
    assert run.findings == [], run.stderr
    assert run.stdout.splitlines()[-1].startswith("ok:")
    assert run.status == 0


def test_faulty_factorials_race_between_blocks(warpcheck):
    source = EXAMPLES / "factorials/faulty.cu"
    run = warpcheck(source)

    assert run.kinds == ["global-race"], run.stderr
    assert run.status == 1
    race = run.findings[0]
    assert lines_in(source, race, "read") == {line_of(source, "carried = values[")}
    assert lines_in(source, race, "write") == {line_of(source, "values[i] = ")}
    assert lines_in(source, race, "launch") == {line_of(source, "<<<")}
    assert lines_in(source, race, "allocation") == {line_of(source, "cudaMalloc")}

    report = unwrapped(run.stderr)
    assert f"__syncthreads() on line {line_of(source, '__syncthreads')}" in report
    assert "one block only" in report
    assert "a launch for each step" in report
    assert "cooperative launch" in report


def test_faulty_factorials_are_right_within_one_block(warpcheck):
    assert_clean_and_right(warpcheck(EXAMPLES / "factorials/faulty.cu", 256))


def test_repaired_factorials(warpcheck, nvcc):
    source = EXAMPLES / "factorials/repaired.cu"
    assert_clean_and_right(warpcheck(source))

    program = nvcc(source)
    for n, prime in [(1, 2), (100, 7), (257, 65537), (30000, 2**31 - 1)]:
        run = warpcheck(program, n, prime)
        assert_clean_and_right(run)
        assert f"{n}! mod {prime} = {math.factorial(n) % prime}\n" in run.stdout


def test_faulty_epidemic_shows_both_mistakes_in_one_run(warpcheck):
    source = EXAMPLES / "epidemic/faulty.cu"
    run = warpcheck(source)

    assert run.kinds == ["out-of-bounds", "out-of-bounds"], run.stderr
    assert run.status == 1
    states, counters = run.findings
    assert line_of(source, "curand_init") in lines_in(source, states, "read", "write")
    assert lines_in(source, states, "allocation") == {line_of(source, "cudaMalloc(&states")}
    assert lines_in(source, counters, "write") == {line_of(source, "counters[i] = ")}

    _, about_states, about_counters = unwrapped(run.stderr).split("error[out-of-bounds]")
    assert "sizeof" in about_states
    assert "shared" in about_counters


def test_repaired_epidemic(warpcheck, nvcc):
    source = EXAMPLES / "epidemic/repaired.cu"
    usual = warpcheck(source)
    assert_clean_and_right(usual)

    program = nvcc(source)
    for population, days, seed in [(1, 0, 0), (300, 45, 7), (2000, 30, 2**64 - 1)]:
        run = warpcheck(program, population, days, seed)
        assert_clean_and_right(run)
        last_day, *counts = map(int, run.stdout.splitlines()[-2].split())
        assert (last_day, sum(counts)) == (days, population)
        assert run.stdout != usual.stdout


@pytest.mark.parametrize(
    ("example", "refusals"),
    [
        (
            "factorials",
            {"0": "N must be", "67108865": "N must be", "9 15": "a prime", "1 2 3": "usage:"},
        ),
        (
            "epidemic",
            {"many": "POPULATION must be", "10 -1": "DAYS must be", "1 2 3 4": "usage:"},
        ),
    ],
)
def test_bad_arguments_are_refused(nvcc, example, refusals):
    program = nvcc(EXAMPLES / example / "repaired.cu")
    for arguments, complaint in refusals.items():
        command = [program, *arguments.split()]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        assert run.returncode == BAD_USAGE
        assert complaint in run.stderr
