"""Tells the library when the script itself asks how many devices there are."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import library, stack
from .patching import wrap


def watch_count(owner: Any, *names: str) -> None:
    """`names` are the front end's functions that count or list the devices."""
    for name in names:

        @wrap(owner, name)
        def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            if stack.user_is_calling():
                library.note_device_count()
            return original(*args, **kwargs)
