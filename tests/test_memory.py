"""Programs that want more memory than there is. A small stated limit keeps the machine safe."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import NOT_CHECKED, assert_refused

MIB = 1 << 20
LIMIT = {"WARPCHECK_MEMORY_LIMIT": "256M"}  # for a device of about 36 MiB
REFUSED = "cudaErrorMemoryAllocation"


@pytest.fixture(scope="module")
def program(tmp_path_factory) -> Path:
    path = tmp_path_factory.mktemp("memory") / "memory"
    source = Path(__file__).resolve().parent / "programs/memory.cu"
    subprocess.run(["nvcc", "-g", "-lineinfo", "-arch=compute_80", source, "-o", path], check=True)
    return path


def sizes_in(run) -> list[list[int]]:
    lines = [line.split() for line in run.stdout.splitlines()]
    return [list(map(int, words)) for words in lines if len(words) == 3]


def test_the_device_is_a_sixth_of_the_limit_and_its_sizes_agree(warpcheck, program):
    run = warpcheck(program, "sizes", "device", 10, "sizes", "launch", env=LIMIT)
    (before, total, in_properties), (after, same_total, _) = sizes_in(run)
    assert 32 * MIB < total <= 256 * MIB / 6
    assert total == in_properties == same_total
    assert (total - before, before - after) == (4, 10 * MIB)
    assert (run.status, run.report["notices"]) == (0, [])


def test_with_no_limit_the_device_fits_the_machine(warpcheck, program):
    [[_, total, _]] = sizes_in(warpcheck(program, "sizes", "launch"))
    kibibytes = int(re.findall(r"MemTotal: *(\d+)", Path("/proc/meminfo").read_text())[0])
    assert 0 < total < kibibytes * 1024 / 6


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        *[(kind, 20) for kind in ["device", "managed", "pool", "pitched", "array"]],
        ("pinned", 80),
        ("registered", 80),
    ],
)
def test_every_kind_of_allocation_counts(warpcheck, program, kind, size):
    run = warpcheck(program, "launch", kind, size, kind, size, env=LIMIT)
    assert run.stdout.split() == ["cudaSuccess", REFUSED]
    assert (run.kinds, run.status) == ([], NOT_CHECKED)
    assert "launched nothing after it was refused memory" in run.stderr.splitlines()[-1]

    [notice] = run.report["notices"]
    assert re.match(rf"{size}.0 MiB was asked for, with room for \d+\.0 MiB", notice["message"])
    assert "bytes" in notice["locations"][0]["source"]
    assert "the device has 3" in notice["notes"][0]
    assert "smaller input" in notice["notes"][1]


def test_a_program_that_takes_all_that_is_free_works(warpcheck, program):
    run = warpcheck(program, "device", "all", "use-words", env=LIMIT)
    assert run.stdout.split() == ["cudaSuccess"] * 2
    assert (run.status, run.report["notices"]) == (0, []), run.stderr


def test_a_program_that_probes_and_goes_on_passes_with_a_note(warpcheck, program):
    run = warpcheck(program, "sizes", "probe", "device", 30, "launch", env=LIMIT)
    assert run.stdout.split()[3:] == [str(sizes_in(run)[0][0] // MIB), "cudaSuccess"]
    assert (run.kinds, run.status, run.report["complete"]) == ([], 0, True)
    assert "out-of-memory error" in run.report["notices"][0]["message"]
    assert "went on without some memory" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize("use", ["use-words", "use-last"])
def test_the_null_pointer_of_a_refusal_is_not_the_programs_mistake(warpcheck, program, use):
    run = warpcheck(program, "launch", "device", 99, use, env=LIMIT)
    assert run.kinds == []
    assert_refused(run, "99.0 MiB was asked for", "used a null pointer after it was refused")


def test_it_is_where_no_gpu_has_that_much(warpcheck, program):
    assert warpcheck(program, "device", MIB, "use-last").kinds == ["invalid-pointer"]


def test_one_process_that_gives_up_is_not_hidden_by_another(warpcheck, program):
    run = warpcheck("sh", "-c", '"$0" device 99; "$0" launch', program, env=LIMIT)
    assert (run.kinds, run.status) == ([], NOT_CHECKED)


def test_memory_that_the_host_has_taken_since_is_not_promised(warpcheck, program):
    run = warpcheck(program, "host", 180, "device", 30, "sizes", "device", "all", env=LIMIT)
    assert run.stdout.split()[0] == REFUSED
    assert sizes_in(run)[0][0] < 30 * MIB


def test_a_larger_device_can_be_asked_for(warpcheck, program):
    sizes = LIMIT | {"WARPCHECK_DEVICE_MEMORY": "0.125 GiB"}
    run = warpcheck(program, "sizes", "device", 100, "launch", env=sizes)
    assert (sizes_in(run)[0][1], run.stdout.split()[-1]) == (128 * MIB, "cudaSuccess")
    assert run.status == 0


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; true', "sh"]], ids=["own", "child"])
def test_a_shadow_that_outgrows_the_memory_ends_the_run(warpcheck, program, wrapper):
    run = warpcheck(*wrapper, program, "launch", "device", 32, "use-bytes", env=LIMIT)
    assert run.stdout.split() == ["cudaSuccess"]
    assert (run.kinds, run.status) == ([], NOT_CHECKED)
    assert re.search(r"out of memory: .* was ended when it held \d+ MiB", run.stderr)
    assert "look at the loop" not in run.stderr
    assert "signal" not in run.stderr.splitlines()[-1]


def test_a_script_gets_its_own_kind_of_error(warpcheck, tmp_path):
    (tmp_path / "large.py").write_text("import cupy\ncells = cupy.empty(1 << 40, 'u1')\n")
    run = warpcheck(sys.executable, "large.py")
    assert "OutOfMemoryError" in run.stderr
    assert run.report["notices"][0]["locations"][0]["line"] == 2
    assert run.status == NOT_CHECKED


@pytest.mark.parametrize("value", ["512", "lots", "-1G", "0M", "2GG", "nanM"])
@pytest.mark.parametrize("variable", ["WARPCHECK_MEMORY_LIMIT", "WARPCHECK_DEVICE_MEMORY"])
def test_a_bad_size_is_named(warpcheck, variable, value):
    run = warpcheck("true", env={variable: value})
    assert run.status == NOT_CHECKED
    assert f"{variable} takes a size" in run.stderr
