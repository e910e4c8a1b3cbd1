"""How kernels in CUDA C are built, whichever front end asks."""

from __future__ import annotations

import os
from collections.abc import Sequence

from . import library

DEBUG_FLAGS = ("-G", "--device-debug")
LINE_FLAGS = ("-lineinfo", "--generate-line-info")

# What nvcc is given in a notebook's shell commands, so that their reports have lines.
NVCC_VARIABLE, NOTEBOOK_FLAGS = "NVCC_PREPEND_FLAGS", "--debug --generate-line-info "


def drop_notebook_flags() -> None:
    if flags := os.environ.pop(NVCC_VARIABLE, "").removeprefix(NOTEBOOK_FLAGS):
        os.environ[NVCC_VARIABLE] = flags


def flags_for(flags: Sequence[str], is_users: bool) -> list[str]:
    """The user's own kernels get -G: it keeps every access, and records the parameters' types."""
    drop_notebook_flags()  # for a script that such a command runs
    wants_debug = (is_users and not library.OPTIMIZE) or any(flag in DEBUG_FLAGS for flag in flags)
    kept = [flag for flag in flags if flag not in DEBUG_FLAGS + LINE_FLAGS]
    return [*kept, "-G" if wants_debug else "-lineinfo"]
