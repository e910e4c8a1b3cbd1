"""Times warpcheck on a GPU, beside the plain run and each of compute-sanitizer's tools."""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

from timing import (
    DEFAULT_COMMAND,
    HOPPER,
    OPTIMISED,
    Command,
    Times,
    build,
    measure,
    print_table,
    run_once,
)

TOOLS = ("memcheck", "initcheck", "synccheck", "racecheck")


def ratios(times: Times, plain: Times, patience: float) -> list[str]:
    found = [times[name] / plain[name] if name in times else None for name in plain]
    cells = [f"{ratio:,.1f}" if ratio else f"no end in {patience:.0f} s" for ratio in found]
    ended = [ratio for ratio in found if ratio]
    return [*cells, f"{statistics.geometric_mean(ended):,.1f}" if ended == found else ""]


def compare(program: Path, size: str, options: argparse.Namespace) -> None:
    commands: list[Command] = [[program, size], [options.warpcheck, "--device=gpu", program, size]]
    plain, ours = (each.times for each in measure(commands, options.runs))
    plain.pop("device_bytes", None)
    columns = {"warpcheck": ours}
    for tool in options.tools:
        command = ["compute-sanitizer", f"--tool={tool}", str(program), size]
        kernels = [[name] for name in plain] if tool == "racecheck" else [[]]
        runs = [run_once([*command, *kernel], options.patience) for kernel in kernels]
        columns[tool] = {name: time for run in runs for name, time in run.times.items()}

    first = [[name, f"{time * 1e3:.2f}"] for name, time in plain.items()] + [["geometric mean", ""]]
    rest = zip(*(ratios(times, plain, options.patience) for times in columns.values()), strict=True)
    rows = [[*start, *cells] for start, cells in zip(first, rest, strict=True)]
    print_table(["kernel", "plain, ms", *columns], rows)


def is_hopper() -> bool:
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    return subprocess.check_output(query, text=True).startswith("9.0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpcheck", type=Path, default=DEFAULT_COMMAND)
    parser.add_argument("--runs", type=int, default=5, help="the other tools run once")
    parser.add_argument("--patience", type=float, default=15, help="seconds for one of those")
    parser.add_argument("--tools", nargs="*", default=TOOLS, choices=TOOLS)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        compare(build("workloads", Path(folder), *OPTIMISED), "large", options)
        compare(build("extras", Path(folder), *OPTIMISED), "16", options)
        if is_hopper():
            compare(build("hopper_gemm", Path(folder), *OPTIMISED, HOPPER), "4096", options)


if __name__ == "__main__":
    main()
