"""Builds one program with its mutants, and judges them all."""

from dataclasses import dataclass
from pathlib import Path

from .bundle import PROGRAMS, build_bundle
from .operators import Mutant, mutants_of
from .verdict import Checker, Verdict, judge_mutant, judge_original


@dataclass(frozen=True)
class Result:
    """The verdict on a mutant, or on the original if `mutant` is None. `command` runs it again."""

    program: Path
    mutant: Mutant | None
    verdict: Verdict
    command: list[str]

    def __str__(self) -> str:
        what = f":{self.mutant.line} {self.mutant.operator}" if self.mutant else ""
        evidence = f": {self.verdict.evidence}" if self.verdict.evidence else ""
        return f"{self.program.name}{what}{evidence}"


def all_programs() -> list[Path]:
    return sorted(PROGRAMS.glob("*.cu"))


def search(program: Path, build: str, checker: Checker, cache: Path) -> list[Result]:
    """The original comes first. If it fails, its mutants are left out: any would seem caught."""
    text = program.read_text()
    mutants = mutants_of(text)
    variants = [text, *(mutant.text for mutant in mutants)]
    executable = str(build_bundle(program.stem, variants, build, cache))

    verdict, expected = judge_original(checker, [executable, "0"])
    results = [Result(program, None, verdict, [executable, "0"])]
    if verdict.outcome.is_failure:
        return results
    for number, mutant in enumerate(mutants, 1):
        command = [executable, str(number)]
        results.append(Result(program, mutant, judge_mutant(checker, command, expected), command))
    return results
