"""The command itself: options, building, what passes through, exit statuses and bad input."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import COMMAND, NOT_CHECKED, PATIENCE_SECONDS, assert_refused, started

# A program that performs the actions that its arguments name, in order.
ACTOR = r"""
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>

__global__ void fill(int *out) { out[threadIdx.x] = 1; }

__global__ void count(unsigned long long *out)
{
    unsigned long long x = threadIdx.x;
    for (unsigned long long i = 0; i < 1ull << 60; i++) x = x * 3 + i;
    out[threadIdx.x] = x;
}

int main(int argc, char **argv)
{
    int *cells;
    cudaMalloc(&cells, 8 * sizeof(int));
    for (int i = 1; i < argc; i++) {
        std::string act = argv[i];
        if (act == "launch") fill<<<1, 8>>>(cells);
        else if (act == "overrun") fill<<<1, 9>>>(cells);
        else if (act == "count") count<<<1, 4>>>((unsigned long long *)cells);
        else if (act == "abort") abort();
        else if (act == "pause") pause();
        else if (act == "fail") return 7;
        else if (act == "echo") for (int c; (c = getchar()) != EOF;) putchar(c);
        else puts(argv[i]);
        fflush(stdout);
        cudaDeviceSynchronize();
    }
}
"""


@pytest.fixture(scope="module")
def actor_source(tmp_path_factory) -> Path:
    path = tmp_path_factory.mktemp("actor") / "actor.cu"
    path.write_text(ACTOR)
    return path


@pytest.fixture(scope="module")
def actor(actor_source) -> Path:
    program = actor_source.with_suffix("")
    subprocess.run(["nvcc", "-g", "-lineinfo", actor_source, "-o", program], check=True)
    return program


def test_help_and_version(warpcheck):
    usage = warpcheck("--help")
    assert usage.status == 0
    for option in ["--device=", "--nvcc=", "--optimize", "--json=", "--jobs=", "--leaks"]:
        assert option in usage.stdout
    assert warpcheck("--version").stdout.startswith("warpcheck 0.")


def test_arguments_streams_and_status_pass_through(warpcheck, actor):
    run = warpcheck(actor, "launch", "--jobs=two words", "", "echo", "fail", stdin="typed\n")
    assert run.stdout == "--jobs=two words\n\ntyped\n"
    assert run.status == 7
    assert run.stderr.startswith("warpcheck: no errors in 1 launch, checked on the CPU in ")
    assert run.report["complete"]


def test_without_a_gpu_auto_takes_the_cpu_and_gpu_is_refused(warpcheck, actor):
    env = {"CUDA_VISIBLE_DEVICES": ""}
    assert warpcheck("--device=auto", actor, "launch", env=env).report["device"] == "cpu"
    assert_refused(warpcheck("--device=gpu", actor, env=env), "needs a GPU", "--device=cpu")


@pytest.mark.either_device
@pytest.mark.parametrize(
    ("options", "checked", "kinds"),
    [
        ("--kernel-name=fill", 3, ["out-of-bounds"]),
        ("--kernel-name=count,f*l", 3, ["out-of-bounds"]),
        ("--kernel-name-exclude=fi", 3, ["out-of-bounds"]),
        ("--launch-skip=2", 1, []),
        ("--launch-count=1", 1, []),
        ("--launch-skip=1 --launch-count=1", 1, ["out-of-bounds"]),
    ],
)
def test_launches_are_chosen_by_name_and_number(warpcheck, actor, options, checked, kinds):
    run = warpcheck(*options.split(), actor, "launch", "overrun", "launch")
    assert (run.kinds, run.status) == (kinds, len(kinds)), run.stderr
    launches = run.report["launches"]
    assert (launches["checked"], launches["unchecked"]) == (checked, 3 - checked)
    assert ("left out as asked" in run.stderr) == (checked < 3)


@pytest.mark.either_device
@pytest.mark.parametrize("option", ["--kernel-name=fil", "--kernel-name-exclude=fill"])
def test_a_choice_that_leaves_no_launch_does_not_pass(warpcheck, actor, option):
    assert_refused(warpcheck(option, actor, "launch"), "left out every launch")


@pytest.mark.either_device
@pytest.mark.parametrize(("second", "kinds"), [("launch", []), ("overrun", ["out-of-bounds"])])
def test_the_program_is_stopped_after_some_launches(warpcheck, actor, second, kinds):
    run = warpcheck("--stop-after=2", "--leaks", actor, "launch", "hi", second, "late", "overrun")
    assert (run.kinds, run.status, run.stdout) == (kinds, len(kinds), "hi\n"), run.stderr
    assert (run.report["launches"]["checked"], run.report["complete"]) == (2, True)
    assert "stopped as --stop-after=2 asks" in run.stderr.splitlines()[-1]


def test_the_stop_counts_and_ends_all_processes(warpcheck, actor):
    script = f"{actor} launch; {actor} launch launch; echo late; exit 7"
    run = warpcheck("--stop-after=2", "sh", "-c", script)
    assert (run.status, run.stdout, run.report["launches"]["checked"]) == (0, "", 2), run.stderr


def test_a_program_that_ends_before_the_stop_keeps_its_status(warpcheck, actor):
    run = warpcheck("--stop-after=2", actor, "launch", "fail")
    assert (run.status, run.report["omissions"]) == (7, [])


def test_an_error_outranks_the_programs_status(warpcheck, actor):
    assert warpcheck(actor, "overrun", "fail").status == 1


def test_a_warning_leaves_the_status_alone_and_leaks_must_be_asked_for(warpcheck, actor):
    assert warpcheck(actor, "launch").kinds == []
    run = warpcheck("--leaks", actor, "launch")
    assert (run.kinds, run.status) == (["leak"], 0)


@pytest.mark.parametrize(
    ("acts", "kinds", "status"),
    [
        (["overrun", "abort"], ["out-of-bounds"], 1),
        (["launch", "abort"], [], 128 + signal.SIGABRT),
        (["abort"], [], NOT_CHECKED),
    ],
)
def test_a_crash_loses_no_finding(warpcheck, actor, acts, kinds, status):
    run = warpcheck(actor, *acts)
    assert (run.kinds, run.status) == (kinds, status)
    assert "ended by signal 6" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_program_and_the_findings_are_shown(actor, tmp_path, number):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with started(actor, "overrun", "ready", "pause", env=environment) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        _, report = process.communicate(timeout=PATIENCE_SECONDS)
    assert "error[out-of-bounds]" in report
    assert "interrupted" in report.splitlines()[-1]
    assert process.returncode == 1
    assert list(tmp_path.iterdir()) == []


def test_an_interrupt_shows_where_a_long_launch_was(actor, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with started(actor, "launch", "count", env=environment) as process:
        # The launch publishes its kernel's name in the channel once it has run for a while.
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not any(b"count" in tally.read_bytes() for tally in tmp_path.glob("*/tally")):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        _, report = process.communicate(timeout=PATIENCE_SECONDS)
    assert "count was still running" in report
    assert "x = x * 3 + i" in report
    assert process.returncode == NOT_CHECKED


def test_a_python_file_runs_under_python_with_its_children_checked(warpcheck, actor, tmp_path):
    script = tmp_path / "drive.py"
    script.write_text("import subprocess, sys\nsubprocess.run(sys.argv[1:])\n")
    (tmp_path / "python").symlink_to(sys.executable)
    run = warpcheck(script, actor, "overrun", env={"PATH": str(tmp_path)})
    assert run.kinds == ["out-of-bounds"]


def test_several_sources_with_relocatable_device_code(warpcheck, tmp_path):
    (tmp_path / "put it.cu").write_text("__device__ void put(int *to, int i) { to[i] = VALUE; }\n")
    (tmp_path / "main.cu").write_text("""\
