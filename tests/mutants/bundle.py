"""Builds a program and all its mutants into one executable, whose argument picks one of them.

Most of nvcc's time goes to headers and linking, so a call for each mutant would take ten times as
long. Executables are kept under a hash of all that went into them.
"""

import functools
import hashlib
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE / "programs"

BUILDS = {"debug": ["-G"], "optimized": ["-lineinfo"]}
COMMON_FLAGS = ["-arch=compute_80", "-Xcompiler=-g1", "--no-device-link", "-w"]

INCLUDE = re.compile(r"^#include .*", re.MULTILINE)

DISPATCHER = """\
#include <cstdlib>
{includes}

{namespaces}

int main(int, char **argv)
{{
    int (*const variants[])() = {{{mains}}};
    return variants[atoi(argv[1])]();
}}
"""


class BuildError(Exception):
    """nvcc refused a program or one of its mutants."""


def dispatcher(variants: Sequence[str]) -> str:
    """The headers come first, so that their guards keep them out of the namespaces."""
    numbers = range(len(variants))
    return DISPATCHER.format(
        includes="\n".join(INCLUDE.findall(variants[0])),
        namespaces="\n".join(f'namespace variant_{n} {{\n#include "{n}.cu"\n}}' for n in numbers),
        mains=", ".join(f"variant_{n}::main" for n in numbers),
    )


@functools.cache
def toolchain() -> str:
    """What all executables depend on, besides their own sources and flags."""
    version = subprocess.run(["nvcc", "--version"], capture_output=True, text=True, check=True)
    return version.stdout + "".join(header.read_text() for header in sorted(HERE.rglob("*.h")))


def build_bundle(name: str, variants: Sequence[str], build: str, cache: Path) -> Path:
    """Gives an executable whose argument N runs variants[N], which lies beside it as N.cu."""
    # The standard headers are quicker to compile as C++14, but libcu++ needs C++17.
    standard = 17 if re.search("#include <(cuda/|cooperative)", variants[0]) else 14
    flags = [*BUILDS[build], f"-std=c++{standard}", *COMMON_FLAGS]
    files = {f"{n}.cu": text for n, text in enumerate(variants)} | {"all.cu": dispatcher(variants)}
    digest = hashlib.sha256(repr((toolchain(), flags, files)).encode()).hexdigest()
    folder = cache / f"{name}-{build}-{digest[:8]}"
    executable = folder / "all"
    if executable.exists():
        return executable

    folder.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        (folder / file).write_text(text)
    unfinished = folder / "unfinished"
    command = ["nvcc", *flags, f"-I{PROGRAMS}", f"{folder}/all.cu", f"-o={unfinished}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BuildError(done.stdout + done.stderr)
    return unfinished.rename(executable)
