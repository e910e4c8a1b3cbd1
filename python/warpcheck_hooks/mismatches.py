"""Compares what a launch is given with what its kernel declares, and reports where they disagree."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from . import library
from .arguments import Argument, Array, DType, Parameter, Scalar, Signature, c_name

SAMPLE = 256  # elements looked at, for one that shows the difference
POINTER_BYTES = 8


@dataclass(frozen=True)
class Mismatch:
    """The fields from `declared` on are facts.types of src/finding/finding.h, in its order."""

    cause: str
    declared: str = ""
    given: str = ""
    variable: str = ""
    element: str = ""
    meant: str = ""
    seen: str = ""
    host_repair: str = ""
    kernel_repair: str = ""

    @property
    def is_error(self) -> bool:
        return self.cause != "NARROW_LONG"

    def report(self, kernel: str, parameter: Parameter, name: str) -> None:
        library.report_types(self.cause, kernel, parameter.declaration, [name, *astuple(self)[1:]])


def _essence(dtype: DType) -> tuple[str, int]:
    """Signs make no difference, and a complex number is two floats."""
    if dtype.kind == "c":
        return "f", dtype.itemsize // 2
    return "f" if dtype.kind == "f" else "i", dtype.itemsize


def agree(host: DType, kernel: DType) -> bool:
    halves_as_bits = host.itemsize == kernel.itemsize == 2
    return (_essence(host) == _essence(kernel) or halves_as_bits) and host.isnative


def is_number(dtype: DType | None) -> bool:
    return dtype is not None and dtype.kind in "biufcmM"


def is_bytes(dtype: DType) -> bool:
    return dtype.kind in "iu" and dtype.itemsize == 1


def _numbers(data: bytes, dtype: DType) -> Any:
    return np.frombuffer(data, dtype, len(data) // dtype.itemsize)


def first_difference(data: bytes, meant_as: DType, seen_as: DType) -> dict[str, str]:
    """The first element that is not what was meant, when the bytes are taken for another type."""
    for index, (meant, seen) in enumerate(zip(_numbers(data, meant_as), _numbers(data, seen_as))):
        if str(meant) != str(seen) and meant != seen:
            return {"element": f"[{index}]", "meant": str(meant), "seen": str(seen)}
    return {}


# --- Arrays


def _counts_bytes_as_elements(array: Array, counts: set[int]) -> bool:
    """Bytes may be a workspace or packed pixels. Not if the kernel is told that there are so many."""
    return math.prod(array.shape) in counts or (len(array.shape) > 1 and set(array.shape) <= counts)


def _check_elements(array: Array, parameter: Parameter, counts: set[int]) -> Mismatch | None:
    host, kernel = array.dtype, parameter.number
    if host is None or kernel is None or not is_number(host) or is_bytes(kernel):
        return None
    sample = array.first_bytes(SAMPLE * host.itemsize)
    if agree(host, kernel):
        if not parameter.is_plain_long:
            return None
        values = first_difference(sample, host, np.dtype(f"{kernel.kind}4"))
        return Mismatch("NARROW_LONG", given=host.name, kernel_repair=c_name(kernel), **values)
    if is_bytes(host) and not _counts_bytes_as_elements(array, counts):
        return None
    return Mismatch(
        "ARRAY_TYPE",
        given=host.name if host.isnative else host.str,
        host_repair=kernel.name,
        kernel_repair=c_name(host) if host.isnative else "",
        **first_difference(sample, host, kernel),
    )


def _first_misplaced(array: Array, dtype: DType, strides: tuple[int, ...]) -> dict[str, str]:
    indices = itertools.product(*(range(min(extent, SAMPLE)) for extent in array.shape))
    for position, index in enumerate(itertools.islice(indices, SAMPLE)):
        offsets = sum(i * step for i, step in zip(index, strides)), position * dtype.itemsize
        meant, seen = (library.peek(array.address + at, dtype.itemsize) for at in offsets)
        if meant != seen and len(meant) == len(seen):
            values = {
                "meant": str(_numbers(meant, dtype)[0]),
                "seen": str(_numbers(seen, dtype)[0]),
            }
            return {"element": str(list(index)), **values}
    return {}


def _check_layout(array: Array, counts: set[int]) -> Mismatch | None:
    """An array made in Fortran's order is meant so, as is a view whose stride the kernel is given."""
    if array.strides is None or array.dtype is None or not array.is_view:
        return None
    steps = {abs(stride) // unit for stride in array.strides for unit in (1, array.dtype.itemsize)}
    if steps & counts - {0, 1, *array.shape}:
        return None
    layout = f"shape {array.shape} and strides {array.strides}"
    values = _first_misplaced(array, array.dtype, array.strides)
    return Mismatch("NOT_CONTIGUOUS", given=layout, **values)


# --- Scalars


def _wanted_scalar(parameter: Parameter) -> DType | None:
    number = parameter.number
    if parameter.pointers:
        return np.dtype(np.uint64)
    return number if number is not None and number.itemsize == parameter.size else None


def _check_scalar(
    scalar: Scalar, parameter: Parameter, seen_bytes: bytes, narrows: bool
) -> Mismatch | None:
    given, wanted = scalar.value.dtype, _wanted_scalar(parameter)
    if wanted is None or not is_number(given):
        fits = given.itemsize == parameter.size or (narrows and given.itemsize > parameter.size)
        if fits:
            return None
        return Mismatch("SCALAR_TYPE", given=f"{scalar.spelling} of {given.itemsize} bytes")

    meant = scalar.value.item()
    seen = _numbers(seen_bytes.ljust(wanted.itemsize, b"\0"), wanted)[0]
    if agree(given, wanted) and given.itemsize == wanted.itemsize:
        if parameter.pointers or not parameter.is_plain_long:
            return None
        narrow = _numbers(seen_bytes, np.dtype(f"{wanted.kind}4"))[0]
        values = {"meant": str(meant), "seen": str(narrow)} if narrow != meant else {}
        return Mismatch(
            "NARROW_LONG", given=scalar.spelling, kernel_repair=c_name(wanted), **values
        )
    is_cut = given.kind in "iu" and wanted.kind in "iub" and given.itemsize > wanted.itemsize
    if (
        narrows
        and is_cut
        and -(2 ** (8 * wanted.itemsize - 1)) <= meant < 2 ** (8 * wanted.itemsize)
    ):
        return None
    if parameter.pointers:
        return Mismatch("SCALAR_TYPE", given=scalar.spelling)
    return Mismatch(
        "SCALAR_TYPE",
        given=scalar.spelling,
        meant=str(scalar.value.reshape(-1)[0]),
        seen=str(seen),
        host_repair=wanted.name,
        kernel_repair=c_name(given),
    )


# --- Launches


def _bytes_of(argument: Argument) -> bytes:
    if isinstance(argument, Array):
        return argument.address.to_bytes(POINTER_BYTES, "little")
    return bytes(argument.value.tobytes())


def _pack(arguments: Sequence[Argument]) -> bytes:
    packed = b""
    for argument in arguments:
        alignment = POINTER_BYTES if isinstance(argument, Array) else argument.value.dtype.alignment
        packed += bytes(-len(packed) % alignment) + _bytes_of(argument)
    return packed


def _check_argument(
    argument: Argument, parameter: Parameter, counts: set[int], packed: bytes | None
) -> Mismatch | None:
    if isinstance(argument, Scalar):
        own = _bytes_of(argument) if packed is None else packed[parameter.offset :]
        return _check_scalar(argument, parameter, own[: parameter.size], narrows=packed is None)
    if parameter.pointers:
        return _check_layout(argument, counts) or _check_elements(argument, parameter, counts)
    holds_address = parameter.size == POINTER_BYTES and (
        parameter.number is None or parameter.number.kind != "f"
    )
    return (
        _check_layout(argument, counts) if holds_address else Mismatch("SCALAR_TYPE", given="array")
    )


def _check_count(signature: Signature, arguments: Sequence[Argument], packed: bytes | None) -> bool:
    """Packed arguments may spell out a struct member by member."""
    parameters = signature.parameters
    has_struct = any(not each.pointers and _wanted_scalar(each) is None for each in parameters)
    if (
        packed is not None
        and has_struct
        and len(packed) == parameters[-1].offset + parameters[-1].size
    ):
        return True
    names = ", ".join(parameter.name for parameter in parameters if parameter.name)
    mismatch = Mismatch("ARGUMENT_COUNT", str(len(parameters)), str(len(arguments)))
    mismatch.report(signature.kernel, parameters[0] if parameters else Parameter(0, 0), names)
    return False


def check_launch(
    signature: Signature, arguments: Sequence[Argument], variables: Sequence[str], is_packed: bool
) -> bool:
    """Reports each mismatch, and returns whether there was no error.

    Packed arguments lie in one buffer, where one of the wrong width shifts the rest. Otherwise each
    is read where it is, so a Python int serves a narrower parameter that can hold its value.
    """
    packed = _pack(arguments) if is_packed else None
    if len(arguments) != len(signature.parameters):
        return _check_count(signature, arguments, packed)
    scalars = (argument.value for argument in arguments if isinstance(argument, Scalar))
    counts = {
        int(value.item()) for value in scalars if value.dtype.kind in "iu" and value.size == 1
    }
    is_sound = True
    for index, (argument, parameter) in enumerate(zip(arguments, signature.parameters)):
        if mismatch := _check_argument(argument, parameter, counts, packed):
            declared = parameter.spelling if parameter.name else f"{parameter.size} bytes wide"
            mismatch = replace(mismatch, declared=declared, variable=variables[index])
            mismatch.report(signature.kernel, parameter, parameter.name or f"parameter {index + 1}")
            is_sound &= not mismatch.is_error
    return is_sound
