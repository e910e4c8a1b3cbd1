"""Runs the text of docs/recipes.md, and tests other cases with many processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from conftest import COMMAND, NOT_CHECKED, PATIENCE_SECONDS, ROOT, bare_environment, shell
from jupyter_client.manager import KernelManager

BUILDS = ROOT / "tests/builds"

ENVIRONMENT = os.environ | {
    "PATH": f"{COMMAND.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
    # Open MPI is to run as any user, on any number of cores, and within this machine.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm_rsh_agent": "false",
}


def recipe(heading: str) -> list[str]:
    """The blocks of code under a heading."""
    page = (ROOT / "docs/recipes.md").read_text()
    (section,) = [part for part in page.split("\n## ") if part.startswith(f"{heading}\n")]
    return re.findall(r"^```\w+\n(.*?)^```$", section, re.DOTALL | re.MULTILINE)


def run(script: str, folder: Path, env=ENVIRONMENT) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )


def copy_sum(folder: Path) -> None:
    for name in ("sum.cu", "add_up.cuh"):
        shutil.copy(BUILDS / name, folder)


# --- CMake and pytest

PROJECT = """\
cmake_minimum_required(VERSION 3.18)
project(sum LANGUAGES CUDA)
enable_testing()
add_executable(sum sum.cu)
add_test(NAME first COMMAND sum)
add_test(NAME second COMMAND sum)
"""


def test_cmake(tmp_path):
    commands, addition = recipe("CMake")
    copy_sum(tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    for done in run(commands, tmp_path), run("cd checked; warpcheck ctest", tmp_path):
        assert done.returncode == 1, done.stdout + done.stderr
        assert "100% tests passed" in done.stdout
        assert "add_up.cuh:7" in done.stderr
        assert "1 error in 4 launches" in done.stderr

    (tmp_path / "CMakeLists.txt").write_text(PROJECT + addition)
    for ctest in "cmake .; ctest -R checked", "warpcheck ctest":
        done = run(f"{ctest} --output-on-failure", tmp_path / "checked")
        assert "sum-checked (Failed)" in done.stdout
        assert "1 error in 2 launches" in done.stdout
    assert "1 error in 4 launches" in done.stderr


def test_pytest(tmp_path):
    (command,) = recipe("pytest")
    (tmp_path / "test_count.py").write_text("""\
import numpy as np
import pytest
from numba import cuda

@cuda.jit
def count(total):
    total[0] += cuda.threadIdx.x + 1

@pytest.mark.parametrize("threads", [1, 32])
def test_count(threads):
    total = cuda.to_device(np.zeros(1))
    count[1, threads](total)
    assert total.copy_to_host()[0] > 0
