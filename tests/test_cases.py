"""Runs the programs of cases.py with no GPU."""

import re
import subprocess

import pytest
from cases import CASES, LIBRARY_CASES, SAMPLE, SAMPLE_CASES, assert_verdict, supported_levels

TOO_LONG_TO_REPEAT = ("libraries/", "million", "cub_", "overflows_32_bits")


def quick_flags(case) -> list[str]:
    """Most of these tests' time goes to nvcc, and most of that to the standard headers."""
    has_other_headers = re.search(r"#include <(?!cstdio|cstring|vector)", case.path.read_text())
    return [f"-std=c++{17 if has_other_headers else 14}", "-Xcompiler=-g1", "--no-device-link"]


@pytest.fixture(autouse=True)
def one_device(monkeypatch):
    """The largest case takes 2 GiB, however much memory is free just then."""
    monkeypatch.setenv("WARPCHECK_DEVICE_MEMORY", "3G")


def test_the_samples_name_real_cases():
    assert {case.name for case in SAMPLE_CASES} == SAMPLE
    assert LIBRARY_CASES


def assert_gpu_engine_agrees(warpcheck, case, program, folder):
    """The CPU engine emulates the GPU, and runs the PTX that the GPU engine instrumented."""
    env = {"WARPCHECK_EMULATE_GPU": "1", "WARPCHECK_KEEP_PTX": str(folder)}
    assert_verdict(case, warpcheck(*case.options, program, env=env))
    for ptx in folder.glob("*.ptx"):
        command = ["ptxas", "-O0", "-arch=sm_90", ptx, "-o", ptx.with_suffix(".cubin")]
        assembly = subprocess.run(command, capture_output=True, text=True, check=False)
        assert assembly.returncode == 0, assembly.stderr


@pytest.mark.parametrize("case", CASES, ids=str)
def test_on_both_engines_and_shuffled(warpcheck, nvcc, tmp_path, case):
    """One test, since the build costs more than the runs."""
    program = nvcc(case.path, "-G", "-arch=compute_80", *quick_flags(case), *case.flags)
    assert_verdict(case, warpcheck(*case.options, program))
    if any(word in case.name for word in TOO_LONG_TO_REPEAT):
        return
    assert_verdict(case, warpcheck("--schedule=1", *case.options, program))
    if case.suits_gpu:
        assert_gpu_engine_agrees(warpcheck, case, program, tmp_path)


@pytest.mark.parametrize("case", SAMPLE_CASES, ids=str)
def test_from_source(warpcheck, case):
    assert_verdict(case, warpcheck(*case.arguments))


@pytest.mark.parametrize("case", SAMPLE_CASES + LIBRARY_CASES, ids=str)
def test_optimized(warpcheck, case):
    assert_verdict(case, warpcheck("--optimize", *case.arguments))


@pytest.mark.parametrize("case", SAMPLE_CASES, ids=str)
def test_prebuilt_on_one_job_and_at_every_level(warpcheck, nvcc, tmp_path, case):
    program = nvcc(case.path, "-g", "-lineinfo", "-arch=sm_80", *case.flags)
    assert_verdict(case, warpcheck("--jobs=1", *case.options, program))
    if case.suits_gpu:
        assert_gpu_engine_agrees(warpcheck, case, program, tmp_path)
    for level in supported_levels():
        assert_verdict(case, warpcheck(*case.options, program, env={"WARPCHECK_LEVEL": level}))