__device__ void put(int *to, int i);
__global__ void fill(int *out) { put(out, threadIdx.x); }
int main() { int *cells; cudaMalloc(&cells, 8 * sizeof(int)); fill<<<1, 9>>>(cells); }
""")
    run = warpcheck("--nvcc=-rdc=true 'put it.cu'", "--nvcc=-DVALUE=3", "main.cu")
    write = run.findings[0]["locations"][0]
    assert (Path(write["file"]).name, write["line"]) == ("put it.cu", 1)
    assert [(Path(call["file"]).name, call["line"]) for call in write["callers"]] == [
        ("main.cu", 2)
    ]


@pytest.mark.parametrize(("flags", "architecture"), [([], 800), (["--nvcc=-arch=sm_75"], 750)])
def test_the_architecture_is_80_unless_one_is_named(warpcheck, tmp_path, flags, architecture):
    (tmp_path / "say.cu").write_text("""\
#include <cstdio>
__global__ void say() {
#ifdef __CUDA_ARCH__
    printf("%d", __CUDA_ARCH__);
#endif
}
int main() { say<<<1, 1>>>(); cudaDeviceSynchronize(); }
""")
    assert warpcheck(*flags, "say.cu").stdout == str(architecture)


def test_nvcc_comes_from_path_before_cuda_home(warpcheck, actor_source, tmp_path):
    for toolkit in ["listed", "home"]:
        nvcc = tmp_path / toolkit / "bin/nvcc"
        nvcc.parent.mkdir(parents=True)
        nvcc.write_text(f"#!/bin/sh\necho {toolkit} nvcc\nexit 1\n")
        nvcc.chmod(0o755)
    for path, chosen in [("listed/bin", "listed nvcc"), ("nowhere", "home nvcc")]:
        environment = {"PATH": str(tmp_path / path), "CUDA_HOME": str(tmp_path / "home")}
        run = warpcheck(actor_source, env=environment)
        assert_refused(run, chosen)
        assert run.stdout == ""


def test_no_temporary_file_is_left(warpcheck, actor_source, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = {"TMPDIR": str(scratch)}
    assert warpcheck(actor_source, "overrun", env=environment).status == 1
    assert warpcheck("--nvcc=-Dmain=1", actor_source, env=environment).status == NOT_CHECKED
    assert list(scratch.iterdir()) == []
    assert {path.name for path in actor_source.parent.iterdir()} <= {"actor.cu", "actor"}


def test_an_installation_can_move_to_a_path_with_spaces(actor, tmp_path):
    prefix = tmp_path / "my tools"
    shutil.copytree(COMMAND.parent.parent / "lib/warpcheck", prefix / "lib/warpcheck")
    (prefix / "bin").mkdir()
    moved = shutil.copy(COMMAND, prefix / "bin")
    run = subprocess.run([moved, actor, "overrun"], capture_output=True, text=True, check=False)
    assert "error[out-of-bounds]" in run.stderr

    shutil.rmtree(prefix / "lib")
    run = subprocess.run([moved, actor, "launch"], capture_output=True, text=True, check=False)
    assert run.returncode == NOT_CHECKED
    assert "holds no libcuda.so.1" in run.stderr


def test_the_users_own_preloads_and_library_path_are_kept(warpcheck):
    environment = {"LD_PRELOAD": "libm.so.6", "LD_LIBRARY_PATH": "/opt/mine"}
    run = warpcheck("printenv", "LD_PRELOAD", "LD_LIBRARY_PATH", env=environment)
    preload, path = run.stdout.splitlines()
    assert preload == "libm.so.6:libcuda.so.1"
    assert path.endswith(":/opt/mine")


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(actor, no_color, is_coloured):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([COMMAND, actor, "launch"], stderr=theirs, env=environment, check=True)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"warpcheck" in shown
    assert (b"\x1b[" in shown) == is_coloured


def test_a_long_launch_shows_its_progress_on_a_terminal(actor):
    ours, theirs = pty.openpty()
    with started(actor, "count", stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        shown = os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE_SECONDS)
        rest = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"warpcheck: count, 0 of 1 blocks" in shown
    assert rest.rpartition(b"\x1b8")[2].startswith(b"\x1b[K")


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        ([], ["nothing to check", "--help"]),
        (["--fast", "true"], ["unknown option '--fast'", "--help"]),
        (["-x", "true"], ["unknown option '-x'"]),
        (["--jobs"], ["--jobs needs a value"]),
        (["--jobs=0", "true"], ["--jobs takes a number", "'0'"]),
        (["--jobs=2x", "true"], ["--jobs takes a number", "'2x'"]),
        (["--leaks=yes", "true"], ["--leaks takes no value"]),
        (["--device=tpu", "true"], ["auto, cpu or gpu"]),
        (["--kernel-name=", "true"], ["--kernel-name takes the names of kernels"]),
        (["--kernel-name=" + "k" * 5000, "true"], ["pass 4096 bytes"]),
        (["--launch-skip=-1", "true"], ["--launch-skip takes a number", "'-1'"]),
        (["--launch-count=0", "true"], ["--launch-count takes a number", "'0'"]),
        (["--stop-after=0", "true"], ["--stop-after takes a number", "'0'"]),
        (["--devices=17", "true"], ["--devices takes a number of devices from 1 to 16"]),
        (["--device=gpu", "--devices=2", "true"], ["--devices", "Leave out --device=gpu"]),
        (["--json=nowhere/report.json", "echo", "ran"], ["cannot write nowhere/report.json"]),
        (["--json", "sum.cu", "true"], ["would overwrite sum.cu, a source file"]),
        (["missing.cu"], ["cannot read missing.cu", "No such file"]),
        (["missing.py"], ["cannot read missing.py"]),
        (["missing\x1b[2J"], ["cannot run missing?[2J", "PATH"]),
        (["./notes.txt"], ["cannot run ./notes.txt", "chmod +x"]),
        (["notes.txt"], ["write ./notes.txt"]),
        (["/"], ["is a folder"]),
    ],
)
def test_bad_usage_gives_one_message(warpcheck, tmp_path, arguments, phrases):
    (tmp_path / "notes.txt").write_text("no program\n")
    run = warpcheck(*arguments)
    assert_refused(run, *phrases)
    assert len(run.stderr.splitlines()) == 1
    assert run.stdout == ""


@pytest.mark.parametrize(
    ("variable", "value"), [("WARPCHECK_LEVEL", "z80"), ("TMPDIR", "/nonexistent")]
)
def test_a_bad_variable_is_named(warpcheck, variable, value):
    assert_refused(warpcheck("true", env={variable: value}), variable, value)


def test_a_failed_build_shows_nvccs_errors(warpcheck, tmp_path):
    (tmp_path / "broken.cu").write_text("int main() { return undeclared; }\n")
    assert_refused(warpcheck("broken.cu"), "undeclared", "could not build broken.cu", "--nvcc")


def test_a_run_with_no_kernel_does_not_pass(warpcheck, actor):
    run = warpcheck(actor)
    assert_refused(run, "launched no kernel")
    assert not run.report["complete"]


def test_a_refusal_by_the_library_is_shown(warpcheck, nvcc, actor_source):
    program = nvcc(actor_source, "-gencode=arch=compute_80,code=sm_80")
    run = warpcheck(program, "launch")
    assert_refused(run, "PTX")
    assert len(run.report["notices"]) == 1


def test_a_report_that_cannot_be_saved_does_not_pass(warpcheck, actor):
    assert_refused(warpcheck("--json=/dev/full", actor, "launch"), "cannot write /dev/full")
