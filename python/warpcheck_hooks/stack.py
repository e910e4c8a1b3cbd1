"""The script's own frames, which stand for the host's lines in a report."""

from __future__ import annotations

import atexit
import functools
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from . import library

DEEPEST = 12
HOOKS_FOLDER = str(Path(__file__).parent)
LIBRARY_FOLDERS = (sysconfig.get_path("stdlib") + os.sep, HOOKS_FOLDER, "<frozen ")


@functools.cache
def is_library(file: str) -> bool:
    in_package = "/site-packages/" in file or "/dist-packages/" in file
    is_generated = file.startswith("<") or file.endswith((".pyx", ".pxi"))
    return in_package or is_generated or file.startswith(LIBRARY_FOLDERS)


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def user_frames() -> list[FrameType]:
    """Innermost first."""
    return [frame for frame in _frames() if not is_library(frame.f_code.co_filename)]


def user_is_calling(*through: str) -> bool:
    """Whether the script itself made the call that is hooked, directly or through these modules."""
    for frame in _frames():
        file = frame.f_code.co_filename
        if not file.startswith(HOOKS_FOLDER) and frame.f_globals.get("__name__") not in through:
            return not is_library(file)
    return False


def variable_names() -> dict[int, str]:
    """The names that the innermost line of the script has for objects, by their ids."""
    for frame in user_frames()[:1]:
        variables = {**frame.f_globals, **frame.f_locals}
        used = frame.f_code.co_names + frame.f_code.co_varnames + frame.f_code.co_freevars
        return {id(variables[name]): name for name in reversed(used) if name in variables}
    return {}


@functools.cache
def _site(lines: tuple[tuple[str, str, int], ...]) -> int | None:
    if not lines:
        return None
    file, function, line = lines[0]
    path = os.fsencode(Path(file).absolute())
    site: int = library.new_site(path, function.encode(), line, _site(lines[1:]))
    return site


@library.StackFunction  # type: ignore[untyped-decorator]
def _current_site() -> int | None:
    frames = user_frames()[:DEEPEST]
    lines = tuple((f.f_code.co_filename, f.f_code.co_name, f.f_lineno or 0) for f in frames)
    return _site(lines or (("", "", 0),))


@functools.cache
def provide() -> None:
    """Has the library ask for the script's lines, until the interpreter begins to shut down."""
    library.set_stack(_current_site)
    atexit.register(library.set_stack, None)
