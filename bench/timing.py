"""Builds and times the benchmark's programs, which print a `NAME SECONDS` line for each kernel."""

import os
import re
import signal
import statistics
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
DEFAULT_COMMAND = HERE.parent / "build/bin/warpcheck"
OPTIMISED = ("-O3", "-lineinfo")
HOPPER = "-gencode=arch=compute_90a,code=compute_90a"

# The rows of wide.cu that time launches and allocations, and not one kernel.
PATTERNS = (
    "allocations",
    "table",
    "four_streams",
    "many_streams",
    "pipeline",
    "managed",
    "mallocs",
)

Command = list[str | Path]
Times = dict[str, float]


@dataclass(frozen=True)
class Measurement:
    times: Times
    peak_bytes: int  # of the largest process
    output: str


def build(name: str, folder: Path, *flags: str) -> Path:
    source, program = HERE / f"{name}.cu", folder / "".join([Path(name).name, *flags])
    target = [] if HOPPER in flags else ["-arch=compute_80"]
    subprocess.run(["nvcc", "-g", *target, *flags, source, "-o", program], check=True)
    return program


def wide_shapes() -> list[str]:
    return re.findall(r"ROW\((\w+), \w+, [^)]*\),", (HERE / "wide.cu").read_text())


def run_once(command: Command, patience: float | None = None) -> Measurement:
    """A run that outlasts `patience` seconds is ended, and gives the times that it had printed."""
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )
    timer = threading.Timer(patience or 1e6, os.killpg, (process.pid, signal.SIGKILL))
    timer.start()
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    timer.cancel()
    if status and not (patience and status == signal.SIGKILL):
        raise SystemExit(f"{command[0]} failed:\n{output}")
    rows = (line.split() for line in output.splitlines())
    times = {row[0]: float(row[1]) for row in rows if len(row) == 2 and row[1][0].isdigit()}
    return Measurement(times, usage.ru_maxrss * 1024, output)


def medians(samples: tuple[Measurement, ...]) -> Measurement:
    names = samples[0].times
    times = {name: statistics.median(each.times[name] for each in samples) for name in names}
    return Measurement(times, max(each.peak_bytes for each in samples), samples[0].output)


def measure(commands: list[Command], runs: int) -> list[Measurement]:
    """Interleaves the commands' runs, so that a spike in load affects all of them alike."""
    rounds = [[run_once(command) for command in commands] for _ in range(runs)]
    return [medians(samples) for samples in zip(*rounds, strict=True)]


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for cells in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(cells) + " |")
    print(flush=True)
