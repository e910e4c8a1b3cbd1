"""Runs a program under warpcheck, by default and in shuffled orders, and judges the runs."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

NOT_CHECKED = 125

# These findings say that the run did not come to its end, whatever it printed.
FATAL_KINDS = frozenset({"deadlock", "kernel-abort"})


class Outcome(Enum):
    CLEAN = "clean originals"
    CAUGHT = "caught by default"
    WARNED = "only warned, no change seen"
    UNCHANGED = "no finding, no change seen"
    SHUFFLED_ERROR = "an error only when shuffled, no change seen"
    SURVIVED = "SURVIVED"
    NOT_CHECKED = "NOT CHECKED"
    FAULTED_ORIGINAL = "ORIGINALS NOT CLEAN"

    @property
    def is_failure(self) -> bool:
        return self in (Outcome.SURVIVED, Outcome.NOT_CHECKED, Outcome.FAULTED_ORIGINAL)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    evidence: str = ""


@dataclass(frozen=True)
class Run:
    """`seed` is None for the default order, and `status` is None for a run that hung."""

    seed: int | None
    status: int | None
    output: str
    errors: frozenset[str]
    warnings: frozenset[str]
    notices: str

    def __str__(self) -> str:
        order = "the default run" if self.seed is None else f"--schedule={self.seed}"
        kinds = ", ".join(sorted(self.errors | self.warnings))
        return f"{order} ({kinds})" if kinds else order

    def change_from(self, expected: str) -> str | None:
        """How the run differs from a correct one that printed `expected`, findings aside."""
        if self.status is None:
            return "hangs"
        if self.errors & FATAL_KINDS:
            return "cannot finish"
        if self.status != 0 and not self.errors:
            return f"ends with status {self.status}"
        return "changes the result" if self.output != expected else None


@dataclass(frozen=True)
class Checker:
    """The command under test, the seeds of its shuffles, and the seconds that count as a hang."""

    command: Path
    seeds: Sequence[int]
    timeout: float

    def run(self, program: Sequence[str], seed: int | None = None) -> Run:
        schedule = [] if seed is None else [f"--schedule={seed}"]
        with tempfile.NamedTemporaryFile("r", suffix=".json") as saved:
            options = ["--device=cpu", f"--json={saved.name}", *schedule]
            status, output = self.execute([*options, *program])
            report = json.loads(Path(saved.name).read_text() or "{}")

        def kinds(severity: str) -> frozenset[str]:
            findings = report.get("findings", [])
            return frozenset(found["kind"] for found in findings if found["severity"] == severity)

        notices = "; ".join(notice["message"] for notice in report.get("notices", []))
        return Run(seed, status, output, kinds("error"), kinds("warning"), notices)

    def execute(self, words: Sequence[str], folder: Path | None = None) -> tuple[int | None, str]:
        with subprocess.Popen(
            [self.command, *words],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output, _ = process.communicate(timeout=self.timeout)
                return process.returncode, output
            except subprocess.TimeoutExpired:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                # The pipe closes once warpcheck's supervisor has written the report.
                return None, process.communicate()[0]


def refusal(run: Run) -> Verdict:
    return Verdict(Outcome.NOT_CHECKED, f"{run}: {run.notices or f'status {NOT_CHECKED}'}")


def judge_original(checker: Checker, program: Sequence[str]) -> tuple[Verdict, str]:
    """A correct program has no finding and one result, in every order. Gives that result too."""
    default = checker.run(program)
    for seed in (None, *checker.seeds):
        run = default if seed is None else checker.run(program, seed)
        if run.status == NOT_CHECKED:
            return refusal(run), default.output
        change = run.change_from(default.output) if run.output else "prints nothing"
        if change or run.errors or run.warnings:
            evidence = f"{run} {change or 'has a finding'}"
            return Verdict(Outcome.FAULTED_ORIGINAL, evidence), default.output
    return Verdict(Outcome.CLEAN), default.output


def judge_mutant(checker: Checker, program: Sequence[str], expected: str) -> Verdict:
    """A mutant needs an error in its default run, unless no order changes its result."""
    default = checker.run(program)
    if default.errors and default.status == 1:
        return Verdict(Outcome.CAUGHT, str(default))

    first_with_error = None
    for seed in (None, *checker.seeds):
        run = default if seed is None else checker.run(program, seed)
        if run.status == NOT_CHECKED:
            return refusal(run)
        if change := run.change_from(expected):
            warned = f"; {default} only warns" if default.warnings and run is not default else ""
            return Verdict(Outcome.SURVIVED, f"{run} {change}{warned}")
        if run.errors:
            first_with_error = first_with_error or run

    if first_with_error:
        return Verdict(Outcome.SHUFFLED_ERROR, str(first_with_error))
    if default.warnings:
        return Verdict(Outcome.WARNED, str(default))
    return Verdict(Outcome.UNCHANGED)
