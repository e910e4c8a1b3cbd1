"""The small programs in cases/ and api/, each of which says what is expected of it.

A program opens with these lines, of which only the first is needed. Labels are model-labelled.

    // expect: KIND       the kind of its one mistake, or `clean`
    // nvcc: FLAGS        more flags for the build
    // options: OPTIONS   more options for warpcheck
    // says: TEXT         a phrase that the report of the mistake must hold; may be repeated
    // needs-cpu: WHY     the GPU engine does not find its mistake, or cannot check it

`<- here` marks the lines at which that report may point, and -DFIXED selects the repair. A repaired
or clean program checks its own result and prints "ok".
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent

# Kinds whose report may point at the launch. The others must point at an access.
AT_LAUNCH = {"api-error", "deadlock", "stream-race", "type-mismatch", "uninitialized-copy"}

# Cases whose bug survives optimization, to be run in other ways as well.
SAMPLE = {
    "cases/clean/last_block_reduction",
    "cases/deadlock/lock_kept_on_early_return",
    "cases/global-race/stencil_in_place",
    "cases/out-of-bounds/malloc_without_sizeof",
    "cases/shared-race/tiled_loop_missing_second_barrier",
    "cases/stream-race/pinned_result_read_before_sync",
    "cases/uninitialized-read/accumulate_into_unzeroed_memory",
}


@dataclass(frozen=True)
class Case:
    """One program, as it stands or with its repair."""

    path: Path
    is_repaired: bool = False

    def __str__(self) -> str:
        return self.name + "-repaired" * self.is_repaired

    def header(self, key: str) -> list[str]:
        return re.findall(rf"^// {key}: (.*)$", self.path.read_text(), re.MULTILINE)

    @property
    def name(self) -> str:
        return self.path.relative_to(TESTS).with_suffix("").as_posix()

    @property
    def kind(self) -> str:
        return self.header("expect")[0]

    @property
    def is_correct(self) -> bool:
        return self.is_repaired or self.kind == "clean"

    @property
    def flags(self) -> list[str]:
        return shlex.split(" ".join(self.header("nvcc"))) + ["-DFIXED"] * self.is_repaired

    @property
    def options(self) -> list[str]:
        return shlex.split(" ".join(self.header("options")))

    @property
    def arguments(self) -> list[str]:
        """The arguments with which warpcheck builds and checks it."""
        flags = [f"--nvcc={shlex.join(self.flags)}"] if self.flags else []
        return [*self.options, *flags, str(self.path)]

    @property
    def suits_gpu(self) -> bool:
        """A deadlock would never end on a GPU, and api/ expects the CPU engine's device."""
        is_beyond = self.kind == "deadlock" or bool(self.header("needs-cpu"))
        return self.name.startswith("cases/") and (self.is_repaired or not is_beyond)

    @property
    def marked_lines(self) -> set[int]:
        lines = self.path.read_text().splitlines()
        return {number for number, line in enumerate(lines, 1) if "<- here" in line}


def find_cases() -> list[Case]:
    paths = sorted([*TESTS.glob("cases/**/*.cu"), *TESTS.glob("api/**/*.cu")])
    cases = [Case(path) for path in paths]
    repairs = [Case(case.path, is_repaired=True) for case in cases if not case.is_correct]
    return sorted(cases + repairs, key=str)


CASES = find_cases()
SAMPLE_CASES = [case for case in CASES if case.name in SAMPLE]
LIBRARY_CASES = [case for case in CASES if case.path.parent.name == "libraries"]


def lines_pointed_at(case: Case, findings) -> set[int]:
    roles_aside = set() if case.kind == "leak" else {"allocation"}
    if case.kind not in AT_LAUNCH:
        roles_aside.add("launch")
    return {
        place["line"]
        for finding in findings
        for place in finding["locations"]
        if place["role"] not in roles_aside and Path(place.get("file") or "").name == case.path.name
    }


def assert_finds_the_mistake(case: Case, run):
    matches = [finding for finding in run.findings if finding["kind"] == case.kind]
    errors = {finding["kind"] for finding in run.findings if finding["severity"] == "error"}
    assert matches, run.stderr
    assert errors <= {case.kind}, run.stderr
    assert lines_pointed_at(case, matches) & case.marked_lines, run.stderr
    if errors:
        assert run.status == 1, run.stderr
    unwrapped = " ".join(run.stderr.split())
    for phrase in case.header("says"):
        assert phrase in unwrapped, run.stderr


def assert_is_clean(case: Case, run):
    # A correct program may fetch a partly filled buffer, which earns a warning and no more.
    excused = {("uninitialized-copy", "warning")} if case.kind == "clean" else set()
    assert {(found["kind"], found["severity"]) for found in run.findings} <= excused, run.stderr
    assert run.stdout.split()[-1:] == ["ok"], run.stdout + run.stderr
    assert run.status == 0, run.stderr


def assert_verdict(case: Case, run):
    if case.is_correct:
        assert_is_clean(case, run)
    else:
        assert_finds_the_mistake(case, run)
    assert run.report["launches"]["unchecked"] == 0, run.stderr


# The CPU features that each build of the engine needs, as /proc/cpuinfo names them.
LEVELS = {
    "x86-64": set(),
    "x86-64-v3": {"avx2", "bmi2", "fma"},
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def supported_levels() -> list[str]:
    features = set(Path("/proc/cpuinfo").read_text().split())
    return [level for level, needs in LEVELS.items() if needs <= features]
