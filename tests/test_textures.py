"""Compares texture and surface accesses with what a GPU printed for conformance/textures.cu."""

from pathlib import Path

import pytest

PROGRAM = Path(__file__).resolve().parent / "conformance/textures.cu"


@pytest.mark.parametrize("flags", ["-O3", "-G"])
def test_agrees_with_a_gpu(warpcheck, nvcc, flags):
    run = warpcheck(nvcc(PROGRAM, "-arch=compute_80", flags))
    assert (run.status, run.findings) == (0, []), run.stderr
    recorded = PROGRAM.with_suffix(".txt").read_text().splitlines()
    for ours, theirs in zip(run.stdout.splitlines(), recorded, strict=True):
        name, _, *values = ours.split()
        recorded_name, tolerance, *expected = theirs.split()
        assert name == recorded_name
        close = pytest.approx([*map(float, expected)], abs=float(tolerance), rel=0)
        assert [*map(float, values)] == close, name
