"""Races shown happening: replays in other orders, and --schedule."""

import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent / "proofs/races.cu"
IN_TURN = "".join(f"block {block}\n" for block in range(8)) + "total 108, visits 8\n"


@pytest.fixture(scope="module")
def races(tmp_path_factory):
    program = tmp_path_factory.mktemp("proofs") / "races"
    subprocess.run(["nvcc", "-g", "-G", "-arch=compute_80", SOURCE, "-o", program], check=True)
    return program


def proof_in(run) -> str:
    (race,) = [finding for finding in run.findings if finding["kind"].endswith("-race")]
    assert f"= proof: {race['proof']}" in " ".join(run.stderr.split())
    return race["proof"]


@pytest.mark.parametrize(
    ("race", "proof"),
    [
        ("float", "total[1] ends as 64.5 in one order and 0.75 in another."),
        ("short", "total[1] ends as -256 in one order and -1 in another."),
        ("unsigned", "total[1] ends as 4000000256 in one order and 4000000001 in another."),
        ("half", "total[1] ends as 129 in one order and 1.5 in another."),
        ("printed", "thread 0 of block 0 reads cells[32] as 7 in one order and 32 in another."),
        ("queue", "any[0] ends as 1 in one order"),
        ("same value", "none. The launch was replayed in 6 orders"),
        ("heap", "not sought, as a launch that uses the device's heap"),
        ("large", "not sought, as the launch writes over more than the 64 MiB"),
    ],
)
def test_a_replay_starts_from_the_launchs_inputs(warpcheck, races, race, proof):
    assert proof_in(warpcheck(races, race)).startswith(proof)


def test_a_replay_leaves_the_program_its_memory(warpcheck, races):
    tight = {"WARPCHECK_MEMORY_LIMIT": "300M", "WARPCHECK_DEVICE_MEMORY": "100M"}
    run = warpcheck("--jobs=1", races, "middling", env=tight)
    assert proof_in(run).startswith("not sought, as too little memory is free")
    assert run.report["complete"]


def test_an_update_in_a_kernel_of_one_line_is_told_to_be_atomic(warpcheck, tmp_path):
    (tmp_path / "line.cu").write_text("""\
__global__ void add(int *out) { *out += 2; }
int main() { int *out; cudaMalloc(&out, 4); cudaMemset(out, 0, 4); add<<<2, 1>>>(out); }
""")
    (race,) = warpcheck("line.cu").findings
    assert "atomicAdd(out, 2)" in race["fix"]
    assert "ends as 4 in one order and 2 in another" in race["proof"]


def test_a_replay_prints_nothing_and_leaves_memory_alone(warpcheck, races):
    run = warpcheck(races, "aloud")
    assert "ends as 108 in one order and 101 in another" in proof_in(run)
    assert run.stdout == IN_TURN
    assert run.report["launches"]["checked"] == 1


def test_an_assertion_that_fails_in_a_replay_is_not_the_programs(warpcheck, races):
    run = warpcheck("--error-exitcode=0", races, "assert")
    assert "runs to its end in one order and aborts in another" in proof_in(run)
    assert (run.kinds, run.status) == (["global-race"], 0)
    assert "Assertion" not in run.stderr


def test_a_seed_gives_one_order_and_other_seeds_give_others(warpcheck, races):
    def output(seed, *options):
        return warpcheck(f"--schedule={seed}", *options, races, "aloud").stdout

    outputs = [output(seed) for seed in range(5)]
    assert len(set(outputs)) == 5
    assert outputs == [output(seed, "--jobs=4") for seed in range(5)]
    assert all(printed.endswith("visits 8\n") for printed in outputs)
    assert not any("total 108" in printed for printed in outputs)


@pytest.mark.parametrize(
    ("options", "phrase"),
    [(["--schedule=x"], "whole number"), (["--schedule=1", "--device=gpu"], "order of a GPU's")],
)
def test_a_schedule_that_cannot_be_had_is_refused(warpcheck, options, phrase):
    run = warpcheck(*options, "true")
    assert run.status == 125
    assert phrase in run.stderr
