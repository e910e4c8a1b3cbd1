"""What the documentation derives from the code is up to date."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def test_the_support_table_is_the_codes():
    command = [sys.executable, ROOT / "scripts/support_table.py"]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert (ROOT / "docs/support-table.md").read_text() == table
    assert all(f"`{name}`" in table for name in ("fma", "wmma", "cudaMalloc", "cuLaunchKernel"))
