"""The two sides of a launch: the arguments that a script gives, and the kernel's parameters."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import library

DType = np.dtype[Any]

# The element types of CUDA's vectors, and of the structs that stand for one number.
VECTOR_ELEMENTS = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "long": "i8", "ulong": "u8", "longlong": "i8", "ulonglong": "u8", "float": "f4", "double": "f8",
}  # fmt: skip
NUMBER_STRUCTS = {
    "__half": "f2", "__half2": "f2", "float16": "f2",
    "complex<float>": "c8", "complex<double>": "c16",
}  # fmt: skip
C_NAMES = {
    "b1": "bool", "i1": "signed char", "u1": "unsigned char", "i2": "short", "u2": "unsigned short",
    "i4": "int", "u4": "unsigned int", "i8": "long long", "u8": "unsigned long long",
    "f2": "__half", "f4": "float", "f8": "double", "c8": "float2", "c16": "double2",
}  # fmt: skip
NUMPY_KINDS = {"f": "f", "s": "i", "u": "u", "p": "b"}  # by the letters of PTX
STANDARD_TYPEDEF = re.compile(r"(__)?(u?int(_fast|_least)?(\d+|ptr|max)|s?size|ptrdiff)_t")


def c_name(dtype: DType) -> str:
    return C_NAMES.get(f"{dtype.kind}{dtype.itemsize}", "")


@dataclass(frozen=True)
class Array:
    """Device memory, with the type and shape that the script has for it, if it has any."""

    address: int
    dtype: DType | None = None
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] | None = None  # None if it is packed in C's order
    is_view: bool = False
    on_host: Any = None  # a NumPy array that is about to be copied there

    @classmethod
    def of(cls, address: int, array: Any, **more: Any) -> Array:
        """From anything that has NumPy's attributes."""
        shape, dtype = tuple(map(int, array.shape)), np.dtype(array.dtype)
        packed = [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        strides = tuple(map(int, array.strides))
        axes = zip(shape, strides, packed, strict=True)
        is_packed = 0 in shape or all(extent == 1 or step == own for extent, step, own in axes)
        return cls(address, dtype, shape, None if is_packed else strides, **more)

    def first_bytes(self, count: int) -> bytes:
        return self.bytes_at(0, count)

    def bytes_at(self, offset: int, count: int) -> bytes:
        if self.on_host is not None:
            return bytes(self.on_host.ravel(order="K").view(np.uint8)[offset:][:count])
        return library.peek(self.address + offset, count)


@dataclass(frozen=True)
class Scalar:
    """A value that is passed as it is. A non-numeric value has a dtype of kind V."""

    value: Any  # a NumPy scalar, or an array of one element
    spelling: str  # of its type: "float64", "Python float"
    is_prepared: bool = False  # its type is from the format that PyCUDA's prepare() was given


Argument = Array | Scalar


@dataclass(frozen=True)
class Parameter:
    """All but the offset and the size is known only for a kernel that was built with -G."""

    offset: int
    size: int
    name: str = ""
    declaration: int | None = None  # the library's site
    pointers: int = 0
    number: DType | None = None  # the scalar type of it or its target; None for void or a struct
    type_names: list[str] = field(default_factory=list)  # typedefs first
    element_size: int = 0  # of what it is, or points to

    @classmethod
    def pointer_to(cls, dtype: DType, name: str) -> Parameter:
        number = dtype if dtype.kind != "V" else None
        names = [c_name(dtype) or "struct"]
        return cls(0, 8, name, None, 1, number, names, dtype.itemsize)

    @property
    def spelling(self) -> str:
        return f"{(self.type_names or ['void'])[0]} {'*' * self.pointers}".strip()

    @property
    def is_plain_long(self) -> bool:
        """Whether it is `long` with no typedef that follows the platform, as int64_t does."""
        names = self.type_names
        is_long = bool(names) and names[-1].split().count("long") == 1 and "double" not in names[-1]
        return is_long and not any(STANDARD_TYPEDEF.fullmatch(name) for name in names)


def _number_in(kind: str, size: int, names: list[str]) -> DType | None:
    if kind != "b":
        return np.dtype(f"{NUMPY_KINDS[kind]}{size}") if size in (1, 2, 4, 8) else None
    name = names[-1] if names else ""
    vector = re.fullmatch(r"([a-z]+)[1-4](_\d+a)?", name)
    code = VECTOR_ELEMENTS.get(vector[1]) if vector else NUMBER_STRUCTS.get(name.replace(" ", ""))
    return np.dtype(code) if code else None


def _parameter(line: str) -> Parameter:
    offset, size, *declared = line.split("\t")
    if not declared:
        return Parameter(int(offset), int(size))
    name, site, pointers, kind, element_size, *names = declared
    number = _number_in(kind, int(element_size), names) if int(pointers) < 2 else None
    return Parameter(
        int(offset), int(size), name, int(site), int(pointers), number, names, int(element_size)
    )


@dataclass(frozen=True)
class Signature:
    kernel: str
    parameters: list[Parameter]

    @property
    def size(self) -> int:
        return max((each.offset + each.size for each in self.parameters), default=0)

    @classmethod
    def of(cls, function: int | None) -> Signature:
        """Of a CUfunction; with None, of the kernel that this thread has just looked up."""
        kernel, *lines = library.signature(function).decode(errors="replace").splitlines() or [""]
        return cls(kernel, [_parameter(line) for line in lines])
