"""Source text that is in no file of the user's, such as a notebook's cell or a generated kernel.

It goes by a path that is the same in every run, so that what is compiled from it can be cached.
No file is at that path: the command reads a copy in the run's folder (src/report/source/source.c).
"""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from . import library

# The cells that this process has run, oldest first.
cells: list[str] = []


def provide(path: str, text: str) -> bool:
    """False if the path already stands for another text."""
    copy, data = Path(f"{library.PRIVATE_FOLDER}/sources{path}"), text.encode(errors="replace")
    copy.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=copy.parent) as draft:
        draft.write(data)
        draft.flush()
        try:
            os.link(draft.name, copy)
        except FileExistsError:
            return copy.read_bytes() == data
    return True


def is_python(path: str) -> bool:
    return path.endswith(".py") or path in cells
