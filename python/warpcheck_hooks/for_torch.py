"""PyTorch. The hooks themselves are in pytorch/, which imports torch as it is loaded."""

from __future__ import annotations

import atexit
import gc
import importlib
import os
from collections.abc import Callable
from typing import Any

from . import devices, library, stack
from .patching import wrap


def _part(name: str) -> Any:
    return importlib.import_module(f"{__package__}.pytorch.{name}")


def _refuse_build(torch: Any, what: str) -> None:
    """Only a script that wants CUDA is refused. It may well get its kernels from elsewhere."""
    message = (
        f"this build of PyTorch ({torch.__version__}) {what}. Install the build for CUDA 13, which "
        "needs no GPU under warpcheck: `pip install --force-reinstall 'torch>=2.11'`, from PyPI"
    )

    def explain_idle_run() -> None:
        if not library.launches_checked():
            library.refuse(message)

    @wrap(torch.cuda, "_lazy_init")
    def _(original: Callable[..., Any]) -> None:
        stack.provide()
        library.refuse(message)

    # It returns False, and the script goes on without any kernel.
    @wrap(torch.cuda, "is_available")
    def _(original: Callable[..., Any]) -> Any:
        if stack.user_is_calling():
            atexit.register(explain_idle_run)
        return original()


def has_hooks(torch: Any) -> bool:
    """Whether this build and version let the hooks stand in for its operators."""
    release = (torch.version.cuda or "0").partition(".")[0]
    can_wrap = hasattr(torch._C, "_dispatch_get_computed_kernel_for_dispatch_key")
    return can_wrap and int(release) >= (1 if library.ON_GPU else 13)


def hook(torch: Any) -> None:
    if not torch.version.cuda:
        _refuse_build(torch, "has no CUDA")
        return
    if not library.ON_GPU and not has_hooks(torch):
        _refuse_build(torch, "is too old to run on the CPU engine")
        return
    stack.provide()
    # The caching allocator packs tensors together, which would hide overruns.
    os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    # Without it a free calls CUDA, which a DataLoader's worker must not do for inherited garbage.
    os.register_at_fork(after_in_child=gc.freeze)
    if not has_hooks(torch):
        return
    devices.watch_count(torch.cuda, "device_count")
    # So that the stack of a backward pass has the script's call of it.
    torch.autograd.set_multithreading_enabled(False)
    # In deterministic mode, torch.empty would fill with NaN, which is no initialization either.
    torch._C._set_deterministic_fill_uninitialized_memory(False)
    _part("inductor").set_environment()
    _part("operators").take_over()
    _part("extensions").watch_functions()
    if not library.ON_GPU:
        _part("sparse").take_over()
        _part("backends").restrict()


def hook_extensions(cpp_extension: Any) -> None:
    _part("extensions").hook_builds(cpp_extension)


def hook_benchmarks(benchmarking: Any) -> None:
    _part("inductor").hook_benchmarks(benchmarking)


def hook_autotuner(heuristics: Any) -> None:
    _part("inductor").hook_autotuner(heuristics)


def hook_compiler(compile_fx: Any) -> None:
    _part("inductor").hook_compiler(compile_fx)
