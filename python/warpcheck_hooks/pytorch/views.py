"""Tensors as the library is told of them: packed for its checks, and as notes for its reports."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable
from typing import Any

import torch

from ..notes import Note

Tensor = Any

# ViewUse of src/runtime/tensors/view.h.
READ, WRITTEN, IN_PART = 1, 2, 4


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, list | tuple):
        mapped = [map_tensors(function, item) for item in value]
        return mapped if isinstance(value, list) else tuple(mapped)
    return value


def is_dense(tensor: Tensor) -> bool:
    """Whether extents and strides describe it, as opposed to a sparse or nested tensor."""
    return tensor.layout is torch.strided and not (tensor.is_nested or tensor.is_quantized)


def span_of(tensor: Tensor) -> int:
    """The bytes from its first element to the end of its last."""
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    last = sum((extent - 1) * stride for extent, stride in axes)
    return int((last + 1) * tensor.element_size()) if tensor.numel() else 0


@functools.cache
def _view_format(rank: int) -> struct.Struct:
    return struct.Struct(f"{4 + 2 * rank}Q")


def pack(tensor: Tensor, use: int = 0) -> bytes:
    """A View of src/runtime/tensors/view.h. Empty if the tensor has no elements on the device."""
    shape = tensor.shape
    if not tensor.is_cuda or 0 in shape:
        return b""
    header = use, tensor.data_ptr(), tensor.element_size(), len(shape)
    return _view_format(len(shape)).pack(*header, *shape, *tensor.stride())


def note_on(tensor: Tensor, name: str, variable: str, is_pointer: bool) -> Note:
    """A kernel has a bare pointer, and so counts in one dimension."""
    size = tensor.element_size()
    note = {
        "name": name,
        "variable": variable,
        "parameter": -2,
        "address": tensor.data_ptr(),
        "type": str(tensor.dtype).rpartition(".")[2],
        "size": size,
        "shape": [0] if is_pointer else tensor.shape,
        "axes": list(zip(tensor.shape, tensor.stride(), strict=True)),
        "contiguous": tensor.is_contiguous(),
    }
    return note if is_pointer else {**note, "strides": [step * size for step in tensor.stride()]}
