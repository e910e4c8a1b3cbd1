"""The wheel, pip's build from a git URL and `make install`, each away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT, bare_environment, make, shell

BUILD = COMMAND.parent.parent
APT_COMMAND = "apt-get install " + " ".join((ROOT / "package/debian-packages").read_text().split())


def install(venv: Path, requirement: str) -> None:
    shell(sys.executable, "-m", "venv", venv)
    shell(venv / "bin/pip", "install", "--no-compile", requirement, env=bare_environment())


def check(command: Path, *words, cwd: Path, **variables) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [command, "--device=cpu", *words],
        cwd=cwd,
        env=bare_environment() | variables,
        capture_output=True,
        text=True,
        check=False,
    )


def assert_reports(command: Path, example: str, folder: Path, *arguments: str) -> None:
    shutil.copytree(ROOT / "examples", folder / "examples", dirs_exist_ok=True)
    run = check(command, "--json=report.json", f"examples/{example}", *arguments, cwd=folder)
    assert run.returncode == 1, run.stderr
    (finding,) = json.loads((folder / "report.json").read_text())["findings"]
    assert finding["kind"] == "global-race"
    assert {place["file"] for place in finding["locations"]} == {f"{folder}/examples/{example}"}


def assert_reports_the_examples(venv: Path, folder: Path) -> None:
    command = venv / "bin/warpcheck"
    nvcc = check(command, "sh", "-c", "command -v nvcc", cwd=folder).stdout
    assert nvcc.startswith(str(venv))
    assert_reports(command, "factorials/faulty.cu", folder)
    assert_reports(command, "sum/faulty.py", folder, "5000")


def assert_names_no_folder_of_the_build(files: dict[str, bytes]) -> None:
    cache = (BUILD / "CMakeCache.txt").read_text()
    [toolkit] = re.findall(r"WARPCHECK_CUDA_ROOT:PATH=(.*)", cache)
    # Every build names /usr/local/cuda, and so /usr and /usr/local, where a toolkit may lie too.
    is_usual = Path("/usr/local/cuda").is_relative_to(toolkit)
    for folder in (ROOT, BUILD) if is_usual else (ROOT, BUILD, toolkit):
        whole_name = re.compile(re.escape(os.fsencode(folder)) + rb"(?![\w.-])")
        assert [name for name, data in files.items() if whole_name.search(data)] == []


# --- The wheel


@pytest.fixture(scope="session")
def venv(once, wheel) -> Path:
    return once("my [1] venv", lambda folder: install(folder, f"{wheel}[nvcc,numba]"))


def test_the_wheel_reports_the_examples_with_its_own_nvcc_and_python(venv, tmp_path):
    assert_reports_the_examples(venv, tmp_path)


def test_the_wheel_holds_what_it_should(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    names = {Path(name).name for name in files}
    assert names >= {"warpcheck.1", "LICENSE", "NOTICE.md", "libdw", "LGPL-3", "pytest_plugin.py"}
    assert not [name for name in names if name.endswith((".h", ".cuh", ".pyc")) or name == "nvcc"]
    assert not [name for name, data in files.items() if b"\0.symtab\0" in data[-1000:]]
    assert_names_no_folder_of_the_build(files)


def test_the_wheel_needs_only_the_glibc_that_its_name_promises(wheel, venv):
    (promised,) = re.findall(r"-py3-none-manylinux_2_(\d+)_x86_64\.whl", wheel.name)
    binaries = [venv / "bin/warpcheck", *venv.glob("lib/warpcheck/*/libcuda.so.1")]
    needs = shell("objdump", "--private-headers", *binaries)
    libraries = {name.partition(".so")[0] for name in re.findall(r"NEEDED +(\S+)", needs)}
    assert libraries <= {"libc", "libm", "libdl", "libpthread", "ld-linux-x86-64"}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs))) == int(promised)
    assert "PATH " not in needs


def test_a_checked_program_is_shown_none_of_the_libraries_within(venv):
    for library in venv.glob("lib/warpcheck/*/libcuda.so.1"):
        exported = shell("nm", "--dynamic", "--defined-only", library)
        assert " cuInit" in exported
        assert not re.findall(r" (?:_*libelf|elf|ZSTD|LZ4|inflate)\w*", exported)


def test_each_name_of_the_library_leads_to_the_one_driver(venv, tmp_path):
    script = """\
