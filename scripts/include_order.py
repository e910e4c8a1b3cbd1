"""Fails on an include that runs against the order of the folders of src/."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"

# What each folder stands on directly. It may include those, and all that they stand on.
STANDS_ON = {
    "base": [],
    "cache": ["base"],
    "finding": ["base"],
    "ptx": ["finding"],
    "model": ["ptx"],
    "ir": ["model"],
    "cpu": ["ir"],
    "gpu": ["ir"],
    "runtime": ["cpu", "gpu"],
    "numerics": [],
    "cuda": ["runtime", "cache", "numerics"],
    "cuda/interpose": ["cuda"],
    "report": ["finding"],
    "cli": ["report", "cache"],
}


def folder_of(path: str) -> str | None:
    return max((name for name in STANDS_ON if path.startswith(f"{name}/")), key=len, default=None)


def may_include(folder: str, other: str | None) -> bool:
    return other == folder or any(may_include(below, other) for below in STANDS_ON[folder])


def complaints(source: Path) -> Iterator[str]:
    for file in sorted(path for path in source.rglob("*") if path.is_file()):
        name = file.relative_to(source).as_posix()
        folder = folder_of(name)
        if folder is None:
            yield f"{name}: its folder has no place in {Path(__file__).name}"
            continue
        for header in re.findall(r'^#include "(.+\.(?:h|def))"', file.read_text(), re.MULTILINE):
            if not may_include(folder, folder_of(header)):
                yield f"{name}: {folder}/ must not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(complaints(Path(sys.argv[1]) if sys.argv[1:] else SOURCE)) or None)
