"""The services of warpcheck's library, which the command has preloaded. See src/cuda/script.c."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from collections.abc import Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NoReturn

_driver = ctypes.CDLL("libcuda.so.1")
StackFunction = ctypes.CFUNCTYPE(c_void_p)

# Whether the user's own kernels are to be optimised.
OPTIMIZE = bool(os.environ.get("WARPCHECK_OPTIMIZE"))
# The command removes it when the run is over.
PRIVATE_FOLDER = Path(os.environ["WARPCHECK_CHANNEL"])


def _service(name: str, result: Any, *parameters: Any) -> Any:
    address = c_void_p()
    _driver.cuGetProcAddress_v2(f"warpcheck.{name}".encode(), byref(address), 0, c_uint64(0), None)
    return ctypes.CFUNCTYPE(result, *parameters)(address.value or 0)


new_site = _service("site", c_void_p, c_char_p, c_char_p, c_uint32, c_void_p)
set_stack = _service("set_stack", None, c_void_p, c_bool)
signature = _service("signature", c_char_p, c_void_p)
describe_launches = _service("describe_launches", None, c_char_p, c_bool)
excuse = _service("excuse", None, c_uint64)
free_quietly = _service("free_quietly", None, c_uint64)
pool_for_stream = _service("pool_for_stream", None, c_uint64, c_void_p)
launches_checked = _service("launches_checked", c_uint64)
note_device_count = _service("note_device_count", None)
begin_watch = _service("begin_watch", None, c_char_p, c_bool)
is_claimed = _service("is_claimed", c_bool, c_char_p)
_report_types = _service(
    "report_types", None, c_char_p, c_char_p, c_void_p, POINTER(c_char_p), *[c_uint32] * 3
)
_peek = _service("peek", c_size_t, c_uint64, c_void_p, c_size_t)
_refuse = _service("refuse", None, c_char_p)
_note_ptx = _service(
    "note_ptx", None, c_char_p, POINTER(c_char_p), POINTER(c_size_t), c_size_t, c_bool
)

# Only the library for a GPU has that service.
ON_GPU = bool(_note_ptx)


service = _service


def entry_point(name: str) -> int | None:
    """The address of one of the library's CUDA functions."""
    return ctypes.cast(_driver[name], c_void_p).value if hasattr(_driver, name) else None


def report_types(
    cause: str, kernel: str, declaration: int | None, words: Sequence[str], numbers: Sequence[int]
) -> None:
    texts = (c_char_p * len(words))(*(word.encode() for word in words))
    _report_types(cause.encode(), kernel.encode(), declaration, texts, *numbers)


def peek(address: int, size: int) -> bytes:
    """Up to `size` bytes of device memory, read unseen by the checks."""
    buffer = ctypes.create_string_buffer(size)
    found = _peek(address, buffer, size)
    return buffer.raw[:found]


class NotCheckedError(RuntimeError):
    """A refusal, in a process that runs tests or cells."""

    def _render_traceback_(self) -> list[str]:
        """For IPython. The report gives the place."""
        return [f"{type(self).__name__}: {self}"]


def refuse(message: str) -> NoReturn:
    """Ends the process, or only its test or cell. The run's status is 125."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    _refuse(message.encode())
    raise NotCheckedError(message) from None


def note_ptx(cubin: bytes, units: Sequence[bytes], is_tiled: bool = False) -> None:
    """Says what a cubin was made from. A tiled kernel's blocks were arranged by its compiler."""
    texts, sizes = (c_char_p * len(units))(*units), (c_size_t * len(units))(*map(len, units))
    _note_ptx(cubin, texts, sizes, len(units), is_tiled)


def link(units: Sequence[bytes]) -> bytes:
    """An image that holds the PTX of all the units. What has none is left out."""
    any_kind = 4  # CU_JIT_INPUT_LIBRARY, which accepts the most inputs
    state, image, size = c_void_p(), c_void_p(), c_size_t()
    _driver.cuLinkCreate_v2(0, None, None, byref(state))
    for unit in units:
        _driver.cuLinkAddData_v2(state, any_kind, unit, c_size_t(len(unit)), None, 0, None, None)
    _driver.cuLinkComplete(state, byref(image), byref(size))
    linked = ctypes.string_at(image, size.value)
    _driver.cuLinkDestroy(state)
    return linked
