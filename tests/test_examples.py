"""The worked examples: each faulty one is explained, and each repaired one is clean and right."""

import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
BAD_USAGE = 2

pytestmark = pytest.mark.either_device


def line_of(source: Path, text: str) -> int:
    """The number of the one line of code that holds the text."""
    lines = enumerate(source.read_text().splitlines(), 1)
    (number,) = (number for number, line in lines if text in line.split("//")[0])
    return number


def lines_in(source: Path, finding, *roles: str) -> set[int]:
    """The lines of a finding's locations with these roles, which must be in the user's file."""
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
    if run.report["device"] == "cpu":
        proof = re.match(r"values\[\d+\] ends as (\d+) in one order and (\d+) in", race["proof"])
        assert proof[1] != proof[2]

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
    assert "Census[256]" in about_counters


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


def test_faulty_sum_loses_additions(warpcheck):
    source = EXAMPLES / "sum/faulty.py"
    run = warpcheck(sys.executable, source)

    assert (run.kinds, run.status) == (["global-race"], 1), run.stderr
    race = run.findings[0]
    assert lines_in(source, race, "read", "write") == {line_of(source, "total[0] +=")}
    assert lines_in(source, race, "launch") == {line_of(source, "add_up[")}
    assert lines_in(source, race, "allocation") == {line_of(source, "total = ")}
    assert "19532 blocks of 512 threads" in race["context"]
    assert "total is float64[1]" in race["notes"][0]
    assert f"cuda.syncthreads() on line {line_of(source, 'syncthreads')}" in race["why"]
    assert "cuda.atomic.add(total, 0, " in race["fix"]


def test_faulty_sum_is_shown_to_lose_them(warpcheck):
    """Sums fewer values, since a slow machine would abandon a long replay."""
    (race,) = warpcheck("--device=cpu", sys.executable, EXAMPLES / "sum/faulty.py", 200000).findings
    assert re.match(r"total\[0\] ends as 200000 in one order and \d{1,5} in another", race["proof"])


def test_repaired_sum(warpcheck):
    run = warpcheck(sys.executable, EXAMPLES / "sum/repaired.py")
    assert_clean_and_right(run)
    assert "is 10000000\n" in run.stdout


def test_faulty_zonal_statistics_are_right_on_linux_only(warpcheck):
    source = EXAMPLES / "zonal_statistics/faulty.py"
    run = warpcheck(sys.executable, source)

    assert (set(run.kinds), run.status) == ({"portability"}, 0), run.stderr
    assert "ok: all 91480 zones" in run.stdout
    first = run.findings[0]
    assert lines_in(source, first, "parameter") == {line_of(source, "*identifiers")}
    assert "1091194009352, and on Windows the kernel sees 272316168" in first["notes"][0]
    assert "unsigned long long" in first["fix"]


def test_zonal_statistics_with_32_bit_identifiers_are_a_mismatch(warpcheck, tmp_path):
    folder, source = EXAMPLES / "zonal_statistics", tmp_path / "narrow.py"
    source.write_text((folder / "faulty.py").read_text().replace("unsigned long", "unsigned int"))
    run = warpcheck(sys.executable, source, env={"PYTHONPATH": str(folder)})

    assert (set(run.kinds), run.status) == ({"type-mismatch"}, 1), run.stderr
    assert "1091194009352, and the kernel sees 272316168" in run.findings[0]["notes"][0]
    assert run.findings[0]["fix"].startswith("declare the parameter as unsigned long long *")


def test_repaired_zonal_statistics(warpcheck):
    run = warpcheck(sys.executable, EXAMPLES / "zonal_statistics/repaired.py")
    assert_clean_and_right(run)
    assert "all 91480 zones" in run.stdout


def test_faulty_cipher_stores_nothing_and_the_stream_is_not_blamed(warpcheck):
    source = EXAMPLES / "cipher/faulty.py"
    run = warpcheck(sys.executable, source)

    assert (run.kinds, run.status) == (["redundant-threads", "uninitialized-copy"], 1), run.stderr
    threads, fetch = run.findings
    assert "all 3840 threads of encrypt do the same work" in threads["message"]
    assert lines_in(source, fetch, "idle-store") == {line_of(source, "counts[i] = ")}
    assert lines_in(source, fetch, "allocation") == {line_of(source, "cuda.device_array_like")}
    assert re.match("the only store .* never ran.", fetch["why"])
    if run.report["device"] == "cpu":
        assert lines_in(source, fetch, "condition") == {line_of(source, "if byte_at(x) ==")}
        assert "-1 with values from 32 to 119" in fetch["why"]
        assert "0.1234567 (an argument) with 0.2: always less" in fetch["why"]
        assert "0.1234567 (an argument) never changes" in fetch["fix"]
    for finding in run.findings:
        assert "stream" not in finding["message"] + finding["why"] + finding["fix"]


def test_repaired_cipher_brings_back_every_byte_value(warpcheck, tmp_path):
    source = EXAMPLES / "cipher/repaired.py"
    plain = bytes(range(256)) + bytes(40) + bytes(range(255, 0, -1))
    (tmp_path / "plain").write_bytes(plain)

    for arguments in ("encrypt plain cipher", "decrypt cipher back"):
        run = warpcheck(sys.executable, source, "--key=7", *arguments.split())
        assert_clean_and_right(run)
        assert "teaching cipher" in run.stdout
    assert len((tmp_path / "cipher").read_bytes()) == 2 * len(plain)
    assert (tmp_path / "back").read_bytes() == plain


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
