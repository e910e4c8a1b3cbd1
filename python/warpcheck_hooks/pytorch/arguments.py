"""Tells the library which tensors a Triton kernel or an extension's function is given."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from .. import notes, stack
from . import services, views


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Triton also takes tuples, constexprs, and tensors within descriptors and other wrappers."""
    if isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _leaves(f"{name}[{index}]" if name else "", item)
    elif isinstance(value, int | torch.Tensor):
        yield name, value
    elif type(value).__module__.startswith("triton."):
        for part in ("base", "strides", "value"):
            yield from _leaves(name, getattr(value, part, None))


def _is_in_memory(value: Any) -> bool:
    """A fake tensor, or a wrapper of other tensors, has no address."""
    return (
        isinstance(value, torch.Tensor)
        and value.is_cuda
        and views.is_dense(value)
        and not torch._C._dispatch_keys(value).has(torch._C.DispatchKey.Python)
        and torch._C._has_storage(value)
    )


@contextlib.contextmanager
def described(front_end: str, given: Sequence[tuple[str, Any]]) -> Iterator[None]:
    """For the launches that are made within. Each argument has its parameter's name, or ""."""
    leaves = [leaf for name, value in given for leaf in _leaves(name, value)]
    with torch._C.DisableTorchFunction():
        tensors = [(name, value) for name, value in leaves if _is_in_memory(value)]
        variables = stack.names_of(tensor for _, tensor in tensors)
        arrays = [
            views.note_on(tensor, name, variable, is_pointer=True)
            for (name, tensor), variable in zip(tensors, variables, strict=True)
        ]
        packed = b"".join(views.pack(tensor) for _, tensor in tensors)
    numbers = [value for _, value in leaves if type(value) is int and 0 <= value < 1 << 64]
    # An extension's C++ gives its kernels other numbers than it was given itself.
    listed = struct.pack(f"{len(numbers)}Q", *numbers) if front_end == "triton" else None
    services.describe_tensors(packed, len(packed), listed, len(numbers) if listed else 0)
    stream = tensors and torch._C._cuda_getCurrentRawStream(tensors[0][1].get_device())
    more = {"zero": 0 in numbers, "side stream": bool(stream)}
    try:
        with notes.described(front_end, arrays, **more):
            yield
    finally:
        services.describe_tensors(None, 0, None, 0)
