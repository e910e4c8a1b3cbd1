"""PyTorch: on a GPU, tensors get allocations of their own, and extensions are built with PTX.

Its own kernels come as machine code only, which the CPU engine cannot run.
"""

from __future__ import annotations

import atexit
import os
import re
from collections.abc import Callable
from typing import Any

from . import library, lines, stack
from .patching import bind, wrap

NEEDS_GPU = "a PyTorch script needs a GPU, since PyTorch's own kernels come without PTX"


def _explain_idle_run() -> None:
    if not library.launches_checked():
        library.refuse(NEEDS_GPU)


def _refuse_cuda(torch: Any) -> None:
    @wrap(torch.cuda, "_lazy_init")
    def _(original: Callable[..., Any]) -> None:
        stack.provide()
        library.refuse(NEEDS_GPU)

    # A build without CUDA returns False, and the script goes on without any kernel.
    @wrap(torch.cuda, "is_available")
    def _(original: Callable[..., Any]) -> Any:
        if stack.user_is_calling():
            atexit.register(_explain_idle_run)
        return original()


def hook(torch: Any) -> None:
    if not library.ON_GPU:
        _refuse_cuda(torch)
        return
    stack.provide()
    # The caching allocator packs tensors together, which would hide overruns.
    os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"


def hook_extensions(extensions: Any) -> None:
    if not library.ON_GPU:
        return
    os.environ["TORCH_EXTENSIONS_DIR"] = str(library.PRIVATE_FOLDER / "torch")

    @wrap(extensions, "_get_cuda_arch_flags")
    def _(original: Callable[..., Any], cflags: list[str] | None = None) -> list[str]:
        flags = original(cflags)
        targets = set(re.findall(r"arch=(compute_\w+)", " ".join([*flags, *(cflags or [])])))
        return [*flags, "-lineinfo", *(f"-gencode=arch={t},code={t}" for t in sorted(targets))]

    @wrap(extensions, "load", "build_directory")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return original(**{**bind(original, *args, **kwargs), "build_directory": None})

    @wrap(extensions, "load_inline", "cuda_sources", "build_directory")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        given = bind(original, *args, **kwargs)
        sources = given["cuda_sources"] or []
        sources = [sources] if isinstance(sources, str) else sources
        located = [lines.with_directives(source) for source in sources]
        return original(**{**given, "cuda_sources": located, "build_directory": None})
