"""PyTorch: its own kernels come as machine code only, which the CPU engine cannot run."""

from __future__ import annotations

import atexit
from collections.abc import Callable
from typing import Any

from . import library, stack
from .patching import wrap

NEEDS_GPU = "a PyTorch script needs a GPU, since PyTorch's own kernels come without PTX"


def _explain_idle_run() -> None:
    if not library.launches_checked():
        library.refuse(NEEDS_GPU)


def hook(torch: Any) -> None:
    @wrap(torch.cuda, "_lazy_init")
    def _(original: Callable[..., Any]) -> None:
        stack.provide()
        library.refuse(NEEDS_GPU)

    # A build without CUDA says no, and the script goes on without any kernel.
    @wrap(torch.cuda, "is_available")
    def _(original: Callable[..., Any]) -> Any:
        if stack.user_is_calling():
            atexit.register(_explain_idle_run)
        return original()
