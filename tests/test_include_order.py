"""The check that `make lint` runs on the includes of src/."""

import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.parametrize(
    ("file", "header", "is_allowed"),
    [
        ("cuda/interpose/launch.c", "base/base.h", True),
        ("cpu/exec/warp.c", "cpu/isa/compute.h", True),
        ("model/launch.c", "runtime/device.h", False),
        ("gpu/run/run.c", "cpu/cpu.h", False),
        ("report/report.c", "ptx/ptx.h", False),
        ("cuda/gate.c", "cuda/interpose/context.h", False),
        ("model/launch.c", "../cpu/cpu.h", False),
        ("elsewhere/new.c", "base/base.h", False),
    ],
)
def test_includes_run_one_way(tmp_path, file, header, is_allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f'#include "{header}"\n')
    command = [sys.executable, ROOT / "scripts/include_order.py", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.returncode == 0) == is_allowed
    assert (file in run.stderr) != is_allowed
