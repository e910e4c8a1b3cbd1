"""The programs in scenarios/, several to a file, each under lines that say what is expected of it.

    // expect: KINDS      exactly the kinds that are reported, or `clean`
    // severity: warning  of a kind that is usually an error
    // applies: NAME      an exemption that the run must apply
    // says: TEXT         a phrase that the report must hold
    // remarks: TEXT      a phrase of its one remark, or `none`
    // device-memory: SIZE  that it needs, though it touches little
    // options: OPTIONS   more options for warpcheck
    // needs-cpu: WHY     the GPU engine does not find its mistake, or cannot check it
    // needs-gpu: WHY     only a real GPU shows it

A line `// nvcc: FLAGS` holds for its whole file. `<- NAME` marks a line at which that
scenario's report must point, and `<- *` one for any in the file. Labels are model-labelled.
"""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent / "scenarios"

WARNINGS = {"fragile-sync", "uninitialized-copy", "nan-result", "integer-overflow", "short-grid"}


@dataclass(frozen=True)
class Scenario:
    path: Path
    name: str
    comment: str

    def __str__(self) -> str:
        return f"{self.path.stem}/{self.name}"

    def header(self, key: str) -> list[str]:
        return re.findall(rf"^// {key}: (.*)$", self.comment, re.MULTILINE)

    @property
    def flags(self) -> list[str]:
        return " ".join(re.findall(r"^// nvcc: (.*)$", self.path.read_text(), re.M)).split()

    @property
    def env(self) -> dict[str, str]:
        sizes = self.header("device-memory")
        return {"WARPCHECK_DEVICE_MEMORY": sizes[0]} if sizes else {}

    @property
    def kinds(self) -> set[str]:
        return set(self.header("expect")[0].split()) - {"clean"}

    @property
    def has_error(self) -> bool:
        return bool(self.kinds - WARNINGS) and not self.header("severity")

    @property
    def marked_lines(self) -> set[int]:
        lines = self.path.read_text().splitlines()
        marks = (line.partition("// <- ")[2].split() for line in lines)
        return {number for number, names in enumerate(marks, 1) if {self.name, "*"} & set(names)}


SCENARIOS = [
    Scenario(path, name, comment)
    for path in sorted(FOLDER.glob("*.cu"))
    for comment, name in re.findall(r"((?:^//.*\n)+)SCENARIO\((\w+)\)", path.read_text(), re.M)
]


def assert_verdict(scenario: Scenario, run):
    assert set(run.kinds) == scenario.kinds, run.stderr
    assert run.status == int(scenario.has_error), run.stderr
    if not scenario.has_error:
        assert run.stdout.split()[-1:] == ["ok"], run.stdout + run.stderr
    if not scenario.has_error and not scenario.kinds & {"nan-result", "integer-overflow"}:
        return
    places = [place for finding in run.findings for place in finding["locations"]]
    places += [caller for place in places for caller in place.get("callers", [])]
    lines = {p["line"] for p in places if Path(p.get("file", "")).name == scenario.path.name}
    assert lines & scenario.marked_lines, run.stderr
