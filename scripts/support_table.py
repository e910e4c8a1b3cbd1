"""Prints docs/support-table.md, from the tables that the CPU engine itself goes by."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"

HEAD = """# What the CPU engine supports

`scripts/support_table.py` makes this page from the code's tables. [support.md](support.md) has the
exceptions and the limits. Versioned and per-thread forms of a call are not listed apart."""


def computations(table: str) -> set[str]:
    row = r'(?:OP|HALVES|PARTS|ARITHMETIC)[\w#]+\([^,]*, "([^"]*)"'
    rows = re.findall(row, (SOURCE / "cpu/isa" / table).read_text())
    return {opcode.partition(".")[0] for opcodes in rows for opcode in opcodes.split()}


def instructions() -> dict[str, set[str]]:
    groups = {"integers and bits": computations("integer.def")}
    groups["floating point"] = computations("float.def") - {"(math)"}  # the IR's own
    table = (SOURCE / "cpu/lower/lower.c").read_text()
    for subject, rows in re.findall(r"// --- (.+)\n((?: +\[PTX_\w+\] = \w+,\n)+)", table):
        groups[subject.lower()] = set(re.findall(r"PTX_([a-z0-9]+)", rows))
    groups["control flow"].add("brx")  # the IR turns it into branches
    return groups


def functions() -> list[str]:
    return re.findall(r'\[EXTERNAL_\w+\] = "(\w+)"', (SOURCE / "ir/ir.c").read_text())


def calls(prefix: str) -> dict[str, set[str]]:
    groups: dict[str, set[str]] = defaultdict(set)
    parts = re.split(
        r"^// \S+\.c: (.+)", (SOURCE / "cuda/entry_points.def").read_text(), flags=re.M
    )
    for subject, rows in zip(parts[1::2], parts[2::2], strict=True):
        for name in re.findall(rf"\b({prefix}[A-Z]\w*),", rows):
            groups[subject].add(name.partition("_")[0])
    return groups


def listed(names: Iterable[str]) -> str:
    return " ".join(f"`{name}`" for name in sorted(names))


def print_section(title: str, groups: dict[str, set[str]]) -> None:
    print(f"\n## {title}\n\n| subject | names |\n|---|---|")
    for subject, names in groups.items():
        print(f"| {subject} | {listed(names)} |")


if __name__ == "__main__":
    print(HEAD)
    print_section("PTX instructions", instructions())
    print(f"\nA kernel may also call {listed(functions())}.")
    print_section("Runtime API", calls("cuda"))
    print_section("Driver API", calls("cu"))
