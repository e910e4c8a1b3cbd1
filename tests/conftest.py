"""Fixtures that the tests of the command share: to run warpcheck, plain nvcc and make.

WARPCHECK names the command under test, and defaults to the one that `make` builds.
"""

import atexit
import contextlib
import fcntl
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("cases")

# It has a conftest of its own, and runs under the command.
collect_ignore = ["pytorch"]

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(os.environ.get("WARPCHECK", ROOT / "build/bin/warpcheck")).resolve()

NOT_CHECKED = 125

# The device for a test that names none.
DEVICE = os.environ.get("WARPCHECK_TEST_DEVICE", "cpu")

# A timeout, only for a run that hangs. No test depends on speed.
PATIENCE_SECONDS = int(os.environ.get("WARPCHECK_TEST_PATIENCE", "600"))

# The tests share a cache of their own, whose name the workers inherit.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["WARPCHECK_CACHE_DIR"] = tempfile.mkdtemp(prefix="cache-of-tests-")
    atexit.register(shutil.rmtree, os.environ["WARPCHECK_CACHE_DIR"], ignore_errors=True)


@dataclass(frozen=True)
class Run:
    """The result of one run of the command. `report` is None if it wrote no JSON."""

    status: int
    stdout: str
    stderr: str
    report: Any

    @property
    def findings(self) -> list[dict[str, Any]]:
        assert self.report, f"no report, status {self.status}:\n{self.stderr}"
        return list(self.report["findings"])

    @property
    def kinds(self) -> list[str]:
        return [finding["kind"] for finding in self.findings]


@pytest.fixture
def own_python(monkeypatch):
    """Makes `warpcheck script.py` find the Python that has the front ends installed."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture
def warpcheck(tmp_path):
    """warpcheck(*arguments, env={...}, stdin="...", cwd=...) runs the command and gives a Run.

    `env` adds to the environment, and `cwd` defaults to the test's own temporary folder.
    """
    numbers = itertools.count(1)

    def run(*arguments, env=None, stdin="", cwd=tmp_path) -> Run:
        report = tmp_path / f"report-{next(numbers)}.json"
        with subprocess.Popen(
            [COMMAND, f"--device={DEVICE}", f"--json={report}", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | (env or {}),
            cwd=cwd,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=PATIENCE_SECONDS)
            except BaseException:
                # Kill the process group, so that a kernel that hangs does not outlive its test.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        saved = report.read_text() if report.exists() else ""
        return Run(process.returncode, stdout, stderr, json.loads(saved) if saved else None)

    return run


@pytest.fixture
def nvcc(tmp_path):
    """nvcc(source, *flags) builds a program as its author would, and gives its path."""
    numbers = itertools.count(1)

    def build(source, *flags) -> Path:
        program = tmp_path / f"{Path(source).stem}-{next(numbers)}"
        command = ["nvcc", str(source), *flags, "-o", str(program)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return program

    return build


@contextlib.contextmanager
def started(*arguments, **options):
    """The command in the background, with its process group killed afterwards."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    # A shell ignores this signal in a job that it starts in the background, such as these tests.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [COMMAND, "--device=cpu", *arguments], start_new_session=True, **pipes
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="session")
def loader(tmp_path_factory):
    built = tmp_path_factory.mktemp("loader") / "loader"
    source = Path(__file__).resolve().parent / "builds/load_and_launch.c"
    toolkit = Path(shutil.which("ptxas") or "").resolve().parent.parent
    driver = next(COMMAND.parent.parent.glob("lib/warpcheck/x86-64*/libcuda.so.1"))
    subprocess.run(["cc", source, f"-I{toolkit}/include", driver, "-o", built], check=True)
    return built


@pytest.fixture
def launch(warpcheck, loader, tmp_path):
    """launch(image, blocks) has a C program load the image, and launch its kernel k."""

    def run(image, *arguments, env=None, options=()):
        (tmp_path / "image").write_bytes(image)
        return warpcheck(*options, loader, "image", *arguments, env=env)

    return run


def module(body, before=""):
    """Its kernel has the address of a float in %out, and %r to spare."""
    return f"""
        .version 8.0
        .target sm_80
        .address_size 64
        {before}
        .entry k(.param .u64 out) {{
            .reg .b64 %out;
            .reg .b32 %r;
            ld.param.u64 %out, [out];
            {body}
        }}""".encode()


def assert_refused(run, *phrases: str):
    assert run.status == NOT_CHECKED, run.stderr
    for phrase in phrases:
        assert phrase in " ".join(run.stderr.split())


def shell(*words, **settings) -> str:
    """Runs a command that must succeed, and gives its output."""
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, check=False, **settings
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """once(name, fill) gives a folder that fill(folder) has filled, once for all workers."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def folder_of(name, fill) -> Path:
        folder = shared / name
        with (shared / f"{name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not Path(lock.name).stat().st_size:
                folder.mkdir(exist_ok=True)
                fill(folder)
                lock.write("filled")
        return folder

    return folder_of


def make(*words) -> None:
    """Runs make on the build under test, without rebuilding it."""
    shell("make", "-C", ROOT, "--old-file=all", f"BUILD={COMMAND.parent.parent}", *words)


@pytest.fixture(scope="session")
def wheel(once) -> Path:
    (built,) = once("dist", lambda folder: make("wheel", f"DIST={folder}")).iterdir()
    return built


def bare_environment() -> dict[str, str]:
    """The environment of a user with no toolkit and no activated venv."""
    unset = ("CUDA", "VIRTUAL_ENV", "LIBRARY_PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(unset)}

    return kept | {"PATH": "/usr/bin:/bin"}
