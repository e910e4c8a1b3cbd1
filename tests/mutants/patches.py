"""Applies the patch that --fix writes for each faulty mutant, and checks the patched program."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from .bundle import BuildError, build_bundle
from .operators import Mutant, mutants_of
from .verdict import Checker


class Fate(Enum):
    REPAIRED = "repaired by the patch"
    PROSE = "a repair was tried, and is given in words only"
    NO_REPAIR = "no repair was found"
    PARTLY = "the patch repairs some findings, and says so"
    UNTRIED_FAILS = "a patch that was not tried fails"
    FAILED = "A TRIED PATCH FAILS"


@dataclass(frozen=True)
class Attempt:
    """`text` is the patched program, if there is a patch."""

    mutant: Mutant
    command: list[str]
    findings: list[dict[str, object]]
    text: str | None


@dataclass(frozen=True)
class Patched:
    program: Path
    attempt: Attempt
    fate: Fate
    evidence: str = ""

    def __str__(self) -> str:
        mutant = self.attempt.mutant
        return f"{self.program.name}:{mutant.line} {mutant.operator} {self.evidence}".rstrip()


def attempt_patch(checker: Checker, mutant: Mutant, executable: Path, number: int) -> Attempt:
    """The source is patched in a copy, since the bundle's own is kept for later runs."""
    command = [str(executable), str(number)]
    with tempfile.TemporaryDirectory() as folder:
        patch, saved = Path(folder, "fix.patch"), Path(folder, "report.json")
        options = ["--device=cpu", f"--fix={patch}", f"--json={saved}"]
        checker.execute([*options, *command], executable.parent)
        findings = json.loads(saved.read_text())["findings"]
        if not patch.exists() or not patch.read_text():
            return Attempt(mutant, command, findings, None)
        source = Path(folder, f"{number}.cu")
        source.write_text(mutant.text)
        subprocess.run(["git", "apply", f"--include={source.name}", patch], cwd=folder, check=True)
        return Attempt(mutant, command, findings, source.read_text())


def build_each(name: str, texts: Sequence[str], build: str, cache: Path) -> list[list[str] | None]:
    """The command for each text, or None for one that does not compile."""
    try:
        executable = build_bundle(f"{name}-patched", texts, build, cache)
        return [[str(executable), str(number)] for number in range(len(texts))]
    except BuildError:
        if len(texts) == 1:
            return [None]
        half = len(texts) // 2
        return build_each(name, texts[:half], build, cache) + build_each(
            name, texts[half:], build, cache
        )


def judge_patched(checker: Checker, command: list[str] | None, expected: str) -> str | None:
    """What is wrong with a patched program, in the default order and in two others."""
    if command is None:
        return "does not compile"
    for seed in (None, *checker.seeds[:2]):
        run = checker.run(command, seed)
        if (change := run.change_from(expected)) or run.errors or run.warnings:
            return f"{run} {change or 'has a finding'}"
    return None


def patch_mutants(program: Path, build: str, checker: Checker, cache: Path) -> list[Patched]:
    """For the mutants whose mistake is in a kernel, and which get an error."""
    text = program.read_text()
    mutants = mutants_of(text)
    if not any(mutant.is_on_device for mutant in mutants):
        return []
    variants = [text, *(mutant.text for mutant in mutants)]
    executable = build_bundle(program.stem, variants, build, cache)
    expected = checker.run([str(executable), "0"]).output
    attempts = [
        attempt
        for number, mutant in enumerate(mutants, 1)
        if mutant.is_on_device
        for attempt in [attempt_patch(checker, mutant, executable, number)]
        if any(finding["severity"] == "error" for finding in attempt.findings)
    ]
    texts = list(dict.fromkeys(attempt.text for attempt in attempts if attempt.text))
    commands = build_each(program.stem, texts, build, cache) if texts else []
    faults = {
        text: judge_patched(checker, command, expected)
        for text, command in zip(texts, commands, strict=True)
    }

    def fate_of(attempt: Attempt) -> Patched:
        errors = [finding for finding in attempt.findings if finding["severity"] == "error"]
        if attempt.text is None:
            is_tried = all(finding["tried"] for finding in errors)
            return Patched(program, attempt, Fate.PROSE if is_tried else Fate.NO_REPAIR)
        if faults[attempt.text] is None:
            return Patched(program, attempt, Fate.REPAIRED)
        is_whole = all(finding.get("edits") for finding in attempt.findings)
        failure = Fate.FAILED if all(error["tried"] for error in errors) else Fate.UNTRIED_FAILS
        fate = failure if is_whole else Fate.PARTLY
        return Patched(program, attempt, fate, faults[attempt.text] or "")

    return [fate_of(attempt) for attempt in attempts]
