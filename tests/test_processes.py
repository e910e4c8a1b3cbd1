"""Programs that fork, exec, daemonise or are killed, and a command that is killed itself.

No finding may be lost, no unchecked work may pass, and nothing may be left behind.
"""

import contextlib
import os
import pty
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import COMMAND, NOT_CHECKED, PATIENCE_SECONDS, shell, started

SOURCE = Path(__file__).resolve().parent / "programs/process.cu"
OVERRUN = ["out-of-bounds"]

FILL = """\
import cupy as cp

def fill(threads):
    source = 'extern "C" __global__ void fill(int *a) { a[threadIdx.x] = 1; }'
    cp.RawKernel(source, "fill")((1,), (threads,), (cp.empty(4, "i4"),))
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory) -> Path:
    path = tmp_path_factory.mktemp("process") / "process"
    subprocess.run(["nvcc", "-g", "-G", "-arch=compute_80", SOURCE, "-o", path], check=True)
    return path


@pytest.fixture
def scratch(monkeypatch):
    """The TMPDIR of what the test starts, which must be empty afterwards.

    tmp_path would be too long for the address of a socket.
    """
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)
        assert list(Path(folder).iterdir()) == []


class Process:
    """A process that a run has started, held by a pidfd so that PID reuse cannot confuse it."""

    def __init__(self, number):
        self.descriptor = os.pidfd_open(int(number))

    def has_ended(self, patience=0) -> bool:
        return bool(select.select([self.descriptor], [], [], patience)[0])

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.descriptor, signal.SIGKILL)


@pytest.fixture
def follow():
    """follow(number) gives a Process, which is ended with the test."""
    followed = []

    def add(number) -> Process:
        followed.append(Process(number))
        return followed[-1]

    yield add
    for process in followed:
        process.kill()
        os.close(process.descriptor)


def lines_of(finding) -> dict[str, str]:
    return {place["role"]: place.get("source") for place in finding["locations"]}


# --- Forking


def test_a_child_forked_before_cuda_starts_is_checked(warpcheck, program):
    run = warpcheck(program, "fork", "overrun", "join", "race")
    assert run.kinds == ["out-of-bounds", "global-race"]


def test_a_child_forked_after_cuda_starts_is_told_why_it_cannot_launch(warpcheck, program):
    run = warpcheck(program, "overrun", "fork", "launch", "join", "race")
    assert run.kinds == ["out-of-bounds", "api-error", "global-race"]
    assert "forked after CUDA had started" in run.findings[1]["message"]


def test_threads_fork_while_others_are_inside_cuda(warpcheck, program):
    run = warpcheck(program, "fork-before-cuda", "race", "fork-during-cuda")
    assert run.kinds == ["out-of-bounds", "out-of-bounds", "global-race"]
    assert [finding["count"] for finding in run.findings[:2]] == [20, 20]  # from each thread
    assert run.report["complete"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_of_python_processes_is_checked(warpcheck, scratch, tmp_path, method):
    (tmp_path / "pool.py").write_text(f"""{FILL}
