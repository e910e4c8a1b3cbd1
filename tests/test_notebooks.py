"""Notebooks: `warpcheck book.ipynb`, and the installed kernel under a real Jupyter client."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass

import pytest
from browser import Browser
from conftest import COMMAND, DEVICE, PATIENCE_SECONDS, assert_refused, shell
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

pytestmark = pytest.mark.usefixtures("own_python")

KERNELS = '''\
import cupy as cp
code = r"""
extern "C" __global__ void fill(int *a) {
    a[threadIdx.x] = 1;  // <img src=x onerror=alert(1)> $x$ </style>
}
extern "C" __global__ void odd(int *a) {
    asm volatile("mov.b32 %0, %%pm0;" : "=r"(*a));
}"""
a = cp.empty(4, cp.int32)'''
FILL = 'cp.RawKernel(code, "fill")((1,), ({threads},), (a,))'
REFUSED_CALL = 'import ctypes; ctypes.CDLL("libcuda.so.1").cuIpcGetMemHandle(0, 0);'

NUMBA = """\
%%time

@cuda.jit
def add(total):
    total[0] += cuda.threadIdx.x
add[1, 32](cuda.to_device(np.zeros(1)))"""

PROGRAM = """\
%%writefile sum.cu
__global__ void add_up(int *total) {
    STATEMENT
}
int main() {
    int *total;
    cudaMalloc(&total, sizeof(int));
    cudaMemset(total, 0, sizeof(int));
    add_up<<<4, 32>>>(total);
}"""
BUILD = "!nvcc -arch=sm_75 sum.cu -L$(dirname $(which nvcc))/../lib && ./a.out"


@pytest.fixture
def book(warpcheck, tmp_path):
    """book(*cells) checks a notebook that has a title, and then those cells."""

    def check(*texts, options=(), tags=()):
        cells = [{"cell_type": "markdown", "source": "# Title"}] + [
            {"cell_type": "code", "source": text.splitlines(True), "metadata": {"tags": tags}}
            for text in texts
        ]
        path = tmp_path / "my books/book.ipynb"
        path.parent.mkdir(exist_ok=True)
        path.write_text(saved := json.dumps({"nbformat": 4, "cells": cells}))
        run = warpcheck(*options, path, env={"IPYTHONDIR": str(tmp_path / "ipython")})
        assert path.read_text() == saved
        return run

    return check


def place_of(finding, role=None):
    found = next(each for each in finding["locations"] if role in (None, each["role"]))
    return found["file"].rpartition("/")[2], found["line"]


def test_reports_name_cells_and_the_rest_go_on_from_a_refusal(book):
    imports = (
        "from numba import cuda, njit\nimport numpy as np\nprint(njit(cache=True)(lambda: 7)())"
    )
    run = book(KERNELS, REFUSED_CALL, "\n\n" + FILL.format(threads=5), imports, NUMBA, "6 * 7")
    assert (run.status, run.kinds) == (1, ["out-of-bounds", "global-race"]), run.stderr
    overrun, race = run.findings
    assert place_of(overrun) == ("book.ipynb:cell 2", 4)
    assert place_of(overrun, "launch") == ("book.ipynb:cell 4", 3)
    assert place_of(race) == ("book.ipynb:cell 6", 5)
    assert race["locations"][0]["source"] == "total[0] += cuda.threadIdx.x"
    assert "--> my books/book.ipynb:cell 2:4, in fill" in run.stderr
    assert "calls cuIpcGetMemHandle" in run.stderr
    assert run.stdout.startswith("7\n")
    assert run.stdout.endswith("42\n")


def test_a_program_is_reported_as_it_was_when_it_ran(book):
    faulty = PROGRAM.replace("STATEMENT", "*total += threadIdx.x;")
    repaired = PROGRAM.replace("STATEMENT", "\n\natomicAdd(total, threadIdx.x);")
    run = book(faulty, BUILD, repaired, f"%%bash\n{BUILD[1:]}")
    (race,) = run.findings
    assert race["locations"][0]["source"] == "*total += threadIdx.x;"
    assert place_of(race, "launch") == ("sum.cu", 8)
    assert (run.status, run.report["launches"]["checked"]) == (1, 2)


def test_statuses(book):
    launch = FILL.format(threads=4)
    assert book(KERNELS, launch, "1 / 0", "print('on')", tags=["raises-exception"]).status == 0
    run = book(KERNELS, launch, "1 / 0", "print('on')")
    assert (run.status, run.stdout) == (1, "")
    assert "ZeroDivisionError" in run.stderr
    assert "cell 4 raised an exception, so the cells after it were not run" in run.stderr
    assert_refused(book("import os; os._exit(0)", "1"), "kernel ended with status 0 in cell 2")
    assert_refused(book("1", options=["--fix=a.patch"]), "Leave out --fix")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("print(1)", "is not a Jupyter notebook"),
        ('{"nbformat": 4, "cells": [1]}', "is not a Jupyter notebook"),
        ('{"nbformat": 3}', "an old format"),
        ('{"nbformat": 4, "metadata": {"kernelspec": {"language": "julia"}}}', "in julia"),
    ],
)
def test_what_is_no_notebook_is_refused(warpcheck, tmp_path, text, reason):
    (tmp_path / "book.ipynb").write_text(text)
    assert_refused(warpcheck("book.ipynb"), reason)


def test_a_missing_package_is_named(warpcheck, tmp_path):
    shell(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")
    (tmp_path / "book.ipynb").write_text("{}")
    env = {"PATH": f"{tmp_path}/bare/bin:{os.environ['PATH']}"}
    for word in ("book.ipynb", "install-kernel"):
        assert_refused(warpcheck(word, env=env), "need ipykernel", "pip install ipykernel")


# --- The kernel


@dataclass
class Answer:
    status: str
    reports: list[dict[str, str]]

    @property
    def text(self):
        return "".join(report["text/plain"] for report in self.reports)


class Session:
    def __init__(self, folder):
        command = [COMMAND, f"--device={DEVICE}", "install-kernel", f"--prefix={folder}"]
        path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"  # noqa: PTH120
        shell(*command, env=os.environ | {"PATH": path})
        self.manager = KernelManager(
            kernel_name="warpcheck",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[f"{folder}/share/jupyter/kernels"]),
            transport="ipc",
            ip=f"/proc/{os.getpid()}/fd/{os.open(folder, os.O_PATH)}/kernel",
            connection_file=str(folder / "kernel.json"),
        )
        env = os.environ | {"IPYTHONDIR": str(folder / "ipython"), "JPY_SESSION_NAME": "my.ipynb"}
        self.manager.start_kernel(cwd=folder, env=env, stderr=subprocess.DEVNULL)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE_SECONDS)

    def run(self, code, on_print=lambda: None):
        reports = []

        def take(message):
            if message["msg_type"] == "display_data":
                reports.append(message["content"]["data"])
            elif message["msg_type"] == "stream":
                on_print()

        reply = self.client.execute_interactive(
            code, output_hook=take, stop_on_error=False, timeout=PATIENCE_SECONDS
        )
        return Answer(reply["content"]["status"], reports)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    session = Session(tmp_path_factory.mktemp("jupyter"))
    try:
        assert session.run(KERNELS) == Answer("ok", [])
        yield session
    finally:
        session.client.stop_channels()
        session.manager.shutdown_kernel()


def test_a_cell_shows_its_findings_each_time(session):
    for _ in range(2):
        answer = session.run(FILL.format(threads=5))
        assert answer.status == "ok"
        assert answer.text.count("error[out-of-bounds]") == 1
        assert "--> my.ipynb:In[1]:4" in answer.text
        assert session.run(FILL.format(threads=4)) == Answer("ok", [])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (REFUSED_CALL, "cuIpcGetMemHandle"),
        ("cp.linalg.svd(cp.eye(3))", "of cuSOLVER"),
        (FILL.format(threads=1).replace("fill", "odd"), "%pm0"),
    ],
    ids=["call", "library", "instruction"],
)
def test_a_refusal_fails_only_its_cell(session, code, reason):
    for _ in range(2):
        answer = session.run(code)
        assert answer.status == "error"
        assert reason in answer.text
    assert "error[out-of-bounds]" in session.run(FILL.format(threads=5)).text


@pytest.mark.parametrize("magic", ["x = 1\n%time ", "x = 1\n%timeit -n1 -r1 ", "%%time\n"])
def test_a_magic_keeps_the_cells_lines(session, magic):
    answer = session.run(magic + FILL.format(threads=5))
    assert re.search(r"launched at my.ipynb:In\[\d+\]:2\b", answer.text), answer.text


def test_an_interrupt_ends_only_its_cell(session):
    code = "import time; print(flush=True); time.sleep(1000)"
    assert session.run(code, on_print=session.manager.interrupt_kernel).status == "error"
    assert "error[out-of-bounds]" in session.run(FILL.format(threads=5)).text


def test_the_report_in_a_browser(session, tmp_path):
    (report,) = session.run(FILL.format(threads=5)).reports
    page = tmp_path / "page.html"
    theirs = "<style>.output h2 { letter-spacing: 9px }</style><p class='error why'>theirs</p>"
    page.write_text(f"<!DOCTYPE html>{theirs}<div class='output'>{report['text/html']}</div>")
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(page)

        def style(selector, name):
            return browser.evaluate(
                f"getComputedStyle(document.querySelector('{selector}')).{name}"
            )

        assert browser.texts(".badge") == ["error: out-of-bounds"]
        assert "threads: 5" in "".join(browser.texts("figure svg"))
        assert any("<img src=x onerror=alert(1)> $x$ </style>" in t for t in browser.texts("code"))
        assert not browser.texts("img")
        assert style(".warpcheck .why", "display") == "grid"
        assert style("p.why", "display") == "block"  # neither page's style reaches the other
        assert style("h2", "letterSpacing") == "normal"
    finally:
        browser.close()