import ctypes
names = "libcuda.so.1 libcuda.so libcudart.so libcudart.so.12 libcudart.so.13".split()
print(len({ctypes.cast(ctypes.CDLL(name).cudaMalloc, ctypes.c_void_p).value for name in names}))
"""
    run = check(venv / "bin/warpcheck", sys.executable, "-c", script, cwd=tmp_path)
    assert run.stdout == "1\n", run.stderr


def test_the_wheel_checks_a_program_with_a_shared_runtime(venv, nvcc, tmp_path):
    program = nvcc(ROOT / "tests/builds/sum.cu", "-cudart", "shared", "-arch=compute_80")
    run = check(venv / "bin/warpcheck", program, cwd=tmp_path)
    assert run.stderr.startswith("error[global-race]"), run.stderr


def test_the_wheels_plugin_loads_into_the_pytest_of_another_environment(venv, nvcc, tmp_path):
    program = nvcc(ROOT / "tests/builds/sum.cu", "-cudart", "shared", "-arch=compute_80")
    test = f"import subprocess\ndef test_sum(): subprocess.run({str(program)!r})\n"
    (tmp_path / "test_sum.py").write_text(test)
    run = check(venv / "bin/warpcheck", sys.executable, "-m", "pytest", cwd=tmp_path)
    assert "FAILED test_sum.py::test_sum" in run.stdout
    assert "error[global-race]" in run.stdout


def test_which_python_runs_a_script(venv, tmp_path):
    (tmp_path / "say.py").write_text("print('of the venv')\n")
    for folder, name in [("both", "python"), ("both", "python3"), ("debian", "python3")]:
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / name).write_text(f"#!/bin/sh\necho {name} in PATH\n")
        (tmp_path / folder / name).chmod(0o755)
    installed, linked = venv / "bin/warpcheck", tmp_path / "as pipx links it"
    linked.symlink_to(installed)

    def chosen(command, path, **variables) -> str:
        return check(command, "say.py", cwd=tmp_path, PATH=path, **variables).stdout

    assert chosen(installed, "both") == "of the venv\n"
    assert chosen(installed, "both", VIRTUAL_ENV="both") == "python in PATH\n"
    assert chosen("warpcheck", f"both:{venv}/bin") == "python in PATH\n"
    assert chosen(linked, "debian:both") == "python in PATH\n"
    assert chosen(linked, "debian") == "python3 in PATH\n"


# --- make install


def test_make_install_leaves_nothing_that_leads_back(tmp_path):
    make("install", f"PREFIX={tmp_path}/first")
    make("install", f"PREFIX={tmp_path}/first")
    prefix = (tmp_path / "first").rename(tmp_path / "my tools")
    targets = [path.resolve() for path in prefix.rglob("*") if path.is_symlink()]
    assert not [path for path in targets if {ROOT, BUILD} & set(path.parents)]
    assert (prefix / "lib/warpcheck-toolkit/bin/nvcc").exists()

    binaries = [prefix / "bin/warpcheck", *prefix.glob("lib/warpcheck/*/libcuda.so.1")]
    shell("strip", *binaries)  # only the debug information may name the sources
    assert_names_no_folder_of_the_build({str(path): path.read_bytes() for path in binaries})
    assert_reports(prefix / "bin/warpcheck", "factorials/faulty.cu", tmp_path)


def test_a_toolkit_within_the_checkout_is_installed_as_a_copy(tmp_path):
    checkout, elsewhere, installed = tmp_path / "checkout", tmp_path / "elsewhere", tmp_path / "usr"
    for name in ("src", "package"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / "CMakeLists.txt", checkout)
    for toolkit in (elsewhere, checkout / ".cuda"):
        (toolkit / "include").mkdir(parents=True)
        (toolkit / "include/cuda.h").write_text(f"#define CUDA_VERSION 13000\n// {toolkit.name}")
        settings = [f"-DWARPCHECK_CUDA_ROOT={toolkit}", "-DWARPCHECK_TESTS=OFF"]
        shell("cmake", "-S", checkout, "-B", checkout / "build", *settings)
        shell(
            "cmake", "--install", checkout / "build", "--component=toolkit", "--prefix", installed
        )
    shutil.rmtree(checkout)
    assert (installed / "lib/warpcheck-toolkit/include/cuda.h").read_text().endswith(".cuda")
    assert (elsewhere / "include/cuda.h").read_text().endswith("elsewhere")


# --- From source


def test_a_missing_library_is_named_with_the_command_that_installs_it(tmp_path):
    hidden = "-DCMAKE_IGNORE_PATH=/usr/lib/x86_64-linux-gnu;/lib/x86_64-linux-gnu"
    done = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, hidden], capture_output=True, text=True, check=False
    )
    assert done.returncode != 0
    assert re.search(r"without [\w\s,]*libjansson", done.stderr)
    assert APT_COMMAND in done.stderr


@pytest.mark.parametrize("page", ["install.md", "recipes.md"])
def test_the_docs_name_the_packages_that_a_build_needs(page):
    words = (ROOT / "docs" / page).read_text().replace("\\\n", "").replace(" -y ", " ").split()
    assert APT_COMMAND in " ".join(words)


@pytest.mark.from_source
def test_pip_builds_from_a_git_url_with_no_toolkit(tmp_path):
    """It installs what is committed."""
    clone = tmp_path / "clone"
    shell("git", "clone", ROOT, clone)
    install(tmp_path / "venv", f"warpcheck[nvcc,numba] @ git+file://localhost{clone}")
    shutil.rmtree(clone)
    assert_reports_the_examples(tmp_path / "venv", tmp_path)
