"""Compares what a launch is given with what its kernel declares, and reports any mismatch."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from . import library, stack
from .arguments import Argument, Array, DType, Parameter, Scalar, Signature, c_name

SAMPLE = 256  # elements looked at, for one that shows the difference
POINTER_BYTES = 8

# The integers that a launch is given, which may be sizes or strides.
Counts = Counter[int]


class TypeIn(IntEnum):
    """TypeOrigin of src/finding/finding.h."""

    VALUE = 0
    RECORDS = 1
    PREPARE = 2
    SIGNATURE = 3


@dataclass(frozen=True)
class Mismatch:
    """The fields from `declared` on are TypeFacts of src/finding/finding.h, in its order."""

    cause: str
    declared: str = ""
    given: str = ""
    variable: str = ""
    element: str = ""
    meant: str = ""
    seen: str = ""
    host_repair: str = ""
    kernel_repair: str = ""
    origin: TypeIn = TypeIn.VALUE
    arguments: int = 0
    parameters: int = 0

    @property
    def is_error(self) -> bool:
        return self.cause not in ("NARROW_LONG", "FORTRAN_ORDER")

    def report(self, kernel: str, parameter: Parameter, name: str) -> None:
        cause, *words, origin, arguments, parameters = astuple(self)
        numbers = origin, arguments, parameters
        library.report_types(cause, kernel, parameter.declaration, [name, *words], numbers)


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


def numbers_in(data: bytes, dtype: DType) -> Any:
    return np.frombuffer(data, dtype, len(data) // dtype.itemsize)


def first_unequal(meant_values: Any, seen_values: Any) -> dict[str, Any]:
    for index, (meant, seen) in enumerate(zip(meant_values, seen_values, strict=False)):
        if str(meant) != str(seen) and meant != seen:
            return {"element": f"[{index}]", "meant": str(meant), "seen": str(seen)}
    return {}


def first_difference(data: bytes, meant_as: DType, seen_as: DType) -> dict[str, Any]:
    """The first element that is not what was meant, when the bytes are taken for another type."""
    return first_unequal(numbers_in(data, meant_as), numbers_in(data, seen_as))


def holds(dtype: DType, values: Any) -> bool:
    """Whether the dtype can hold the values. Converting is no repair if it truncates them."""
    if dtype.kind not in "iu" or values.dtype.kind not in "iuf":
        return True
    limits = np.iinfo(dtype)
    return all(limits.min <= value <= limits.max and value % 1 == 0 for value in values.tolist())


# --- Arrays


def _counts_bytes_as_elements(array: Array, kernel: DType, counts: Counts) -> bool:
    """Bytes may be a workspace or packed pixels, unless their shape or count rules that out."""
    if math.prod(array.shape) in counts:
        return True
    is_packed = kernel.kind != "f" and not math.prod(array.shape[-1:]) % kernel.itemsize
    return len(array.shape) > 1 and (not is_packed or set(array.shape) <= set(counts))


def _check_records(array: Array, parameter: Parameter) -> Mismatch | None:
    size, host = parameter.element_size, array.dtype
    is_struct = parameter.pointers == 1 and parameter.number is None and size > 1
    if not is_struct or host is None or not host.names or host.itemsize == size:
        return None
    declared = f"{parameter.spelling}, with {size} bytes for each"
    given = f"records of {host.itemsize} bytes"
    return Mismatch("ARRAY_TYPE", declared, given, origin=TypeIn.RECORDS)


def _check_elements(array: Array, parameter: Parameter, counts: Counts) -> Mismatch | None:
    host, kernel = array.dtype, parameter.number
    if host is None or kernel is None or not is_number(host) or is_bytes(kernel):
        return None
    sample = array.first_bytes(SAMPLE * host.itemsize)
    if agree(host, kernel):
        if not parameter.is_plain_long:
            return None
        values = first_difference(sample, host, np.dtype(f"{kernel.kind}4"))
        return Mismatch("NARROW_LONG", given=host.name, kernel_repair=c_name(kernel), **values)
    if is_bytes(host) and not _counts_bytes_as_elements(array, kernel, counts):
        return None
    return Mismatch(
        "ARRAY_TYPE",
        given=host.name if host.isnative else host.str,
        host_repair=kernel.name if holds(kernel, numbers_in(sample, host)) else "",
        kernel_repair=c_name(host) if host.isnative else "",
        **first_difference(sample, host, kernel),
    )


def _first_misplaced(array: Array, dtype: DType, strides: tuple[int, ...]) -> dict[str, Any]:
    indices = itertools.product(*(range(min(extent, SAMPLE)) for extent in array.shape))
    for position, index in enumerate(itertools.islice(indices, SAMPLE)):
        offsets = int(np.dot(index, strides)), position * dtype.itemsize
        meant, seen = (array.bytes_at(at, dtype.itemsize) for at in offsets)
        if meant != seen and len(meant) == len(seen) == dtype.itemsize:
            meant, seen = numbers_in(meant + seen, dtype)
            return {"element": str(list(index)), "meant": str(meant), "seen": str(seen)}
    return {}


def _is_given_stride(array: Array, size: int, strides: tuple[int, ...], counts: Counts) -> bool:
    """A transpose's strides are also its extents, so an extent does not count as a stride."""
    span = size + sum(
        (extent - 1) * abs(step) for extent, step in zip(array.shape, strides, strict=True)
    )
    has_gaps = span > size * math.prod(array.shape)
    spare = set(counts - Counter(array.shape)) if has_gaps else set(counts) - set(array.shape)
    steps = {stride // unit for stride in strides for unit in (1, size)}
    return bool((steps & spare) - {0, 1})


def _check_layout(array: Array, counts: Counts) -> Mismatch | None:
    """A view whose stride is also passed is taken as intended."""
    dtype, strides = array.dtype, array.strides
    if strides is None or dtype is None or not array.is_view:
        return None
    if _is_given_stride(array, dtype.itemsize, strides, counts):
        return None
    layout = f"shape {array.shape} and strides {strides}"
    return Mismatch("NOT_CONTIGUOUS", given=layout, **_first_misplaced(array, dtype, strides))


def _is_matrix(argument: Argument) -> bool:
    """Whether its order makes a difference."""
    return isinstance(argument, Array) and sum(extent > 1 for extent in argument.shape) > 1


def _check_order(array: Argument, arguments: Sequence[Argument], counts: Counts) -> Mismatch | None:
    """An array in Fortran's order suits a kernel that treats all its arrays alike, element by
    element. One that is given the length of a row, or a matrix in C's order, counts rows."""
    if not isinstance(array, Array) or array.strides is None or array.dtype is None:
        return None
    peers = [each for each in arguments if isinstance(each, Array) and each is not array]
    meets_rows = any(_is_matrix(each) and each.strides is None for each in peers)
    has_twin = any((each.shape, each.strides is None) == (array.shape, False) for each in peers)
    is_told_row = array.shape[-1] in counts
    if array.is_view or not _is_matrix(array) or stack.mentions_fortran_order():
        return None
    if not meets_rows and (has_twin or not is_told_row):
        return None
    misplaced = _first_misplaced(array, array.dtype, array.strides)
    layout = f"shape {array.shape} and strides {array.strides}"
    return Mismatch("FORTRAN_ORDER", given=layout, **misplaced) if misplaced else None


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
        may_be_cut = narrows and given.kind in "iu" and given.itemsize > parameter.size
        if may_be_cut or given.itemsize == parameter.size:
            return None
        return Mismatch("SCALAR_TYPE", given=f"{scalar.spelling} ({given.itemsize} bytes)")

    meant = scalar.value.item()
    seen = numbers_in(seen_bytes.ljust(wanted.itemsize, b"\0"), wanted)[0]
    if agree(given, wanted) and given.itemsize == wanted.itemsize:
        if parameter.pointers or not parameter.is_plain_long:
            return None
        narrow = numbers_in(seen_bytes, np.dtype(f"{wanted.kind}4"))[0]
        mismatch = Mismatch("NARROW_LONG", given=scalar.spelling, kernel_repair=c_name(wanted))
        return replace(mismatch, meant=str(meant), seen=str(narrow) if narrow != meant else "")
    is_cut = given.kind in "iu" and wanted.kind in "iub" and given.itemsize > wanted.itemsize
    span = 256**wanted.itemsize
    if narrows and is_cut and -span // 2 <= meant < span:
        return None
    if parameter.pointers:
        return Mismatch("SCALAR_TYPE", given=scalar.spelling)
    values = scalar.value.reshape(1)
    repair = wanted.char if scalar.is_prepared else wanted.name
    return Mismatch(
        "SCALAR_TYPE",
        given=scalar.spelling,
        meant=str(values[0]),
        seen=str(seen),
        host_repair=repair if holds(wanted, values) else "",
        kernel_repair=c_name(given),
        origin=TypeIn.PREPARE if scalar.is_prepared else TypeIn.VALUE,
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


def _first_early(signature: Signature, arguments: Sequence[Argument]) -> tuple[int, int] | None:
    """Of arguments that have the right widths, the first that is packed too early, and where."""
    for index, parameter in enumerate(signature.parameters):
        size = len(_bytes_of(arguments[index]))
        offset = len(_pack(arguments[: index + 1])) - size
        if size != parameter.size or offset > parameter.offset:
            return None
        if offset < parameter.offset:
            return index, offset
    return None


def _check_argument(
    argument: Argument, parameter: Parameter, counts: Counts, packed: bytes | None
) -> Mismatch | None:
    if isinstance(argument, Scalar):
        own = _bytes_of(argument) if packed is None else packed[parameter.offset :]
        return _check_scalar(argument, parameter, own[: parameter.size], narrows=packed is None)
    if parameter.pointers:
        return (
            _check_layout(argument, counts)
            or _check_records(argument, parameter)
            or _check_elements(argument, parameter, counts)
        )
    is_float = parameter.number is not None and parameter.number.kind == "f"
    if is_float or parameter.size != POINTER_BYTES:
        return Mismatch("SCALAR_TYPE", given="an array on the device")
    return _check_layout(argument, counts)


def _check_count(signature: Signature, arguments: Sequence[Argument], packed: bytes | None) -> bool:
    """Packed arguments may spell out a struct member by member."""
    parameters = signature.parameters
    has_struct = any(not each.pointers and _wanted_scalar(each) is None for each in parameters)
    if packed is not None and has_struct and len(packed) == signature.size:
        return True
    names = ", ".join(parameter.name for parameter in parameters if parameter.name)
    mismatch = Mismatch("ARGUMENT_COUNT", arguments=len(arguments), parameters=len(parameters))
    mismatch.report(signature.kernel, parameters[0] if parameters else Parameter(0, 0), names)
    return False


def check_array(kernel: str, array: Array, parameter: Parameter, variable: str) -> bool:
    """For an elementwise kernel. Reports any mismatch, and returns whether the types agree."""
    counts = Counter([math.prod(array.shape)])
    mismatch = _check_records(array, parameter) or _check_elements(array, parameter, counts)
    if mismatch:
        declared = mismatch.declared or parameter.spelling
        mismatch = replace(mismatch, declared=declared, variable=variable)
        mismatch.report(kernel, parameter, parameter.name)
    return not mismatch


def can_launch(signature: Signature, arguments: Sequence[Argument], is_packed: bool) -> bool:
    """Whether arguments that are at fault still give each parameter some value."""
    is_complete = len(arguments) == len(signature.parameters)
    return is_complete and (not is_packed or len(_pack(arguments)) == signature.size)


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
    counts = Counter(value.item() for value in scalars if value.dtype.kind in "iu")
    early = _first_early(signature, arguments) if is_packed else None
    is_sound = True
    for index, parameter in enumerate(signature.parameters):
        argument = arguments[index]
        mismatch = _check_argument(argument, parameter, counts, packed)
        if early and early[0] == index:
            mismatch = Mismatch("ARGUMENT_OFFSET", arguments=early[1], parameters=parameter.offset)
        if mismatch := mismatch or _check_order(argument, arguments, counts):
            declared = (
                parameter.spelling if parameter.name else f"a value of {parameter.size} bytes"
            )
            mismatch = replace(
                mismatch, declared=mismatch.declared or declared, variable=variables[index]
            )
            mismatch.report(signature.kernel, parameter, parameter.name or f"parameter {index + 1}")
            is_sound &= not mismatch.is_error
    return is_sound
