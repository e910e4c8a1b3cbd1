"""torch.compile. Its Triton kernels are a library's, unless they are copies of the script's own."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from .. import library
from ..patching import wrap

# By its place, it is an installed package named "torch.compile".
FOLDER = str(library.PRIVATE_FOLDER / "site-packages" / "torch.compile")
# What tells Triton where a function's source is, in one version or another.
PLACE = ("raw_src", "starting_line_number", "file_name", "def_file_line_number")

_originals: dict[tuple[str, ...], Any] = {}  # by their words


def set_environment() -> None:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = FOLDER
    # Kernels are then compiled in this process, and launched by Triton, where the hooks see them.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    os.environ["TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER"] = "0"


def is_generated(function: Any) -> bool:
    return bool(function.fn.__code__.co_filename.startswith(FOLDER))


def trace_to_original(function: Any) -> None:
    """Gives the copy of a Triton function the lines of the function itself."""
    words = tuple(function.src.split())
    if not is_generated(function):
        _originals[words] = function
    elif original := _originals.get(words):
        file = original.fn.__code__.co_filename
        function.fn.__code__ = function.fn.__code__.replace(co_filename=file)
        vars(function).update(
            {name: value for name, value in vars(original).items() if name in PLACE}
        )


def hook_benchmarks(benchmarking: Any) -> None:
    """Autotuning runs each candidate once, and takes the first."""

    def run_once(call: Callable[[], Any], *_: Any, **__: Any) -> float:
        call()
        return 1.0

    classes: Any = type(benchmarking.benchmarker).__mro__
    for each in classes[:-1]:
        each.benchmark_gpu = staticmethod(run_once)

    @wrap(benchmarking.Benchmarker, "benchmark")
    def _(
        _original: Any, _self: Any, fn: Any, fn_args: Any = (), fn_kwargs: Any = None, **_: Any
    ) -> float:
        return run_once(lambda: fn(*fn_args or (), **fn_kwargs or {}))


def hook_autotuner(heuristics: Any) -> None:
    """To save device memory it would fetch buffers to the host, also before they are written."""

    @wrap(heuristics.CachingAutotuner, "copy_args_to_cpu_if_needed")
    def _(*_: Any, **__: Any) -> dict[str, Any]:
        return {}


def hook_compiler(compile_fx: Any) -> None:
    """Leaves out what only saves a GPU's time. Its CUDA graphs also need the caching allocator."""
    compile_fx.config.triton.autotune_pointwise = False

    @wrap(compile_fx, "cudagraphify", "model")
    def _(_original: Any, model: Any, *_: Any, **__: Any) -> Any:
        return model
