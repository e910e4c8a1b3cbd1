"""Cells as source files.

A cell's path is its notebook's with a name after it: `/home/me/book.ipynb:cell 3` for the third in
the file, or `In[7]` for the seventh that a kernel ran. src/report/point.c knows those two forms.
"""

from __future__ import annotations

import itertools
import linecache
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import sources, stack
from ..patching import wrap

# What %time and %timeit call the code that they compile.
TIMED = ("<timed ", "<magic-timeit")


@dataclass
class Cell:
    text: str
    path: str = ""  # once it is compiled

    @property
    def is_magic(self) -> bool:
        return self.text.lstrip().startswith("%%")


running: Cell | None = None
next_path = ""  # run.py sets it


def _path_for(text: str, number: int) -> str:
    """A restarted kernel, or a second one, counts from 1 again."""
    notebook = os.environ.get("JPY_SESSION_NAME", "")
    prefix = f"{Path(notebook).name}:" if notebook.endswith(".ipynb") else ""
    path = next_path or str(Path(f"{prefix}In[{number}]").absolute())
    paths = itertools.chain([path], (f"{path}.{repeat}" for repeat in itertools.count(2)))
    return next(path for path in paths if sources.provide(path, text))


def _lines_before(code: str) -> int:
    """IPython drops the blank lines that start a cell, and a magic runs only a part of one."""
    if running and running.path and not running.is_magic:
        callers = (each for each in stack.user_frames() if each.f_code.co_filename == running.path)
        return next((each.f_lineno - 1 for each in callers), 0)
    whole = running.text if running else code
    body = whole.find("\n", whole.find("%%")) if running and running.is_magic else 0
    return whole.count("\n", 0, max(whole.find(code.strip(), body), 0))


def _cell_with_body(code: str) -> str | None:
    """The running cell's path, if it is a magic such as %%time that runs this code."""
    return running.path if running and running.is_magic and code.strip() in running.text else None


def hook(shell: Any) -> None:
    @wrap(shell, "transform_cell")
    def _(original: Callable[[str], str], raw_cell: str) -> str:
        code = "\n" * _lines_before(raw_cell) + original(raw_cell).lstrip("\n")
        if path := _cell_with_body(raw_cell):
            linecache.cache[path] = len(code), None, code.splitlines(True), path
        return code

    @wrap(shell.compile, "get_code_name")
    def _(original: Callable[..., str], raw_code: str, code: str, number: int) -> str:
        if path := _cell_with_body(raw_code):
            return path
        # IPython joins the lines of a shell command, which moves those after it.
        is_joined = re.search(r"^\s*(\w+\s*=\s*)?[!%].*\\$", raw_code, re.MULTILINE)
        is_as_typed = running and not running.path and (running.is_magic or not is_joined)
        path = _path_for(raw_code if is_as_typed else code, number)
        sources.cells.append(path)
        if running and not running.path:
            running.path = path
        return path

    class Compiler(type(shell.compile)):  # type: ignore[misc]
        def __call__(self, source: Any, filename: str, *args: Any, **kwargs: Any) -> Any:
            is_part = running and running.path and filename.startswith(TIMED)
            path = running.path if running and is_part else filename
            return super().__call__(source, path, *args, **kwargs)

    shell.compile.__class__ = Compiler


def hook_numba_cache(caching: Any) -> None:
    """For @njit(cache=True), Numba knows a cell only by IPython's own names for one."""
    locator = getattr(caching, "IPythonCacheLocator", None) or getattr(
        caching, "_IPythonCacheLocator", None
    )
    if locator:

        @wrap(locator, "from_function")
        def _(original: Callable[..., Any], function: Any, file: str) -> Any:
            return original(function, "<ipython-cell>" if file in sources.cells else file)
