"""Times warpcheck on a GPU, beside the plain run and each of compute-sanitizer's tools."""

import argparse
import statistics
import subprocess
import sys
import tempfile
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
PARTS = ("workloads", "wide", "extras", "scripts")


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
    first = [[name, f"{time * 1e3:.2f}"] for name, time in plain.items()] + [["geometric mean", ""]]
    rest = zip(*(ratios(columns[tool], plain, patience) for tool in tools), strict=True)
    rows = [[*start, *cells] for start, cells in zip(first, rest, strict=True)]
    print_table(["name", "plain, ms", *tools], rows)


def time_all(command: Command, tools: list[str], options: argparse.Namespace) -> dict[str, Times]:
    commands: list[Command] = [command, [options.warpcheck, "--device=gpu", *command]]
    plain, ours = (each.times for each in measure(commands, options.runs))
    plain.pop("device_bytes", None)
    columns = {"plain": plain, "warpcheck": ours}
    for tool in tools:
        sanitized: Command = ["compute-sanitizer", f"--tool={tool}", *command]
        kernels = [[name] for name in plain] if tool == "racecheck" else [[]]
        runs = [run_once([*sanitized, *kernel], options.patience) for kernel in kernels]
        columns[tool] = {name: time for run in runs for name, time in run.times.items()}
    return columns


def compare(command: Command, tools: list[str], options: argparse.Namespace) -> None:
    columns = time_all(command, tools, options)
    print_ratios(list(columns["plain"]), columns, options.patience)


def compare_shapes(program: Path, options: argparse.Namespace) -> None:
    patient = argparse.Namespace(**vars(options) | {"patience": 10 * options.patience})
    columns = time_all([program, "large"], options.tools[:1], patient)
    kernels = [name for name in columns["plain"] if name not in PATTERNS]
    print_ratios(kernels, columns, patient.patience)
    print_ratios(list(PATTERNS), columns, patient.patience)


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
    if "scripts" in options.parts:
        compare([sys.executable, HERE / "triton_kernels.py", "--large"], [], options)
        compare([sys.executable, HERE / "training_step.py"], [], options)


if __name__ == "__main__":
    main()
