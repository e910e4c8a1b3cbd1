"""IPython: what was found while a cell ran is shown below it, and a refusal fails the cell."""

from __future__ import annotations

import contextlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from .. import compiling, library, watch
from ..patching import wrap
from . import cells

# The magics that run Python. Any other may run nvcc, as %%bash and %%cuda do.
PYTHON_MAGICS = ("time", "timeit", "capture", "prun", "debug")


def _show(shell: Any, found: watch.Round, result: Any) -> None:
    if found.text:
        forms = {"text/plain": found.text, "text/html": found.html}
        shell.display_pub.publish(
            {kind: form for kind, form in forms.items() if form}, {"warpcheck": found.verdict}
        )
    if found.verdict == "refused" and result.success:
        result.error_in_exec = library.NotCheckedError("warpcheck could not check this cell")
        shell.showtraceback((library.NotCheckedError, result.error_in_exec, None))


def _hook_running(shell: Any) -> None:
    # Where a test runs the notebook, the findings are the test's.
    own = None if os.environ.get(watch.VARIABLE) else watch.Watch("cell")

    @wrap(shell, "run_cell_async")
    async def _(original: Callable[..., Any], raw_cell: str, *args: Any, **kwargs: Any) -> Any:
        if cells.running:  # a magic runs it
            return await original(raw_cell, *args, **kwargs)
        cells.running = cells.Cell(raw_cell)
        try:
            result = await original(raw_cell, *args, **kwargs)
        finally:
            cells.running = None
        if own:
            _show(shell, own.take_round(), result)
        return result


@contextlib.contextmanager
def _nvcc_with_lines(command: str) -> Iterator[None]:
    """nvcc warns if it is given -G as well, which warpcheck gives it for a .cu file."""
    before = os.environ.get(compiling.NVCC_VARIABLE, "")
    if re.search(r"-G\b|--device-debug|\bwarpcheck\s", f"{command} {before}"):
        yield
        return
    os.environ[compiling.NVCC_VARIABLE] = compiling.NOTEBOOK_FLAGS + before
    try:
        yield
    finally:
        compiling.drop_notebook_flags()


def _hook_commands(shell: Any) -> None:
    def run(original: Callable[..., Any], cmd: str, *args: Any, **kwargs: Any) -> Any:
        with _nvcc_with_lines(cmd):
            return original(cmd, *args, **kwargs)

    wrap(shell, "system")(run)
    wrap(shell, "getoutput")(run)

    @wrap(shell, "run_cell_magic")
    def _(original: Callable[..., Any], magic_name: str, line: str, cell: str) -> Any:
        is_python = magic_name in PYTHON_MAGICS
        with contextlib.nullcontext() if is_python else _nvcc_with_lines(f"{line} {cell}"):
            return original(magic_name, line, cell)


def _end_with_jupyter(jupyter: int) -> None:
    """ipykernel ends with its parent, which is now the command."""
    while os.access(f"/proc/{jupyter}", os.F_OK):
        time.sleep(1)
    os._exit(1)


def hook(interactiveshell: Any) -> None:
    @wrap(interactiveshell.InteractiveShell, "__init__")
    def _(original: Callable[..., None], shell: Any, *args: Any, **kwargs: Any) -> None:
        original(shell, *args, **kwargs)
        cells.hook(shell)
        _hook_running(shell)
        _hook_commands(shell)
        jupyter = os.environ.get("JPY_PARENT_PID", "")
        is_kernel = type(shell).__name__ == "ZMQInteractiveShell"
        if is_kernel and jupyter.isdigit() and os.access(f"/proc/{jupyter}", os.F_OK):
            threading.Thread(target=_end_with_jupyter, args=[int(jupyter)], daemon=True).start()