if __name__ == "__main__":
    import multiprocessing
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        pool.map(fill, [4, 5, 5])
""")
    run = warpcheck(sys.executable, "pool.py")
    assert run.kinds == OVERRUN, run.stderr
    assert (run.findings[0]["count"], run.report["launches"]["checked"]) == (2, 3)
    assert (run.report["complete"], run.report["omissions"]) == (True, [])


# --- Environments


@pytest.mark.parametrize("is_in_child", [False, True])
def test_another_preloaded_driver_does_not_take_the_programs_calls(
    warpcheck, program, tmp_path, is_in_child
):
    other = tmp_path / "libcuda.so.1"
    shell("cc", "-shared", "-xc", os.devnull, "-Wl,-soname,libcuda.so.1", "-o", other)
    start, env = (
        (["env", f"LD_PRELOAD={other}"], {}) if is_in_child else ([], {"LD_PRELOAD": str(other)})
    )
    assert warpcheck(*start, program, "overrun", env=env).kinds == OVERRUN


@pytest.mark.parametrize(
    "call",
    [
        *["execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle", "fexecve"],
        *["execveat", "posix_spawn", "posix_spawnp", "system", "popen"],
    ],
)
def test_a_program_started_with_no_environment_is_checked(warpcheck, program, call):
    run = warpcheck(program, "launch", "bare", call, program, "overrun")
    assert run.kinds == OVERRUN, run.stderr


@pytest.mark.parametrize(
    "prefix",
    ["env -i", "env -u WARPCHECK_CHANNEL", "LD_PRELOAD=libm.so.6", "LD_LIBRARY_PATH=/opt/mine"],
)
def test_a_script_that_changes_the_environment_is_checked(warpcheck, program, prefix):
    run = warpcheck("sh", "-c", f'"$0" launch; {prefix} "$0" overrun', program)
    assert run.kinds == OVERRUN, run.stderr


def test_only_warpchecks_part_of_the_environment_is_put_back(warpcheck):
    run = warpcheck("env", "-i", "A=1", "PYTHONPATH=mine", "LD_PRELOAD=libm.so.6", "env", "env")
    variables = dict(line.split("=", 1) for line in run.stdout.splitlines())
    others = {name for name in variables if not name.startswith("WARPCHECK_")}
    assert others == {"A", "ASAN_OPTIONS", "PYTHONPATH", "LD_PRELOAD", "LD_LIBRARY_PATH"}
    assert variables["LD_PRELOAD"] == "libm.so.6:libcuda.so.1"
    assert variables["PYTHONPATH"].split(":")[1:] == ["mine"]


def test_python_keeps_its_hooks_in_an_environment_of_its_own(warpcheck, tmp_path):
    (tmp_path / "fill.py").write_text(FILL + "\nimport os\nos.chdir('/')\nfill(5)\n")
    outer = """
import os, subprocess, sys
ours = ("WARPCHECK_", "LD_", "PYTHONPATH")
rest = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
subprocess.run([sys.executable, "fill.py"], env=rest)
"""
    run = warpcheck(sys.executable, "-c", outer)
    assert run.kinds == OVERRUN, run.stderr
    assert "a[threadIdx.x] = 1" in lines_of(run.findings[0])["write"]


def test_a_warpcheck_within_another_keeps_its_own_findings(warpcheck, program):
    run = warpcheck("sh", "-c", '"$0" --device=cpu "$1" overrun; "$1" race', COMMAND, program)
    assert run.kinds == ["global-race"]
    assert run.stderr.count("error[out-of-bounds]") == 1


# --- Descriptors and folders


@pytest.mark.parametrize("act", ["close", "exhaust", "chdir"])
@pytest.mark.parametrize("first", [[], ["race"]], ids=["before-cuda", "after-cuda"])
def test_a_finding_needs_no_descriptor_or_folder(warpcheck, program, first, act):
    run = warpcheck(program, *first, act, "overrun", env={"TMPDIR": "."})
    assert run.kinds == ["global-race"] * len(first) + OVERRUN, run.stderr
    assert "fill<<<1, 9>>>" in lines_of(run.findings[-1])["launch"]
    assert run.report["complete"]


def test_a_child_that_cannot_reach_the_command_fails_the_run(warpcheck, program):
    script = '"$0" race; WARPCHECK_CHANNEL=/nowhere "$0" race; true'
    run = warpcheck("--error-exitcode=0", "sh", "-c", script, program)
    assert run.status == NOT_CHECKED
    assert "could not be checked" in run.report["notices"][0]["message"]


def test_a_limit_on_the_size_of_files_is_named(program):
    words = ["bash", "-c", 'ulimit -f 64; exec "$@"', "-", COMMAND, program, "race"]
    run = subprocess.run(words, capture_output=True, text=True)
    assert run.returncode == NOT_CHECKED
    assert "`ulimit -f`" in run.stderr


def test_a_child_with_such_a_limit_is_checked(warpcheck, program):
    run = warpcheck("bash", "-c", 'ulimit -f 1; exec "$0" overrun', program)
    assert run.kinds == OVERRUN
    assert run.report["complete"]


def test_findings_beyond_the_spare_room_are_counted(warpcheck, program):
    run = warpcheck("sh", "-c", 'for i in $(seq 150); do "$0" exhaust overrun; done', program)
    assert run.kinds == OVERRUN
    assert "could not be saved" in run.stderr.splitlines()[-1]
    assert not run.report["complete"]


def test_a_library_loaded_by_a_relative_name_keeps_its_lines(warpcheck, nvcc, program, tmp_path):
    source = tmp_path / "plugin.cu"
    source.write_text("""\
