"""Runs the programs of scenarios.py, and checks that each exemption has a test and a docs row."""

import re

import pytest
from conftest import DEVICE, ROOT, shell
from scenarios import SCENARIOS, assert_verdict

BUILDS = {"debug": ["-G"], "optimized": ["-lineinfo"]}
ON_CPU = [scenario for scenario in SCENARIOS if not scenario.header("needs-gpu")]
ON_GPU = [
    s
    for s in SCENARIOS
    if not s.header("needs-cpu")
    and "deadlock" not in s.kinds
    and not any(option.startswith("--devices") for option in s.header("options"))
    and s.path.stem != "devices"
]


@pytest.fixture
def command(once):
    def of(scenario, build):
        flags = [*BUILDS[build], "-g", "--no-device-link", *scenario.flags]
        if not any(flag.startswith(("-gencode", "-arch")) for flag in flags):
            flags.append("-arch=compute_80")
        folder = once(
            f"{scenario.path.stem}-{build}",
            lambda folder: shell("nvcc", scenario.path, *flags, "-o", folder / "program"),
        )
        return [*scenario.header("options"), folder / "program", scenario.name]

    return of


def assert_as_expected(scenario, run):
    assert_verdict(scenario, run)
    assert set(scenario.header("applies")) <= set(run.report["exemptions"]), run.stderr
    for phrase in scenario.header("says"):
        assert phrase in " ".join(run.stderr.split())
    for phrase in scenario.header("remarks"):
        messages = [remark["message"] for remark in run.report["remarks"]]
        assert [phrase in message for message in messages] == [True] * (phrase != "none")


@pytest.mark.parametrize("scenario", ON_CPU, ids=str)
def test_unoptimized(warpcheck, command, scenario):
    assert_as_expected(scenario, warpcheck(*command(scenario, "debug"), env=scenario.env))


@pytest.mark.parametrize("scenario", ON_CPU, ids=str)
def test_optimized(warpcheck, command, scenario):
    assert_verdict(scenario, warpcheck(*command(scenario, "optimized"), env=scenario.env))


@pytest.mark.parametrize("scenario", [s for s in ON_CPU if not s.kinds], ids=str)
def test_correct_ones_stay_so_in_other_orders(warpcheck, command, scenario):
    for seed in range(1, 5):
        assert_verdict(scenario, warpcheck(f"--schedule={seed}", *command(scenario, "optimized")))


@pytest.mark.either_device
@pytest.mark.parametrize("scenario", [s for s in ON_GPU if not s.kinds], ids=str)
def test_gpu_engine_raises_no_false_alarm(warpcheck, command, scenario):
    if DEVICE == "cpu" and scenario.header("needs-gpu"):
        pytest.skip(scenario.header("needs-gpu")[0])
    env = {"WARPCHECK_EMULATE_GPU": "1"} if DEVICE == "cpu" else {}
    assert_verdict(scenario, warpcheck(*command(scenario, "debug"), env=env))


@pytest.mark.gpu
@pytest.mark.parametrize("scenario", [s for s in ON_GPU if s.has_error], ids=str)
def test_gpu_engine_finds_the_mistake(warpcheck, command, scenario):
    assert_verdict(scenario, warpcheck(*command(scenario, "debug")))


def test_each_exemption_has_a_test_and_a_row_in_the_docs():
    names = set(re.findall(r'X\(\w+, +"(.+?)"\)', (ROOT / "src/finding/exemption.h").read_text()))
    rows = set(re.findall(r"^\| `(.+?)` \|", (ROOT / "docs/exemptions.md").read_text(), re.M))
    applied = {name for scenario in SCENARIOS for name in scenario.header("applies")}
    for test in ROOT.glob("tests/test_*.py"):
        applied |= set(re.findall(r'"([\w-]+)" in run\.report\["exemptions"\]', test.read_text()))
    assert names == rows == applied
