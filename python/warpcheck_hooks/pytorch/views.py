"""Tensors as the library is told of them: packed for its checks, and as notes for its reports."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..notes import Note

Tensor = Any

# ViewUse of src/runtime/tensors/view.h.
READ, WRITTEN, IN_PART = 1, 2, 4


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item)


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


def pack(tensor: Tensor, use: int = 0) -> bytes:
    """A View of src/runtime/tensors/view.h. Empty if the tensor has no elements on the device."""
    if not tensor.is_cuda or not tensor.numel():
        return b""
    rank = tensor.dim()
    header = use, tensor.data_ptr(), tensor.element_size(), rank
    return struct.pack(f"{4 + 2 * rank}Q", *header, *tensor.shape, *tensor.stride())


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
