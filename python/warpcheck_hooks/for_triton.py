"""Triton: the library is given the PTX of each kernel, and launches name their tensors."""

from __future__ import annotations

import importlib
import os
import re
import sys
from collections.abc import Callable
from typing import Any

from . import cached_compilers, library, notes, stack
from .patching import wrap
from .pytorch import inductor

TILED = b'\n.pragma "warpcheck tiled";\n\0'  # see src/ptx/parse.c
# What a launcher is given before the kernel's own arguments.
LAUNCH_SETTINGS = 9


def _with_true_lines(ptx: str) -> bytes:
    """Newer LLVMs count the lines of an inline asm, such as a load's, as lines of the source."""

    def keep_first_line(asm: re.Match[str]) -> str:
        parts = re.split(r"(?m)(^\s*\.loc\b.*\n)", asm[0])
        return "".join(parts[:2] + parts[2::2])

    return re.sub(r"(?s)// begin inline asm.*?// end inline asm", keep_first_line, ptx).encode()


def _hook_compiler(triton: Any, backend: Any) -> None:
    @wrap(triton.runtime.JITFunction, "__init__")
    def _(original: Callable[..., Any], function: Any, *args: Any, **kwargs: Any) -> None:
        original(function, *args, **kwargs)
        inductor.trace_to_original(function)

    if library.ON_GPU:

        @wrap(triton.compiler.CompiledKernel, "__init__")
        def _(original: Callable[..., Any], kernel: Any, *args: Any, **kwargs: Any) -> None:
            original(kernel, *args, **kwargs)
            ptx = _with_true_lines(kernel.asm["ptx"])
            library.note_ptx(kernel.asm["cubin"], [ptx], is_tiled=True)

    else:

        @wrap(backend.CUDABackend, "make_cubin", "src")
        def _(_original: Any, _backend: Any, src: str, *_: Any, **__: Any) -> bytes:
            return _with_true_lines(src) + TILED


def _numbers_in_source(function: Any) -> list[int]:
    """A stride may be written in the kernel, or in a constant that it uses."""
    used = (getattr(value, "value", value) for value, _ in function.used_global_vals.values())
    return [
        each for each in (*function.fn.__code__.co_consts, *used) if type(each) is int and each > 1
    ]


def _hook_launches(driver: Any) -> None:
    @wrap(driver.CudaLauncher, "__init__", "src")
    def _(original: Callable[..., Any], launcher: Any, src: Any, *args: Any) -> None:
        original(launcher, src, *args)
        launcher.kernel_function = getattr(src, "fn", None)

    def launch(launcher: Any, *args: Any) -> Any:
        function = launcher.kernel_function
        if "torch" not in sys.modules or not function or inductor.is_generated(function):
            with notes.described("triton", []):
                return original(launcher, *args)
        arguments = importlib.import_module(f"{__package__}.pytorch.arguments")
        given = [*zip(function.arg_names, args[LAUNCH_SETTINGS:], strict=False)]
        with arguments.described("triton", [*given, ("", _numbers_in_source(function))]):
            return original(launcher, *args)

    original, driver.CudaLauncher.__call__ = driver.CudaLauncher.__call__, launch


def _hook_benchmarks(triton: Any, driver: Any) -> None:
    def run_once(launch: Callable[[], Any], quantiles: Any = (), **_: Any) -> list[float]:
        launch()
        return [1.0] * len(quantiles)

    # Autotuning checks each configuration once, and takes the first.
    triton.runtime.Autotuner.do_bench = staticmethod(run_once)

    # do_bench() clears 256 MiB before each call, to empty a GPU's cache.
    @wrap(driver.CudaDriver, "get_empty_cache_for_benchmark")
    def _(original: Callable[..., Any], cuda: Any) -> Any:
        return original(cuda) if library.ON_GPU else sys.modules["torch"].empty(1, device="cuda")


def hook(triton: Any) -> None:
    stack.provide()
    os.environ["TRITON_CACHE_DIR"] = str(library.PRIVATE_FOLDER / "triton")
    os.environ.pop("TRITON_DISABLE_LINE_INFO", None)
    driver = importlib.import_module("triton.backends.nvidia.driver")
    backend = importlib.import_module("triton.backends.nvidia.compiler")
    _hook_compiler(triton, backend)
    cached_compilers.hook_triton(triton, backend, importlib.import_module("triton.runtime.build"))
    _hook_launches(driver)
    _hook_benchmarks(triton, driver)


def hook_interpreter(interpreter: Any) -> None:
    @wrap(interpreter.InterpretedFunction, "run")
    def _(*_: Any, **__: Any) -> None:
        library.refuse("Triton's interpreter launches no kernel to check; unset TRITON_INTERPRET")
