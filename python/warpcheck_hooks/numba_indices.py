"""Has each subscript in a Numba kernel say what its indices and its array's extents are.

They go into the PTX as a comment, which NVIDIA's compilers pass over. For warpcheck's own copy of
the PTX, `revealed` turns each comment into the instruction of src/model/subscript.h.
"""

from __future__ import annotations

import contextlib
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from .patching import wrap

COMMENT = "//warpcheck "
MOST_AXES = 6  # SUBSCRIPT_MAX_RANK of src/finding/finding.h


class Role(IntEnum):
    """The first rows of FINDING_ROLES in src/finding/finding.h."""

    READ = 0
    WRITE = 1
    ATOMIC = 2


@dataclass
class Subscript:
    """The one that is being lowered."""

    name: str
    role: Role
    symbol: str | None  # of a shared or a local array that the function itself declares


_current = threading.local()


def revealed(ptx: bytes) -> bytes:
    """Other kinds of code, such as an object file, are left as they are."""
    return ptx.replace(f"{COMMENT}subscript ".encode(), b"subscript ")


def _definition(lower: Any, variable: Any) -> Any:
    definitions = lower.func_ir._definitions.get(variable.name, ())
    return definitions[0] if len(definitions) == 1 else None


def _name_of(lower: Any, variable: Any) -> str:
    """As the source spells it, with the member .0 for an earlier subscript: a[i].b is a.0.b."""
    name: str = variable.unversioned_name
    if not name.startswith("$"):
        return name
    definition = _definition(lower, variable)
    operation = getattr(definition, "op", None)
    if operation in ("getattr", "getitem", "static_getitem"):
        owner = _name_of(lower, definition.value)
        return owner and f"{owner}.{definition.attr if operation == 'getattr' else 0}"
    return str(definition.name) if type(definition).__name__ in ("Global", "FreeVar") else ""


def note_declaration(builder: Any, variable: str, symbol: str) -> None:
    """The function that is being built declares a shared or a local array."""
    vars(builder.function).setdefault("_warpcheck_arrays", {})[variable] = symbol


def _symbol_of(lower: Any, variable: Any) -> str | None:
    is_set_once = getattr(_definition(lower, variable), "op", None) == "call"
    declared: dict[str, str] = vars(lower.builder.function).get("_warpcheck_arrays", {})
    return declared.get(variable.name) if is_set_once else None


@contextlib.contextmanager
def _lowering(lower: Any, array: Any, role: Role) -> Iterator[None]:
    """Lowering a subscript may compile a function, which has its own."""
    outer = getattr(_current, "subscript", None)
    name = _name_of(lower, array)
    name = name if re.fullmatch(r"[\w.]+", name, re.ASCII) else ""
    _current.subscript = Subscript(name, role, _symbol_of(lower, array))
    try:
        yield
    finally:
        _current.subscript = outer


def _axes_of(types: Any, rank: int, kinds: Sequence[Any]) -> Iterator[int | None]:
    """The axis that each part of a subscript indexes with an integer, or None."""
    takers = [kind for kind in kinds if isinstance(kind, types.Integer | types.SliceType)]
    axis = 0
    for kind in kinds:
        yield axis if isinstance(kind, types.Integer) else None
        axis += rank - len(takers) if kind is types.ellipsis else kind in takers


def hook(lowering: Any, arrays: Any, cgutils: Any) -> None:
    types, llvm = arrays.types, cgutils.ir
    word = llvm.IntType(64)
    # Lets the optimizer move loads and stores past the comment.
    attributes = llvm.instructions.CallInstrAttributes
    attributes._known |= {"inaccessiblememonly"}

    def mark(
        context: Any, builder: Any, kind: Any, array: Any, indices: dict[int, Any], signed: int
    ) -> None:
        subscript, _current.subscript = getattr(_current, "subscript", None), None
        # total[0] is common in hot loops, and can only miss an array that is empty.
        is_first = all(getattr(index, "constant", None) == 0 for index in indices.values())
        if not subscript or is_first or kind.ndim > MOST_AXES:
            return
        # Taking the address of a declared array would hinder the optimizer, so it is named.
        values = [] if subscript.symbol else [builder.ptrtoint(array.data, word)]
        extents = cgutils.unpack_tuple(builder, array.shape, kind.ndim)
        strides = cgutils.unpack_tuple(builder, array.strides, kind.ndim)
        for axis in range(kind.ndim):
            values += [indices.get(axis, word(0)), extents[axis], strides[axis]]
        size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
        facts = subscript.role.value, size, sum(1 << axis for axis in indices), signed
        symbol = "%$$" + subscript.name.replace(".", "$$")
        operands = [symbol, *map(str, facts)]
        operands += [f"%$${subscript.symbol}"] if subscript.symbol else []
        operands += [f"${at}" for at in range(len(values))]
        comment = llvm.InlineAsm(
            llvm.FunctionType(llvm.VoidType(), [word] * len(values)),
            f"{COMMENT}subscript {', '.join(operands)};",
            ",".join("l" * len(values)),
            side_effect=True,
        )
        builder.call(comment, values, attrs=("nounwind", "inaccessiblememonly"))

    @wrap(lowering.Lower, "lower_getitem", "value")
    def _(
        original: Callable[..., Any], lower: Any, kind: Any, expr: Any, value: Any, *args: Any
    ) -> Any:
        with _lowering(lower, value, Role.READ):
            return original(lower, kind, expr, value, *args)

    @wrap(lowering.Lower, "lower_setitem", "target_var")
    def _(original: Callable[..., Any], lower: Any, target: Any, *args: Any) -> Any:
        with _lowering(lower, target, Role.WRITE):
            return original(lower, target, *args)

    # An atomic takes the array as its first argument.
    @wrap(lowering.Lower, "lower_call", "expr")
    def _(original: Callable[..., Any], lower: Any, kind: Any, expr: Any) -> Any:
        function = str(lower.typeof(expr.func.name))
        if not expr.args or not re.search(r"\bstubs\.atomic\.", function):
            return original(lower, kind, expr)
        with _lowering(lower, expr.args[0], Role.ATOMIC):
            return original(lower, kind, expr)

    @wrap(arrays, "basic_indexing", "aryty", "ary", "index_types", "indices")
    def _(
        original: Callable[..., Any],
        context: Any,
        builder: Any,
        kind: Any,
        array: Any,
        kinds: Any,
        parts: Any,
        **kwargs: Any,
    ) -> Any:
        is_basic = all(
            isinstance(each, types.Integer | types.SliceType | types.NoneType | types.EllipsisType)
            for each in kinds
        )
        indices, signed = {}, 0
        for axis, its_kind, part in zip(
            _axes_of(types, kind.ndim, kinds), kinds, parts, strict=True
        ):
            if axis is not None and is_basic:
                indices[axis] = context.cast(builder, part, its_kind, types.intp)
                signed |= its_kind.signed << axis
        mark(context, builder, kind, array, indices, signed)
        return original(context, builder, kind, array, kinds, parts, **kwargs)

    @wrap(cgutils, "get_item_pointer", "aryty", "ary", "inds")
    def _(
        original: Callable[..., Any], context: Any, builder: Any, *args: Any, **kwargs: Any
    ) -> Any:
        subscript = getattr(_current, "subscript", None)
        if subscript and subscript.role == Role.ATOMIC:
            kind, array, parts = args
            mark(context, builder, kind, array, dict(enumerate(parts)), (1 << len(parts)) - 1)
        return original(context, builder, *args, **kwargs)
