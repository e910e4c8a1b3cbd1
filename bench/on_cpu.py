"""Times warpcheck on the kernels of workloads.cu, beside its peers on their OpenCL twins.

Oclgrind checks the same kernels for races. PoCL runs them unchecked, which is the floor on a CPU.
Each program times its own kernels, from the launch until the device is idle, after a warm-up.
"""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
Times = dict[str, float]


def measure(command: list[str | Path], runs: int) -> Times:
    """The median over some runs of a program that prints `NAME SECONDS` lines."""
    samples: dict[str, list[float]] = {}
    for _ in range(runs):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
        for line in done.stdout.splitlines():
            name, seconds = line.split()
            samples.setdefault(name, []).append(float(seconds))
    return {name: statistics.median(times) for name, times in samples.items()}


def print_table(ours: Times, oclgrind: Times, pocl: Times) -> None:
    faster = {name: oclgrind[name] / ours[name] for name in ours}
    slower = {name: ours[name] / pocl[name] for name in ours}
    print("| kernel | warpcheck, ms | Oclgrind, ms | times faster | PoCL, ms | times slower |")
    print("|---|---|---|---|---|---|")
    for name in ours:
        print(
            f"| {name} | {ours[name] * 1e3:.1f} | {oclgrind[name] * 1e3:.0f} | {faster[name]:.0f} "
            f"| {pocl[name] * 1e3:.1f} | {slower[name]:.1f} |"
        )
    for label, count in (("the first five", 5), ("all six", 6)):
        means = [
            statistics.geometric_mean(list(each.values())[:count]) for each in (faster, slower)
        ]
        print(f"| geometric mean of {label} | | | {means[0]:.0f} | | {means[1]:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpcheck", type=Path, default=HERE.parent / "build/bin/warpcheck")
    parser.add_argument("--runs", type=int, default=9, help="of all but Oclgrind, which runs once")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        cuda, twin = Path(folder, "workloads"), Path(folder, "twin")
        flags = ["-O3", "-g", "-lineinfo", "-arch=compute_80"]
        subprocess.run(["nvcc", *flags, HERE / "workloads.cu", "-o", cuda], check=True)
        subprocess.run(
            ["cc", "-O2", HERE / "workloads_opencl.c", "-lOpenCL", "-lm", "-o", twin], check=True
        )
        ours = measure([options.warpcheck, "--device=cpu", cuda, "small"], options.runs)
        pocl = measure([twin], options.runs)
        print_table(ours, measure(["oclgrind", "--data-races", twin], 1), pocl)


if __name__ == "__main__":
    main()