__global__ void put(int *out) { out[1] = 1; }
extern "C" void run() { int *cell; cudaMalloc(&cell, 4); put<<<1, 1>>>(cell); }
""")
    plugin = nvcc(source, "-g", "-G", "-arch=compute_80", "-shared", "-Xcompiler=-fPIC")
    run = warpcheck("env", "-C", tmp_path, program, "load", f"./{plugin.name}", cwd="/")
    assert "put<<<1, 1>>>" in lines_of(run.findings[0])["launch"]


# --- A program that is killed


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_program_killed_in_mid_launch_loses_no_finding(scratch, program, number):
    with started(program, "pid", "overrun-and-count") as process:
        victim = int(process.stdout.readline())
        await_launch(process, scratch)
        os.kill(victim, number)
        _, report = process.communicate(timeout=PATIENCE_SECONDS)
    assert "error[out-of-bounds]" in report
    assert f"ended by signal {number:d}" in report.splitlines()[-1]


def await_launch(process, scratch: Path):
    """A launch publishes its kernel's name in the channel once it has run for a while."""
    while not any(b"count" in tally.read_bytes() for tally in scratch.glob("*/tally")):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.05)


def test_a_child_killed_early_in_a_launch_does_not_pass(warpcheck, program):
    run = warpcheck(program, "fork", "launch", "die-in-launch", "join", "launch")
    assert (run.kinds, run.status) == ([], NOT_CHECKED), run.stderr
    assert "so the rest was not checked" in run.stderr.splitlines()[-1]


def test_the_children_of_a_crashed_program_are_checked_and_ended(scratch, program, follow):
    script = '"$0" pid overrun pause & read line; kill -KILL $$'
    with started("sh", "-c", script, program, stdin=subprocess.PIPE) as process:
        child = follow(process.stdout.readline())
        _, report = process.communicate("go\n", timeout=PATIENCE_SECONDS)
    assert "error[out-of-bounds]" in report
    assert child.has_ended()


# --- Processes that outlive the program


@pytest.mark.parametrize("act", ["leave", "daemon"])
def test_a_child_that_outlives_the_program_is_checked(warpcheck, scratch, program, act):
    run = warpcheck(program, act, "sleep", "1", "overrun")
    assert (run.kinds, run.report["omissions"]) == (OVERRUN, [])


def test_a_job_in_the_background_is_checked(warpcheck, scratch, program):
    run = warpcheck("sh", "-c", '(sleep 1; "$0" overrun) & "$0" launch', program)
    assert (run.kinds, run.report["omissions"]) == (OVERRUN, [])


def test_a_busy_child_is_awaited_until_the_user_stops_it(scratch, program, follow):
    with started(program, "leave", "pid", "overrun-and-count") as process:
        child = follow(process.stdout.readline())
        assert "waiting for process (process " in process.stderr.readline()
        process.terminate()
        _, report = process.communicate(timeout=PATIENCE_SECONDS)
    assert "count was still running" in report
    assert child.has_ended()


