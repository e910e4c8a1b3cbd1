"""Puts the compiler of each front end behind the cache.

A compiler that is a program is traced, so the cache learns what it read. One that is a library is
cached at a step whose whole input is at hand. No front end's own key is trusted: none of them has
the paths that reports show.
"""

from __future__ import annotations

import os
import re
import subprocess
import threading
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import cache, library, stack
from .patching import bind, wrap

_current = threading.local()


def _variables(*prefixes: str) -> object:
    return sorted(item for item in os.environ.items() if item[0].startswith(prefixes))


# --- Numba


def hook_numba(nvvm: Any) -> None:
    @wrap(nvvm, "compile_ir")
    def _(original: Callable[..., Any], modules: Any, **options: Any) -> Any:
        nvvm.NVVM()  # loads it
        compiler = (
            cache.loaded("libnvvm"),
            cache.identity(nvvm.__file__),
            len(nvvm.LibDevice().get()),
        )
        key = cache.digest("numba", modules, options, compiler, _variables("NVVM", "LIBNVVM"))
        if not (found := cache.load(key)):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                found = original(modules, **options), [each.message for each in caught]
            cache.store(key, found)
        for warning in found[1]:
            warnings.warn(warning, stacklevel=2)
        return found[0]


# --- CuPy


def _header_folders(source: str, options: Sequence[str]) -> list[str] | None:
    """None if NVRTC may read a header that is not an installed library's."""
    folders = [each[2:].strip() for each in options if each.startswith("-I")]
    names = re.findall(r"#\s*include\s*[<\"]?([^>\"\n]*)", source)
    if "__has_include" in source or any(re.match(r"-+(pre-)?include|-\w*pch", o) for o in options):
        return None
    are_installed = all(
        stack.is_library(f"{Path(each).resolve()}/")
        or Path(each, "cuda_runtime_api.h").exists()
        or Path(each, "../cuda_runtime_api.h").exists()
        for each in folders
    )
    are_found = all(
        not Path(name).exists() and any(Path(folder, name).is_file() for folder in folders)
        for name in names
    )
    return folders if are_installed and are_found else None


def hook_cupy(compiler: Any) -> None:
    @wrap(compiler._NVRTCProgram, "compile", "options", "log_stream")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        given = bind(original, *args, **kwargs)
        program, options = given["self"], given["options"]
        folders = _header_folders(program.src, options)
        uses_clock = "__DATE__" in program.src or "__TIME" in program.src
        if folders is None or uses_clock or given["log_stream"] or "-DCUPY_USE_JITIFY" in options:
            return original(**given)
        # An installer replaces a package's folders.
        installed = cache.identity(compiler.__file__, *filter(os.path.exists, folders))
        asked = program.src, options, program.name_expressions, program.method
        key = cache.digest("cupy", asked, installed, cache.loaded("libnvrtc."), _variables("NVRTC"))
        if not (found := cache.load(key)):
            cache.store(key, found := original(**given))
        return found


# --- PyCUDA


def pycuda_command(command: list[str], folder: str | None) -> list[str]:
    """PyCUDA has nvcc make kernel.ptx from kernel.cu, in a folder of its own."""
    if not folder or "--ptx" not in command or "--keep" in command:
        return command
    return cache.command(command, Path(folder, "kernel.ptx"))


# --- Triton


def _cached_stages(stages: dict[str, Any]) -> dict[str, Any]:
    """The first stage gets the kernel's IR with its lines, and looks up what they all make."""
    key = ""
    made: dict[str, Any] = {}

    def run(name: str, source: Any, metadata: dict[str, Any]) -> Any:
        nonlocal key, made
        if metadata.get("ir_override"):
            return stages[name](source, metadata)
        if not key:
            key = cache.digest("triton", metadata["hash"], str(source), library.ON_GPU)
            made = cache.load(key) or {}
        if name in made:
            metadata.update(made[name][1])
            return made[name][0]
        known = dict(metadata)
        result = stages[name](source, metadata)
        learnt = {
            field: value for field, value in metadata.items() if known.get(field, ...) != value
        }
        made[name] = result if isinstance(result, bytes) else str(result), learnt
        if name == list(stages)[-1]:
            cache.store(key, made)
        return result

    return {name: lambda *args, name=name: run(name, *args) for name in stages}


def hook_triton(triton: Any, backend: Any, build: Any) -> None:
    @wrap(backend.CUDABackend, "add_stages", "stages")
    def _(original: Callable[..., Any], cuda: Any, stages: dict[str, Any], *args: Any) -> None:
        original(cuda, stages, *args)
        knobs = triton.knobs.compilation
        is_watched = knobs.always_compile or knobs.override or knobs.use_ir_loc
        hook = getattr(triton.knobs.runtime, "add_stages_inspection_hook", None)
        if cache.IS_ON and not (is_watched or hook or any("_DUMP" in name for name in os.environ)):
            stages.update(_cached_stages(dict(stages)))

    # It builds its launchers with the C compiler.
    def check_call(command: list[str], **kwargs: Any) -> int:
        output = command[command.index("-o") + 1]
        return subprocess.check_call(cache.command(command, output), **kwargs)

    build.subprocess = cache.WithAttributes(subprocess, check_call=check_call)


# --- PyTorch's extensions


def _ninja_command(command: list[str], folder: Path) -> list[str]:
    recipe = (folder / "build.ninja").read_text()
    # Without the objects of an earlier build, the compilers read all that the extension is made of.
    for built in folder.glob("*.o"):
        built.unlink()
    sources = sorted(file for file in folder.iterdir() if file.suffix in (".cpp", ".cu"))
    texts = recipe.replace(str(folder), ""), [file.read_bytes() for file in sources]
    output = re.findall(r"^default (.+)", recipe, re.MULTILINE)[0]
    return cache.command(command, folder / output, cache.digest(texts))


def hook_extensions(cpp_extension: Any) -> None:
    @wrap(cpp_extension, "_write_ninja_file_and_build_library")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        _current.builds_library = cache.IS_ON
        try:
            original(*args, **kwargs)
        finally:
            _current.builds_library = False

    # For such a build it only warns, and starts the compiler twice for that.
    @wrap(cpp_extension, "get_compiler_abi_compatibility_and_version")
    def _(original: Callable[..., Any], compiler: str) -> Any:
        return None if getattr(_current, "builds_library", False) else original(compiler)

    # Newer releases put ccache or sccache before a compiler, wherever one is installed.
    if hasattr(cpp_extension, "_wrap_compiler"):

        @wrap(cpp_extension, "_wrap_compiler")
        def _(original: Callable[..., Any], compiler: str | list[str]) -> Any:
            words = [compiler] if isinstance(compiler, str) else compiler
            return words if getattr(_current, "builds_library", False) else original(compiler)

    def run(command: list[str], **kwargs: Any) -> Any:
        if getattr(_current, "builds_library", False) and command[:2] == ["ninja", "-v"]:
            command = _ninja_command(command, Path(kwargs["cwd"]))
        return subprocess.run(command, **kwargs)

    cpp_extension.subprocess = cache.WithAttributes(subprocess, run=run)
