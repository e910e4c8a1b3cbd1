"""Times Triton kernels on the CPU engine, beside Triton's interpreter, which checks nothing."""

import argparse
import statistics
import sys
from pathlib import Path

from timing import DEFAULT_COMMAND, HERE, Command, measure, print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpcheck", type=Path, default=DEFAULT_COMMAND)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    script: Command = [sys.executable, HERE / "triton_kernels.py"]
    script += ["--cpu-time"] if options.cpu_time else []
    commands: list[Command] = [
        [options.warpcheck, "--device=cpu", *script],
        ["env", "TRITON_INTERPRET=1", *script],
    ]
    checked, interpreted = (each.times for each in measure(commands, options.runs))
    ratios = {name: interpreted[name] / checked[name] for name in checked}
    rows = [
        [name, f"{checked[name] * 1e3:.0f}", f"{interpreted[name] * 1e3:.0f}", f"{ratio:.1f}"]
        for name, ratio in ratios.items()
    ]
    mean = ["geometric mean", "", "", f"{statistics.geometric_mean(ratios.values()):.1f}"]
    print_table(["kernel", "warpcheck, ms", "interpreter, ms", "times as fast"], [*rows, mean])


if __name__ == "__main__":
    main()
