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

from timing import DEFAULT_COMMAND, HERE, OPTIMISED, Command, build, measure, print_table

TINY_LAUNCHES = 100_000
ONES_FOR_THE_SIMULATOR = 51_200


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpcheck", type=Path, default=DEFAULT_COMMAND)
    parser.add_argument("--runs", type=int, default=45, help="of the workloads, but by Oclgrind")
    options = parser.parse_args()
    ours: Command = [options.warpcheck, "--device=cpu"]
    with tempfile.TemporaryDirectory() as folder:
        compare_workloads(ours, Path(folder), options.runs)
        compare_sizes(ours, Path(folder), 3)
        compare_routines(ours, Path(folder), 5)
        compare_whole_runs(ours, Path(folder), options.runs)


if __name__ == "__main__":
    main()
