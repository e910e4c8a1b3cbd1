"""Times warpcheck on the CPU, beside each peer that does the same work.

Oclgrind checks OpenCL versions of the workloads for races. PoCL runs them unchecked, which is the
floor on a CPU. Each program times its own kernels, from the launch until the device is idle.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from timing import (
    DEFAULT_COMMAND,
    HERE,
    HOPPER,
    OPTIMISED,
    PATTERNS,
    Command,
    build,
    measure,
    print_table,
    run_once,
    wide_shapes,
)

TINY_LAUNCHES = 100_000
ONES_FOR_THE_SIMULATOR = 51_200
PARTS = ("workloads", "wide", "sizes", "routines", "whole")


class Detail(NamedTuple):
    """What wide.cu prints for a shape. Times are in seconds."""

    wall: float
    elements: float
    cpu: float
    plain_loop: float
    peak_megabytes: float


def compare_workloads(ours: Command, folder: Path, runs: int) -> None:
    program, debug = build("workloads", folder, *OPTIMISED), build("workloads", folder, "-G")
    twin = folder / "twin"
    subprocess.run(
        ["cc", "-O2", HERE / "workloads_opencl.c", "-lOpenCL", "-lm", "-o", twin], check=True
    )
    commands: list[Command] = [
        [*ours, program],
        [twin],
        [*ours, "--jobs=1", program],
        [*ours, debug],
    ]
    measured = measure(commands, runs) + measure([["oclgrind", "--data-races", twin]], 1)
    checked, pocl, alone, unoptimised, oclgrind = (each.times for each in measured)
    ratios = {
        "times as fast as Oclgrind": (oclgrind, checked),
        "times PoCL's time": (checked, pocl),
        "times as fast as one core": (alone, checked),
        "`-G`, times the time": (unoptimised, checked),
    }
    columns = [[above[name] / below[name] for name in checked] for above, below in ratios.values()]
    rows = [
        [name, f"{checked[name] * 1e3:.1f}", *(f"{column[i]:,.1f}" for column in columns)]
        for i, name in enumerate(checked)
    ]
    means = [f"{statistics.geometric_mean(column):,.1f}" for column in columns]
    print_table(["kernel", "ms", *ratios], [*rows, ["geometric mean", "", *means]])
    peaks = [f"{measured[i].peak_bytes / 1e6:.0f}" for i in (0, -1, 1)]
    print_table(["", "warpcheck", "Oclgrind", "PoCL"], [["peak memory, MB", *peaks]])


def run_shape(ours: Command, program: Path, name: str, scale: int, runs: int) -> Detail:
    command: Command = ["env", "WIDE_DETAIL=1", *ours, program, "small", name, str(scale)]
    lines = (run_once(command).output.splitlines()[0] for _ in range(runs))
    samples = [map(float, line.split()[1:]) for line in lines]
    return Detail(*map(statistics.median, zip(*samples, strict=True)))


def compare_shapes(ours: Command, folder: Path, runs: int) -> None:
    program, debug = build("wide", folder, *OPTIMISED), build("wide", folder, "-O3", "-G")
    kernels = {}
    for name in (name for name in wide_shapes() if name not in PATTERNS):
        fast, slow = (run_shape(ours, each, name, 8, runs) for each in (program, debug))
        kernels[name] = (fast.cpu / fast.plain_loop, slow.cpu / fast.cpu, fast)
    rows = [
        [name, f"{fast.cpu * 1e3:.0f}", f"{ratio:.1f}", f"{cost:.1f}", f"{fast.peak_megabytes:.0f}"]
        for name, (ratio, cost, fast) in sorted(kernels.items(), key=lambda item: -item[1][0])
    ]
    ratios, costs, _ = zip(*kernels.values(), strict=True)
    means = [f"{statistics.geometric_mean(column):.1f}" for column in (ratios, costs)]
    head = ["kernel", "CPU time, ms", "times the plain loop's", "`-G`, times the time", "peak, MB"]
    print_table(head, [*rows, ["geometric mean", "", *means, ""]])

    rows = []
    for name in PATTERNS:
        sizes = (run_shape(ours, program, name, scale, runs) for scale in (1, 8))
        rows.append([name, *(f"{each.wall / each.elements * 1e6:.1f}" for each in sizes)])
    rows.sort(key=lambda row: -float(row[2]))
    print_table(["pattern", "microseconds for each of 1,024 launches", "for each of 8,192"], rows)


def compare_sizes(ours: Command, folder: Path, runs: int) -> None:
    program = build("extras", folder, *OPTIMISED)
    rows = []
    for name in ("sweep", "sort", "scatter"):
        small, large = measure([[*ours, program, scale, name] for scale in ("1", "10")], runs)
        growth = large.times[name] / small.times[name]
        sizes = (large.times["device_bytes"], large.peak_bytes)
        times = [f"{small.times[name] * 1e3:.0f}", f"{growth:.1f}"]
        rows.append([name, *times, *(f"{size / 1e6:.0f}" for size in sizes)])
    head = ["kernel", "2^20 elements, ms", "ten times as many, times the time"]
    print_table([*head, "their device memory, MB", "peak memory, MB"], rows)
    (tiny,) = measure([[*ours, program, "1", "launches"]], runs)
    print(f"A tiny launch takes {tiny.times['launches'] / TINY_LAUNCHES * 1e6:.1f} microseconds.")
    gemm = build("hopper_gemm", folder, *OPTIMISED, HOPPER)
    (product,) = measure([[*ours, gemm, "512"]], runs)
    print(f"Hopper's product of side 512 takes {product.times['hopper_gemm']:.2f} s.")


def compare_routines(ours: Command, folder: Path, runs: int) -> None:
    program = build("routines", folder, "-O3", "-lcublas", "-lopenblas")
    (measured,) = measure([[*ours, program]], runs)
    rows = [
        [name, f"{seconds * 1e6:,.1f}", f"{measured.times[f'{name}_beneath'] * 1e6:,.1f}"]
        for name, seconds in measured.times.items()
        if not name.endswith("_beneath")
    ]
    print_table(["call and size", "checked, microseconds", "OpenBLAS alone"], rows)


def seconds_to_run(command: Command, runs: int, **variables: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def compare_whole_runs(ours: Command, folder: Path, runs: int) -> None:
    program = build("../examples/factorials/repaired", folder, *OPTIMISED)
    print(f"A small program takes {seconds_to_run([*ours, program], runs) * 1e3:.0f} ms in all.")
    script: Command = [sys.executable, HERE.parent / "examples/sum/repaired.py"]
    script.append(str(ONES_FOR_THE_SIMULATOR))
    checked = seconds_to_run([*ours, *script], 3)
    simulated = seconds_to_run(script, 1, NUMBA_ENABLE_CUDASIM="1")
    print(
        f"The sum of {ONES_FOR_THE_SIMULATOR:,} ones takes {checked:.1f} s in all, "
        f"and {simulated:.1f} s in Numba's simulator."
    )
    for name in ("numba_product.py", "cupy_heat.py"):
        seconds = seconds_to_run([*ours, sys.executable, HERE / name], 3)
        print(f"{name} takes {seconds:.1f} s in all.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpcheck", type=Path, default=DEFAULT_COMMAND)
    parser.add_argument("--runs", type=int, default=45, help="of the workloads, but by Oclgrind")
    parser.add_argument("--parts", nargs="*", default=PARTS, choices=PARTS)
    options = parser.parse_args()
    comparisons = {
        "workloads": (compare_workloads, options.runs),
        "wide": (compare_shapes, 3),
        "sizes": (compare_sizes, 3),
        "routines": (compare_routines, 5),
        "whole": (compare_whole_runs, options.runs),
    }
    with tempfile.TemporaryDirectory() as folder:
        for compare, runs in map(comparisons.__getitem__, options.parts):
            compare([options.warpcheck, "--device=cpu"], Path(folder), runs)


if __name__ == "__main__":
    main()
