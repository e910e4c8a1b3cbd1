"""The wrapper of NVRTC's compile call, where the real library is not in the usual place."""

import subprocess
import sys

import pytest
from conftest import NOT_CHECKED

LOAD = "import ctypes, os; print(ctypes.CDLL('./plugin.so', os.RTLD_LOCAL).run())"


@pytest.fixture
def build_nvrtc(tmp_path):
    """Builds a plugin with a renamed NVRTC, as a wheel has, and gives a way to replace that."""

    def build(source: str, name: str, *flags: str):
        command = ["cc", "-shared", "-fPIC", "-o", name, "-xc", "-", "-xnone", *flags]
        subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)

    def nvrtc(function: str):
        source = f"int {function}(void *program, int count) {{ return count; }}"
        build(source, "libnvrtc-own.so", "-Wl,--version-script=versions")

    (tmp_path / "versions").write_text("libnvrtc.so.13 { global: nvrtc*; };")
    nvrtc("nvrtcCompileProgram")
    plugin = "int nvrtcCompileProgram(void *, int, void *);"
    plugin += "int run(void) { return nvrtcCompileProgram(0, 0, 0); }"
    build(plugin, "plugin.so", "./libnvrtc-own.so")
    return nvrtc


def test_a_renamed_nvrtc_is_found_and_asked_for_lines(warpcheck, build_nvrtc):
    assert warpcheck(sys.executable, "-c", LOAD).stdout == "1\n"  # options


def test_a_missing_nvrtc_is_named(warpcheck, build_nvrtc):
    build_nvrtc("nvrtcVersion")
    run = warpcheck(sys.executable, "-c", LOAD)
    assert run.status == NOT_CHECKED
    assert "link it with libnvrtc.so.13" in run.stderr