def test_a_run_that_is_stopped_before_a_child_has_ended_does_not_pass(scratch, program):
    script = 'trap "exit 0" TERM; "$0" launch ready pause & wait'
    with started("sh", "-c", script, program) as process:
        process.stdout.readline()
        process.terminate()
        _, report = process.communicate(timeout=PATIENCE_SECONDS)
    assert "the run was stopped before process" in report
    assert process.returncode == NOT_CHECKED


def test_the_saved_report_of_a_program_that_crashed_does_not_pass(warpcheck, program, tmp_path):
    run = warpcheck("sh", "-c", '"$0" launch; kill -KILL $$', program)
    assert (run.status, run.report["complete"]) == (128 + signal.SIGKILL, False)
    assert warpcheck("report", tmp_path / "report-1.json").status == NOT_CHECKED


@pytest.mark.parametrize(
    ("acts", "status", "words"),
    [
        (["launch", "leave"], 0, "left running, and not checked from now on"),
        (["leave", "launch"], NOT_CHECKED, "running with CUDA, idle and from now on unchecked"),
    ],
    ids=["cannot-launch", "can-launch"],
)
def test_an_idle_server_stays_and_is_named(scratch, program, follow, acts, status, words):
    with started(program, *acts, "pid", "close", "pause") as process:
        number = int(process.stdout.readline())
        server = follow(number)
        _, report = process.communicate(timeout=PATIENCE_SECONDS)
    assert not server.has_ended()
    assert f"process (process {number})" in report
    assert words in report
    assert process.returncode == status


def test_a_process_that_turns_to_cuda_after_the_run_is_told(warpcheck, program):
    variables = warpcheck("env", "-0").stdout.split("\0")[:-1]
    environment = dict(variable.split("=", 1) for variable in variables)
    late = subprocess.run([program, "launch"], env=environment, capture_output=True, check=False)
    assert late.returncode == NOT_CHECKED
    assert b"the run that started it is over" in late.stderr


# --- A command that is killed


def stop(process, how: str):
    number = signal.SIGTERM if how == "TERM" else signal.SIGKILL
    (os.killpg if how == "KILL-group" else os.kill)(process.pid, number)


@pytest.mark.parametrize("how", ["TERM", "KILL", "KILL-group"])
def test_a_killed_command_reports_and_ends_all_but_servers(scratch, program, follow, how):
    script = """
        setsid sh -c 'echo $$; exec sleep 1000 >&- 2>&-' & read line
        sleep 1000 & echo $!
        setsid "$0" pid overrun-and-count &
        wait
    """
    with started("sh", "-c", script, program, stdin=subprocess.PIPE) as process:
        server = follow(process.stdout.readline())
        print(file=process.stdin, flush=True)
        others = [follow(process.stdout.readline()) for _ in range(2)]
        await_launch(process, scratch)
        stop(process, how)
        _, report = process.communicate(timeout=PATIENCE_SECONDS)
    assert "error[out-of-bounds]" in report
    assert [each.has_ended() for each in [server, *others]] == [False, True, True]


@pytest.mark.parametrize("how", ["TERM", "KILL", "KILL-group"])
def test_a_command_killed_while_it_builds_leaves_nothing(scratch, tmp_path, follow, how):
    # The real nvcc has made its first files when it asks this compiler to preprocess the source.
    compiler = tmp_path / "g++"
    compiler.write_text(f"""#!/bin/sh
case "$*" in *{SOURCE.name}*) echo $$ $PPID >{tmp_path}/said; exec sleep 1000;; esac
exec g++ "$@"
""")
    compiler.chmod(0o755)
    os.mkfifo(tmp_path / "said")
    with started(f"--nvcc=-ccbin={compiler}", SOURCE) as process:
        tools = [follow(number) for number in (tmp_path / "said").read_text().split()]
        assert list(scratch.glob("*/build/tmpxft*"))
        stop(process, how)
        _, report = process.communicate(timeout=PATIENCE_SECONDS)
    assert "interrupted while building" in report
    assert all(tool.has_ended() for tool in tools)


