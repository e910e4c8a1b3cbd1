"""Puts a built warpcheck into the wheel that Hatchling makes.

The wheel holds no module. pip puts the native command into the environment's bin/ and the rest into
its lib/ and share/, which is the layout that `make install` gives.

WARPCHECK_BUILD names a finished build to pack. Without it the source is built, with any flags for
CMake that CMAKE_ARGS holds.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TOOLKIT_PACKAGE = "cuda-toolkit[cccl,nvcc,profiler]==13.0.*"
GLIBC = re.compile(r"lib(c|m|dl|rt|pthread)\.so\.\d+|ld-linux-x86-64\.so\.2")
GNU_LICENCES = ("GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3")


def run(*command: str | Path) -> None:
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"warpcheck could not be built: {command[0]} failed, as it says above.")


def output_of(*command: str | Path) -> str:
    plain = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=plain).stdout


# --- Building


def toolkit_on_path() -> Path | None:
    nvcc = shutil.which("nvcc")
    if not nvcc or "release 13." not in output_of(nvcc, "--version"):
        return None
    root = Path(nvcc).resolve().parent.parent
    return root if (root / "include/cuda.h").exists() else None


def toolkit_from_package() -> Path:
    for folder in sys.path:
        if Path(folder, "nvidia/cu13/bin/nvcc").exists():
            return Path(folder, "nvidia/cu13")
    sys.exit(f"warpcheck is built with CUDA 13. Put its nvcc in PATH, or install {TOOLKIT_PACKAGE}")


def build(source: Path, folder: Path) -> None:
    if not all(map(shutil.which, ("cc", "g++", "make"))):
        packages = " ".join((source / "package/debian-packages").read_text().split())
        sys.exit(
            "warpcheck cannot be built without cc, g++ and make. On Debian or Ubuntu, run:\n"
            f"  sudo apt-get install {packages}"
        )
    flags = [
        f"-DWARPCHECK_CUDA_ROOT={toolkit_on_path() or toolkit_from_package()}",
        "-DWARPCHECK_TESTS=OFF",
        "-DCMAKE_BUILD_TYPE=Release",
        *shlex.split(os.environ.get("CMAKE_ARGS", "")),
    ]
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    run("cmake", "-S", source, "-B", folder, *flags)
    run("cmake", "--build", folder, "--parallel", jobs)


# --- Packing


def replace_link(link: Path) -> None:
    """A wheel holds no links, and a copy would be a second driver with a state of its own.

    So the name goes to an empty library that needs the real one. It has a version of its own name,
    which a program that was linked with NVIDIA's runtime asks for.
    """
    target = link.resolve()
    link.unlink()
    flags = f"-Wl,-soname,{link.name},--default-symver,--no-as-needed,-rpath,$ORIGIN"
    run("cc", "-shared", "-s", "-nostdlib", flags, target, "-o", link)


def add_notices(source: Path, folder: Path) -> None:
    """Debian's, for what is linked in. NOTICE.md speaks for them on other systems."""
    folder.mkdir()
    packages = (source / "package/debian-packages").read_text().split()
    notices = {
        name.removesuffix("-dev"): Path("/usr/share/doc", name, "copyright")
        for name in packages
        if name.endswith("-dev")
    }
    notices |= {name: Path("/usr/share/common-licenses", name) for name in GNU_LICENCES}
    for name, notice in notices.items():
        if notice.exists():
            shutil.copy(notice, folder / name)


def platform_of(binaries: Iterable[Path]) -> str:
    """manylinux promises that a certain glibc is enough, so it is read off what was built."""
    needs = output_of("readelf", "--dynamic", "--version-info", *binaries)
    libraries = set(re.findall(r"Shared library: \[(.*)\]", needs))
    if not all(map(GLIBC.fullmatch, libraries)):
        return "linux_x86_64"
    return f"manylinux_2_{max(map(int, re.findall(r'GLIBC_2[.]([0-9]+)', needs)))}_x86_64"


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        if os.environ.get("WARPCHECK_BUILD"):
            return []
        found = {"cmake>=3.18": shutil.which("cmake"), TOOLKIT_PACKAGE: toolkit_on_path()}
        return [package for package, is_here in found.items() if not is_here]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.work = tempfile.TemporaryDirectory(prefix="warpcheck-wheel-")
        source, prefix = Path(self.root), Path(self.work.name, "prefix")
        built = os.environ.get("WARPCHECK_BUILD")
        if not built:
            built = f"{self.work.name}/build"
            build(source, Path(built))
        run("cmake", "--install", built, "--component", "warpcheck", "--prefix", prefix)

        command = prefix / "bin/warpcheck"
        binaries = [command, *prefix.glob("lib/warpcheck/*/libcuda.so.1")]
        run("strip", "--strip-unneeded", *binaries)
        for link in [path for path in prefix.rglob("*") if path.is_symlink()]:
            replace_link(link)
        add_notices(source, prefix / "share/doc/warpcheck/libraries")

        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_of(binaries)}"
        build_data["shared_scripts"] = {str(command): command.name}
        files = [path for path in sorted(prefix.rglob("*")) if path.is_file() and path != command]
        build_data["shared_data"] = {str(path): str(path.relative_to(prefix)) for path in files}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.work.cleanup()
