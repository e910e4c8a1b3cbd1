"""warpcheck's cache of what the front ends compile for it. See src/cache/store.h."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import pickle
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any, TypeVar

from . import library

Result = TypeVar("Result")

IS_ON: bool = library.service("cache_connect", c_bool, c_char_p)(bytes(library.PRIVATE_FOLDER))
_load = library.service("cache_load", c_void_p, c_char_p, POINTER(c_size_t))
_store = library.service("cache_store", None, c_char_p, c_char_p, c_size_t, c_void_p)
_free = library.service("free", None, c_void_p)

_TOOL = library.PRIVATE_FOLDER / "warpcheck-cached"


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


@functools.cache
def identity(*files: str) -> object:
    """Changes when one of a compiler's files is replaced."""
    statuses = [(file, Path(file).stat()) for file in files]
    return [(file, status.st_ino, status.st_size, status.st_ctime_ns) for file, status in statuses]


def loaded(name: str) -> object:
    """The identity of the shared libraries in this process whose names start so."""
    with open("/proc/self/maps", "rb") as maps:  # noqa: PTH123
        paths = {os.fsdecode(line.split(maxsplit=5)[-1].rstrip(b"\n")) for line in maps}
    files = (path for path in paths if Path(path).name.startswith(name) and Path(path).exists())
    return identity(*sorted(files))


def load(key: str) -> Any:
    """None on a miss."""
    size = c_size_t()
    address = _load(key.encode(), byref(size))
    if not address:
        return None
    data = ctypes.string_at(address, size.value)
    _free(address)
    return pickle.loads(data)


def store(key: str, result: object) -> None:
    data = pickle.dumps(result, protocol=4)
    _store(key.encode(), data, len(data), None)


def command(words: Sequence[str], output: str | Path, key: str = "") -> list[str]:
    """A compiler's command, run through the cache. See src/cli/build/cached_tool.h."""
    return [str(_TOOL), key, str(output), *words] if IS_ON and _TOOL.exists() else list(words)


class WithAttributes:
    """Stands in for a module that a front end has imported, with some of its functions replaced."""

    def __init__(self, module: Any, **functions: Callable[..., Any]) -> None:
        vars(self).update(vars(module), **functions)