def test_a_killed_supervisor_takes_the_program_with_it(scratch, program, follow):
    with started("sh", "-c", 'echo $PPID; exec "$0" launch pid pause', program) as process:
        supervisor, child = follow(process.stdout.readline()), follow(process.stdout.readline())
        supervisor.kill()
        _, report = process.communicate(timeout=PATIENCE_SECONDS)
    assert (process.returncode, child.has_ended(PATIENCE_SECONDS)) == (NOT_CHECKED, True)
    assert "ended by signal 9" in report


def test_a_process_from_before_the_command_is_left_alone(scratch, program, follow):
    script = 'sleep 1000 >&- 2>&- & echo $!; exec "$0" --device=cpu "$1" launch ready pause'
    command = ["sh", "-c", script, COMMAND, program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        stranger = follow(process.stdout.readline())
        assert process.stdout.readline() == "ready\n"
        process.terminate()
    assert not stranger.has_ended()


@pytest.mark.parametrize("is_built", [True, False], ids=["run", "build"])
def test_a_closed_standard_error_leaves_nothing(scratch, program, tmp_path, is_built):
    (tmp_path / "broken.cu").write_text("#error broken\n")
    ours, theirs = os.pipe()
    os.close(ours)
    arguments = [program, "overrun"] if is_built else [tmp_path / "broken.cu"]
    with started(f"--json={tmp_path}/report.json", *arguments, stderr=theirs) as process:
        os.close(theirs)
        assert process.wait(PATIENCE_SECONDS) == (1 if is_built else NOT_CHECKED)
    assert ("out-of-bounds" in (tmp_path / "report.json").read_text()) == is_built


def test_a_killed_script_leaves_no_kernels_behind(scratch, tmp_path):
    (tmp_path / "fill.py").write_text(FILL + "\nfill(5)\nprint(flush=True)\ninput()\n")
    with started(sys.executable, tmp_path / "fill.py", stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        assert list(scratch.glob("*/sources/warpcheck/kernels/*"))
        process.kill()
        assert "error[out-of-bounds]" in process.stderr.read()


def test_the_program_keeps_the_terminal_and_its_ctrl_c(scratch, program):
    ours, theirs = pty.openpty()
    # In the foreground of a terminal that stops any other process that writes to it.
    inner = 'read line; exec "$0" overrun "got $line" pause'
    outer = ["sh", "-c", 'stty tostop; exec env --default-signal=INT "$@"', "sh"]
    command = ["setsid", "--ctty", *outer, COMMAND, "--device=cpu", "sh", "-c", inner, program]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.write(ours, b"typed\n")
        shown = b""
        while b"got typed" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"\x03")
        while b"was not checked" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"the run was interrupted" in shown
    assert process.returncode == 1


def test_a_hang_up_reaches_the_program_of_a_command_that_leads_its_session(scratch, program):
    ours, theirs = pty.openpty()
    start = ["setsid", "--ctty", "env", "--default-signal=HUP", COMMAND, "--device=cpu"]
    command = [*start, program, "launch", "ready", "pause"]
    with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        os.close(ours)
        os.close(theirs)
        assert process.wait(PATIENCE_SECONDS) == 128 + signal.SIGHUP


def test_ctrl_c_ends_the_command_as_a_shells_loop_expects(scratch, program):
    ours, theirs = pty.openpty()
    start = ["setsid", "--ctty", "env", "--default-signal=INT", COMMAND, "--device=cpu"]
    command = [*start, program, "launch", "ready", "pause"]
    with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        os.write(ours, b"\x03")
        assert process.wait(PATIENCE_SECONDS) == -signal.SIGINT
    os.close(ours)
    os.close(theirs)
