"""Prints docs/support-table.md, from the tables that the CPU engine itself goes by."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"

HEAD = """# What the CPU engine supports

`scripts/support_table.py` makes this page from the code's tables. [support.md](support.md) has the
exceptions and the limits. Versioned and per-thread forms of a call are not listed apart.

| what | names |
|---|---|"""


def instructions() -> Iterator[str]:
    for table in SOURCE.glob("cpu/isa/*.def"):
        for opcodes in re.findall(r'OP\w+\([^,]*, "([^"]*)"', table.read_text()):
            yield from (opcode.partition(".")[0] for opcode in opcodes.split())
    yield from re.findall(r'\{"(\w+)", lower_\w+\}', (SOURCE / "cpu/lower/lower.c").read_text())


def functions() -> list[str]:
    return re.findall(r'\{"(\w+)", \d+, OP_', (SOURCE / "cpu/isa/builtin.c").read_text())


def calls(prefix: str) -> Iterator[str]:
    table = (SOURCE / "cuda/entry_points.def").read_text()
    for name in re.findall(rf"^[A-Z]+\(({prefix}[A-Z]\w*)", table, re.MULTILINE):
        yield name.partition("_")[0]


def row(what: str, names: Iterable[str]) -> str:
    return f"| {what} | " + " ".join(f"`{name}`" for name in sorted(set(names))) + " |"


if __name__ == "__main__":
    print(HEAD)
    print(row("PTX instructions", instructions()))
    print(row("functions that a kernel may call", functions()))
    print(row("runtime calls", calls("cuda")))
    print(row("driver calls", calls("cu")))
