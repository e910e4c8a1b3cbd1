"""Fixtures that every test of the command shares: one runs warpcheck, one runs plain nvcc.

WARPCHECK names the command under test, and defaults to the one that `make` builds.
"""

import contextlib
import itertools
import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("cases")

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(os.environ.get("WARPCHECK", ROOT / "build/bin/warpcheck")).resolve()

# For a test that names none.
DEVICE = os.environ.get("WARPCHECK_TEST_DEVICE", "cpu")

# Only ends a run that hangs. No test depends on speed.
PATIENCE_SECONDS = int(os.environ.get("WARPCHECK_TEST_PATIENCE", "600"))


@dataclass(frozen=True)
class Run:
    """What one run of the command left. `report` is None if it wrote no JSON."""

    status: int
    stdout: str
    stderr: str
    report: Any

    @property
    def findings(self) -> list[dict[str, Any]]:
        assert self.report, f"no report, status {self.status}:\n{self.stderr}"
        return list(self.report["findings"])

    @property
    def kinds(self) -> list[str]:
        return [finding["kind"] for finding in self.findings]


@pytest.fixture
def warpcheck(tmp_path):
    """warpcheck(*arguments, env={...}, stdin="...", cwd=...) runs the command and gives a Run.

    `env` adds to the environment, and `cwd` defaults to the test's own temporary folder.
    """
    numbers = itertools.count(1)

    def run(*arguments, env=None, stdin="", cwd=tmp_path) -> Run:
        report = tmp_path / f"report-{next(numbers)}.json"
        with subprocess.Popen(
            [COMMAND, f"--device={DEVICE}", f"--json={report}", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | (env or {}),
            cwd=cwd,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=PATIENCE_SECONDS)
            except BaseException:
                # The whole group, so that a kernel that hangs does not outlive its test.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        saved = report.read_text() if report.exists() else ""
        return Run(process.returncode, stdout, stderr, json.loads(saved) if saved else None)

    return run


@pytest.fixture
def nvcc(tmp_path):
    """nvcc(source, *flags) builds a program as its author would, and gives its path."""
    numbers = itertools.count(1)

    def build(source, *flags) -> Path:
        program = tmp_path / f"{Path(source).stem}-{next(numbers)}"
        command = ["nvcc", str(source), *flags, "-o", str(program)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return program

    return build
