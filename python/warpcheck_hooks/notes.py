"""The notes on a launch, which the library passes on in any finding to src/report/notes.c."""

from __future__ import annotations

import contextlib
import json
import threading
from collections.abc import Iterator
from typing import Any

from . import library

# The most that a finding can hold. Beyond it, the notes on the last arrays are dropped.
LONGEST_NOTES = 4000

Note = dict[str, Any]

_current = threading.local()  # an extension's function may call an operator, which has notes too


@contextlib.contextmanager
def described(
    front_end: str, arrays: list[Note], is_suspect: bool = False, **more: Any
) -> Iterator[None]:
    """Describes the launches that are made within."""
    while True:
        notes = {"front end": front_end, "suspect": is_suspect, "arrays": arrays, **more}
        text = json.dumps(notes, separators=(",", ":")).encode()
        if len(text) <= LONGEST_NOTES or not arrays:
            break
        arrays = arrays[:-1]
    outer, _current.notes = getattr(_current, "notes", (None, False)), (text, is_suspect)
    library.describe_launches(text, is_suspect)
    try:
        yield
    finally:
        _current.notes = outer
        library.describe_launches(*outer)
