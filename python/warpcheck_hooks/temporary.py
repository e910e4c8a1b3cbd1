"""Keeps a front end's temporary files in the run's folder, which goes even if the script is killed.

Other threads, and the script itself, keep the usual TMPDIR.
"""

from __future__ import annotations

import contextlib
import tempfile
import threading
from collections.abc import Callable, Iterator

from . import library
from .patching import wrap

_current = threading.local()


@wrap(tempfile, "gettempdir")
def _(original: Callable[[], str]) -> str:
    return str(library.PRIVATE_FOLDER) if getattr(_current, "is_private", False) else original()


@contextlib.contextmanager
def private_files(is_private: bool = True) -> Iterator[None]:
    before, _current.is_private = getattr(_current, "is_private", False), is_private
    try:
        yield
    finally:
        _current.is_private = before


def for_tool(command: list[str]) -> list[str]:
    """The command, with the same folder for its own temporary files."""
    return ["env", f"TMPDIR={tempfile.gettempdir()}", *command]
