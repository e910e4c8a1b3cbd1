"""Times warpcheck on a GPU, beside the plain run and each of compute-sanitizer's tools."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import (
    DEFAULT_COMMAND,
    HERE,
    HOPPER,
    OPTIMISED,
    PATTERNS,
    Command,
    Times,
    build,
    measure,
    print_table,
    run_once,
)

TOOLS = ("memcheck", "initcheck", "synccheck", "racecheck")
PARTS = ("workloads", "wide", "extras", "scripts", "compiling")


def ratios(times: Times, plain: Times, patience: float) -> list[str]:
    found = [times[name] / plain[name] if name in times else None for name in plain]
    cells = [f"{ratio:,.1f}" if ratio else f"no end in {patience:.0f} s" for ratio in found]
    ended = [ratio for ratio in found if ratio]
    return [*cells, f"{statistics.geometric_mean(ended):,.1f}" if ended == found else ""]


def print_ratios(names: list[str], columns: dict[str, Times], patience: float) -> None:
    """The worst for warpcheck comes first."""
    names = sorted(names, key=lambda name: columns["plain"][name] / columns["warpcheck"][name])
    plain = {name: columns["plain"][name] for name in names}
    tools = [tool for tool in columns if tool != "plain"]
    first = [[name, f"{took * 1e3:.2f}"] for name, took in plain.items()] + [["geometric mean", ""]]
    rest = zip(*(ratios(columns[tool], plain, patience) for tool in tools), strict=True)
    rows = [[*start, *cells] for start, cells in zip(first, rest, strict=True)]
    print_table(["name", "plain, ms", *tools], rows)


def time_all(
    command: Command, tools: list[str], options: argparse.Namespace, is_slow: bool = False
) -> dict[str, Times]:
    """A slow tool gets a run for each kernel, so that one which does not end hides no other."""
    commands: list[Command] = [command, [options.warpcheck, "--device=gpu", *command]]
    plain, ours = (each.times for each in measure(commands, options.runs))
    plain.pop("device_bytes", None)
    columns = {"plain": plain, "warpcheck": ours}
    for tool in tools:
        sanitized: Command = ["compute-sanitizer", f"--tool={tool}", *command]
        kernels = [[name] for name in plain] if is_slow or tool == "racecheck" else [[]]
        runs = [run_once([*sanitized, *kernel], options.patience) for kernel in kernels]
        columns[tool] = {name: took for run in runs for name, took in run.times.items()}
    return columns


def compare(command: Command, tools: list[str], options: argparse.Namespace) -> None:
    columns = time_all(command, tools, options)
    print_ratios(list(columns["plain"]), columns, options.patience)


def compare_shapes(program: Path, options: argparse.Namespace) -> None:
    columns = time_all([program, "large"], options.tools[:1], options, is_slow=True)
    kernels = [name for name in columns["plain"] if name not in PATTERNS]
    print_ratios(kernels, columns, options.patience)
    print_ratios(list(PATTERNS), columns, options.patience)


def seconds_to_assemble(ptx: Path) -> float:
    start = time.perf_counter()
    subprocess.run(["ptxas", "-arch=sm_90", ptx, "-o", ptx.with_suffix(".cubin")], check=True)
    return time.perf_counter() - start


def short_name(mangled: str) -> str:
    found = re.search(r"(\d\d)(?=Device)|^_Z(\d+)", mangled)
    return mangled[found.end() :][: int(found[1] or found[2])] if found else mangled


def compare_compiling(name: str, size: str, folder: Path, warpcheck: Path) -> None:
    """ptxas on each kernel alone, and on each form of it that a checked run compiles."""
    kept, whole, plain = folder / f"{name}-forms", folder / "whole.ptx", folder / "plain.ptx"
    kept.mkdir()
    env = os.environ | {"WARPCHECK_KEEP_PTX": str(kept)}
    command: Command = [warpcheck, "--device=gpu", build(name, folder, *OPTIMISED), size]
    subprocess.run(command, env=env, capture_output=True, check=True)
    source = HERE / f"{name}.cu"
    subprocess.run(["nvcc", "-O3", "-arch=compute_80", "-ptx", source, "-o", whole], check=True)
    rows = []
    for form in kept.glob("*.ptx"):
        kernel = re.findall(r"(\w+)_param_0", form.read_text().partition(".entry")[2])[0]
        others = rf"(?ms)^(\.visible )?\.entry (?!{kernel}\().*?\n\n}}$"
        plain.write_text(re.sub(others, "", whole.read_text()))
        alone, checked = seconds_to_assemble(plain), seconds_to_assemble(form)
        rows.append((checked / alone, short_name(kernel), checked))
    rows.sort(reverse=True)
    cells = [[kernel, f"{checked:.2f}", f"{ratio:.1f}"] for ratio, kernel, checked in rows]
    mean = statistics.geometric_mean(ratio for ratio, _, _ in rows)
    print_table(["kernel", "checked, s", "times"], [*cells, ["geometric mean", "", f"{mean:.1f}"]])


def is_hopper() -> bool:
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    return subprocess.check_output(query, text=True).startswith("9.0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpcheck", type=Path, default=DEFAULT_COMMAND)
    parser.add_argument("--runs", type=int, default=5, help="the other tools run once")
    parser.add_argument("--patience", type=float, default=15, help="seconds for one of those")
    parser.add_argument(
        "--tools", nargs="*", default=TOOLS, choices=TOOLS, help="wide.cu gets only the first"
    )
    parser.add_argument("--parts", nargs="*", default=PARTS, choices=PARTS)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "workloads" in options.parts:
            compare([build("workloads", folder, *OPTIMISED), "large"], options.tools, options)
        if "wide" in options.parts:
            compare_shapes(build("wide", folder, *OPTIMISED), options)
        if "extras" in options.parts:
            compare([build("extras", folder, *OPTIMISED), "16"], options.tools, options)
        if "extras" in options.parts and is_hopper():
            gemm = build("hopper_gemm", folder, *OPTIMISED, HOPPER)
            compare([gemm, "4096"], options.tools, options)
        if "compiling" in options.parts:
            for program, size in (("workloads", "small"), ("wide", "small"), ("extras", "1")):
                compare_compiling(program, size, folder, options.warpcheck)
    if "scripts" in options.parts:
        compare([sys.executable, HERE / "triton_kernels.py", "--large"], [], options)
        compare([sys.executable, HERE / "training_step.py"], [], options)


if __name__ == "__main__":
    main()
