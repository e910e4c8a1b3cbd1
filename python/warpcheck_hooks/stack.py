"""The script's own frames, which stand for the host's lines in a report."""

from __future__ import annotations

import atexit
import functools
import glob
import inspect
import linecache
import os
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from . import library

DEEPEST = 12
HOOKS_FOLDER = str(Path(__file__).parent)
LIBRARY_FOLDERS = (sysconfig.get_path("stdlib") + os.sep, HOOKS_FOLDER, "<frozen ")
FRONT_ENDS = (
    "cupy",
    "cupyx",
    "cupy_backends",
    "numba",
    "numba_cuda",
    "numba_cuda_mlir",
    "pycuda",
    "torch",
    "triton",
)


@functools.cache
def _is_installed(folder: Path) -> bool:
    """`pip install --target` puts a package in any folder, with its .dist-info beside it."""
    records = folder.parent.glob(f"{glob.escape(folder.name)}[-_]*.dist-info")
    return os.access(folder / "__init__.py", os.F_OK) and any(records)


def _is_front_end(file: str) -> bool:
    """A checkout of one may lie inside the project."""
    packages = (getattr(sys.modules.get(name), "__path__", ()) for name in FRONT_ENDS)
    return any(file.startswith(folder + os.sep) for folders in packages for folder in folders)


@functools.cache
def is_library(file: str) -> bool:
    if _is_front_end(file):  # even if claimed: its many strings would pass for a kernel's source
        return True
    if file.endswith(".py") and library.is_claimed(os.fsencode(file)):
        return file.startswith(HOOKS_FOLDER)
    in_package = "/site-packages/" in file or "/dist-packages/" in file
    is_generated = file.startswith("<") or file.endswith((".pyx", ".pxi"))
    is_known = in_package or is_generated or file.startswith(LIBRARY_FOLDERS)
    return is_known or any(map(_is_installed, Path(file).parents))


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


def user_frames() -> list[FrameType]:
    """Innermost first."""
    found = []
    frame = sys._getframe().f_back  # no generator, since each call of CUDA comes here
    while frame:
        if not is_library(frame.f_code.co_filename):
            found.append(frame)
        frame = frame.f_back
    return found


def user_is_calling(*through: str) -> bool:
    """Whether the script itself made the call that is hooked, directly or through these modules."""
    for frame in _frames():
        file = frame.f_code.co_filename
        if not file.startswith(HOOKS_FOLDER) and frame.f_globals.get("__name__") not in through:
            return not is_library(file)
    return False


def _locals_of(frame: FrameType) -> dict[str, Any]:
    """Before Python 3.13, f_locals is a copy in the frame, which would keep arrays alive."""
    if not frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        return frame.f_locals
    variables = dict(frame.f_locals)
    is_copy = sys.version_info < (3, 13)
    kept = frame.f_locals
    if is_copy and sys.getrefcount(kept) <= 3:  # else the script has it too, from locals()
        for name in frame.f_code.co_varnames + frame.f_code.co_cellvars:
            kept.pop(name, None)
    return variables


@functools.cache
def _names_at(code: CodeType, file: str, line: int) -> tuple[str, ...]:
    """Those that the code uses, and last the ones on that line. Equal code may be in two files."""
    used = code.co_names + code.co_varnames + code.co_freevars
    return (*used, *re.findall(r"\w+", linecache.getline(file, line)))


def names_of(objects: Iterable[Any], identify: Callable[[Any], object] = id) -> list[str]:
    """What the innermost line of the script calls each of them, or "" for one with no name."""
    names: dict[object, str] = {}
    for frame in user_frames()[:1]:
        code, own, shared = frame.f_code, _locals_of(frame), frame.f_globals
        # The last of two names for one object wins.
        for name in _names_at(code, code.co_filename, frame.f_lineno):
            if name in own or name in shared:
                names[identify(own[name] if name in own else shared[name])] = name
    return [names.get(identify(each), "") for each in objects]


def _asks_for_fortran(code: CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    has_order = any(isinstance(each, tuple) and "order" in each for each in code.co_consts)
    is_named = "asfortranarray" in code.co_names or (has_order and "F" in code.co_consts)
    return is_named or any(map(_asks_for_fortran, inner))


def mentions_fortran_order() -> bool:
    """Whether the code on the stack asks NumPy for that order anywhere, and so knows of it."""
    return any(_asks_for_fortran(frame.f_code) for frame in user_frames())


@functools.cache
def site(lines: tuple[tuple[str, str, int], ...]) -> int | None:
    """The library's record of files, functions and lines, innermost first."""
    if not lines:
        return None
    file, function, line = lines[0]
    path = os.fsencode(Path(file).absolute())
    made: int = library.new_site(path, function.encode(), line, site(lines[1:]))
    return made


@library.StackFunction  # type: ignore[untyped-decorator]
def _current_site() -> int | None:
    frames = user_frames()[:DEEPEST]
    lines = tuple([(f.f_code.co_filename, f.f_code.co_name, f.f_lineno or 0) for f in frames])
    return site(lines or (("", "", 0),))


@functools.cache
def provide(keeps_native: bool = False) -> None:
    """Has the library ask for the script's lines, until the interpreter begins to shut down.

    Without a front end's hook, the library calls this itself. The call may then have come through
    the user's own C++, whose frames it keeps.
    """
    library.set_stack(_current_site, keeps_native)
    atexit.register(library.set_stack, None, False)
