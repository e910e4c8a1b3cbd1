"""A Numba kernel with an explicit signature takes each array for what the signature says."""

from __future__ import annotations

import itertools
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import library, mismatches, stack
from .arguments import Array, DType, Parameter
from .mismatches import Mismatch, TypeIn


def _spelling(dtype: object, rank: int, layout: str) -> str:
    axes = [":"] * rank
    if rank and layout != "A":
        axes[-1 if layout == "C" else 0] = "::1"
    return f"{dtype}[{', '.join(axes)}]"


def _check_elements(array: Array, given: DType, wanted: DType, layout: str) -> Mismatch:
    sample = array.first_bytes(given.itemsize * mismatches.SAMPLE)
    count = 1 if array.strides or len(array.shape) != 1 else array.shape[0]
    values = mismatches.numbers_in(sample, given)[:count]
    # With no promise of a layout, the kernel steps by the array's own strides.
    step = given.itemsize if layout == "A" else wanted.itemsize
    pieces = (sample[at * step :][: wanted.itemsize] for at in range(values.size))
    seen = mismatches.numbers_in(b"".join(pieces), wanted)
    difference = mismatches.first_unequal(values, seen)
    if difference and len(array.shape) > 1:
        difference["element"] = str([0] * len(array.shape))
    return Mismatch(
        "ARRAY_TYPE",
        given=given.name,
        host_repair=wanted.name if mismatches.holds(wanted, values) else "",
        kernel_repair=_spelling(given, len(array.shape), layout),
        **difference,
    )


def _has_layout(array: Any, layout: str) -> bool:
    if layout == "A" or 0 in array.shape:
        return True
    axes = list(zip(array.shape, array.strides, strict=True))[:: -1 if layout == "C" else 1]
    packed = itertools.accumulate((n for n, _ in axes), int.__mul__, initial=array.dtype.itemsize)
    return all(n == 1 or step == own for (n, step), own in zip(axes, packed, strict=False))


def _mismatch(kind: Any, given: DType, note: dict[str, Any]) -> Mismatch | None:
    """The note has the shape and the strides on the device, which a host array need not have."""
    wanted = np.dtype(str(kind.dtype))
    array = SimpleNamespace(dtype=given, shape=tuple(note["shape"]), strides=tuple(note["strides"]))
    if not mismatches.agree(given, wanted) or given.itemsize != wanted.itemsize:
        return _check_elements(Array.of(note["address"], array), given, wanted, kind.layout)
    if _has_layout(array, kind.layout):
        return None
    layout = f"shape {array.shape} and strides {array.strides}"
    return Mismatch("NOT_CONTIGUOUS", given=layout, kernel_repair=_spelling(given, kind.ndim, "A"))


def check(function: Any, kind: Any, array: Any, note: dict[str, Any]) -> bool:
    """Reports an array that is not of the Numba type `kind`, and returns whether it is sound."""
    is_plain = (
        isinstance(getattr(array, "dtype", None), np.dtype) and str(kind.dtype) in np.sctypeDict
    )
    mismatch = _mismatch(kind, array.dtype, note) if is_plain else None
    if mismatch:
        code = function.__code__
        site = stack.site(((code.co_filename, code.co_name, code.co_firstlineno),))
        declared = _spelling(kind.dtype, kind.ndim, kind.layout)
        mismatch = replace(
            mismatch, declared=declared, variable=note["variable"], origin=TypeIn.SIGNATURE
        )
        mismatch.report(code.co_name, Parameter(0, 0, declaration=site), note["name"])
        library.excuse(note["address"])
    return not mismatch