""")
    done = run(command, tmp_path)
    assert done.returncode == 1
    assert "FAILED test_count.py::test_count[32]" in done.stdout
    assert "1 failed, 1 passed" in done.stdout
    assert "--> test_count.py:7, in count, 1 block of 32 threads" in done.stdout


# --- MPI

# Enough for a report too long to be written to a pipe atomically.
MISTAKES = 40
KERNEL = "__global__ void add{0}(int *total) {{ *total += threadIdx.x; }}\n"
MAIN = """\
#include <mpi.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int rank, *total;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    cudaMalloc(&total, sizeof(int));
    cudaMemset(total, 0, sizeof(int));
    LAUNCHES
    MPI_Finalize();
    if (argc > 1 && rank == 1)
        sleep(2);
}
"""


@pytest.fixture
def ranks(once, tmp_path) -> Path:
    """A folder with ./app, in which every rank makes the same mistakes."""

    def build(folder):
        launches = "\n".join(f"add{n}<<<2, 2>>>(total);" for n in range(MISTAKES))
        kernels = "".join(map(KERNEL.format, range(MISTAKES)))
        (folder / "app.cu").write_text(kernels + MAIN.replace("LAUNCHES", launches))
        mpi = shell("mpicc", "--showme:compile").split() + shell("mpicc", "--showme:link").split()
        flags = ["-g", "-G", "-arch=compute_80", "-DOMPI_SKIP_MPICXX"]
        flags += [flag for flag in mpi if flag.startswith(("-I", "-L", "-l"))]
        shell("nvcc", folder / "app.cu", *flags, "-o", folder / "app")

    (tmp_path / "app").symlink_to(once("ranks", build) / "app")
    return tmp_path


@pytest.mark.parametrize("number", [0, 1])
def test_mpi(ranks, number):
    done = run(recipe("MPI")[number], ranks)
    assert done.returncode == 1, done.stderr
    assert f"{MISTAKES} errors in {2 * MISTAKES} launches" in done.stderr.splitlines()[-1]


def test_the_reports_of_ranks_do_not_cut_into_each_other(ranks):
    def findings(text: str) -> list[str]:
        return re.findall(r"error\[.*?\n\n", text, re.DOTALL)

    alone = findings(run("mpirun -n 1 warpcheck ./app", ranks).stderr)
    together = run("mpirun -n 4 warpcheck ./app", ranks)
    assert (len(alone), together.returncode) == (MISTAKES, 1)
    assert sorted(findings(together.stderr)) == sorted(alone * 4)


def test_a_rank_that_fails_first_does_not_cost_another_its_report(ranks):
    done = run("mpirun -n 2 warpcheck --json=%p.json ./app linger", ranks)
    reports = [json.loads(path.read_text()) for path in ranks.glob("*.json")]
    assert [(len(each["findings"]), each["omissions"]) for each in reports] == [(MISTAKES, [])] * 2
    assert done.returncode == 1


def test_ranks_may_not_share_a_file(ranks):
    done = run("mpirun -n 2 warpcheck --json=all.json ./app", ranks)
    assert done.returncode == NOT_CHECKED
    assert "writing all.json. Put %q{OMPI_COMM_WORLD_RANK} into the name" in done.stderr


# --- A notebook


def test_notebook(tmp_path):
    shown = []
    manager = KernelManager(transport="ipc", connection_file=str(tmp_path / "kernel.json"))
    manager.start_kernel(cwd=tmp_path, env=ENVIRONMENT | {"IPYTHONDIR": str(tmp_path / "ipython")})
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(PATIENCE_SECONDS)
        for cell in recipe("A notebook"):
            client.execute_interactive(
                cell,
                output_hook=lambda message: shown.append(message["content"].get("text", "")),
                timeout=PATIENCE_SECONDS,
            )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    output = re.sub(r"\x1b\[[\d;]*m", "", "".join(shown))
    assert "error[global-race]" in output
    assert "2 | *total += threadIdx.x;" in output


# --- GitHub Actions

# The tests' machine is not changed: apt only says whether it could.
SUDO = '#!/bin/sh\n[ "$2" = update ] || exec "$@" --simulate\n'


def test_github_actions(wheel, tmp_path):
    (workflow,) = recipe("GitHub Actions")
    steps = yaml.safe_load(workflow)["jobs"]["check"]["steps"]
    runner, checkout = tmp_path / "runner", tmp_path / "checkout"
    runner.mkdir()
    checkout.mkdir()
    copy_sum(checkout)
    (runner / "sudo").write_text(SUDO)
    (runner / "sudo").chmod(0o755)
    (runner / "path").write_text(f"{runner}\n")
    variables = {"${{ vars.WARPCHECK_SOURCE }}": wheel.as_uri()}

    outcomes = []
    for step in filter(lambda step: "run" in step, steps):
        env = bare_environment() | {"RUNNER_TEMP": str(runner), "GITHUB_PATH": f"{runner}/path"}
        env["PATH"] = ":".join([*reversed((runner / "path").read_text().splitlines()), env["PATH"]])
        env |= {name: variables[value] for name, value in step.get("env", {}).items()}
        outcomes.append(run(step["run"], checkout, env))
    assert [done.returncode for done in outcomes] == [0, 0, 1], outcomes

    sarif = json.loads((checkout / steps[-1]["with"]["sarif_file"]).read_text())
    (result,) = sarif["runs"][0]["results"]
    assert result["ruleId"] == "global-race"
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "add_up.cuh"
