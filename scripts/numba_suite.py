"""Runs numba-cuda's own `cudapy` tests under warpcheck, and sums up the outcome.

The Python that runs this must have numba-cuda, and what its tests import. Each file of tests gets a
process. Since a refusal ends that, the test that met it fails and the rest go on in a new one. This
file is also the pytest plugin that keeps count.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
LOG_VARIABLE = "NUMBA_SUITE_LOG"
SECONDS_FOR_A_FILE = 900

# --- The plugin


def _outcomes(log: Path) -> dict[str, list[str]]:
    """For each test that has started, its outcome and the reason. A failure is final."""
    outcomes: dict[str, list[str]] = {}
    for line in log.read_text().splitlines():
        test, *outcome = json.loads(line)
        if outcomes.get(test, [""])[0] != "failed":
            outcomes[test] = outcome
    return outcomes


def _record(log: Path, test: str, outcome: str, reason: str = "") -> None:
    with log.open("a") as file:
        print(json.dumps([test, outcome, reason]), file=file)


def pytest_configure(config: Any) -> None:
    import pytest

    class Fixtures:
        @pytest.fixture(scope="class")
        def initialize_from_pytest_config(self, request: Any) -> None:
            """The suite's own conftest.py is not shipped."""
            if request.cls:
                request.cls._dump_failed_filechecks = False

    config.pluginmanager.register(Fixtures())


def pytest_collection_modifyitems(items: list[Any]) -> None:
    started = _outcomes(Path(os.environ[LOG_VARIABLE]))
    items[:] = [item for item in items if item.nodeid not in started]


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _record(Path(os.environ[LOG_VARIABLE]), report.nodeid, "failed", "it cannot be imported")


def pytest_runtest_logstart(nodeid: str) -> None:
    _record(Path(os.environ[LOG_VARIABLE]), nodeid, "started")


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call" or not report.passed:
        crash = getattr(report.longrepr, "reprcrash", None)
        reason = crash.message.partition("\n")[0] if crash else ""
        _record(Path(os.environ[LOG_VARIABLE]), report.nodeid, report.outcome, reason)


# --- The runner


@dataclass
class Result:
    outcomes: dict[str, list[str]] = field(default_factory=dict)
    findings: list[Any] = field(default_factory=list)


def run_file(warpcheck: Path, tests: Path) -> Result:
    result = Result()
    with tempfile.TemporaryDirectory() as folder:
        log, saved = Path(folder, "log"), Path(folder, "report.json")
        log.touch()
        command: list[str | Path] = [
            "timeout",
            str(SECONDS_FOR_A_FILE),
            warpcheck,
            "--device=cpu",
            f"--json={saved}",
        ]
        command += [sys.executable, "-m", "pytest", "-p", "numba_suite", "-p", "no:cacheprovider"]
        command += ["-p", "no:warpcheck"]  # a test's own checks decide, and findings are listed
        # pytest would take the file's own folder for part of the package `cuda`.
        Path(folder, tests.name).write_text(f"from numba.cuda.tests.cudapy.{tests.stem} import *\n")
        environment = os.environ | {LOG_VARIABLE: str(log), "PYTHONPATH": str(HERE)}
        while True:
            subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
            report = json.loads(saved.read_text())
            result.findings += report["findings"]
            result.outcomes = _outcomes(log)
            cut_short = [test for test, (state, _) in result.outcomes.items() if state == "started"]
            if not cut_short:
                return result
            reasons = [notice["message"] for notice in report["notices"]] + report["omissions"]
            _record(log, cut_short[0], "failed", reasons[0] if reasons else "its process ended")


def print_summary(results: dict[str, Result]) -> None:
    counts: Counter[str] = Counter()
    for name, result in results.items():
        for test, (outcome, reason) in result.outcomes.items():
            counts[outcome] += 1
            if outcome == "failed":
                print(f"failed: {test}: {reason[:150]}")
        for finding in result.findings:
            place = finding["locations"][0] if finding["locations"] else {}
            line = f"{Path(place.get('file', name)).name}:{place.get('line', 0)}"
            print(f"{finding['kind']}: {name}: {line}: {finding['message']}")
    ran = counts["passed"] + counts["failed"]
    share = counts["passed"] / ran
    print(f"{counts['passed']} of {ran} passed ({share:.1%}), {counts['skipped']} skipped")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpcheck", type=Path, default=HERE.parent / "build/bin/warpcheck")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("files", nargs="*", help="such as test_atomics; all by default")
    options = parser.parse_args()

    package = importlib.util.find_spec("numba_cuda")
    if not package or not package.origin:
        raise SystemExit("numba-cuda is not installed")
    every = sorted(Path(package.origin).parent.glob("numba/cuda/tests/cudapy/test_*.py"))
    files = [file for file in every if not options.files or file.stem in options.files]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda file: run_file(options.warpcheck.resolve(), file), files)
        print_summary(dict(zip((file.stem for file in files), results, strict=True)))


if __name__ == "__main__":
    main()
