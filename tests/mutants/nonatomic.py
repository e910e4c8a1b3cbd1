"""Takes the atomicity out of an atomic call, and changes nothing that one thread would compute.

The call is spelled out as a user would write it: in place where C has an expression for that, and
else as a read into a variable, and a store, ahead of the statement.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .statements import Edit, Source, Statement, end_of_brackets

FUNCTION = re.compile(r"\b(atomic[A-Z][A-Za-z]+)(?:_block|_system)?\(")
METHOD = re.compile(r"\b(\w+)\.(load|store|fetch_add|fetch_sub)\(")

STATEMENTS = {
    "atomicAdd": "{0} += {1}",
    "atomicSub": "{0} -= {1}",
    "atomicOr": "{0} |= {1}",
    "atomicXor": "{0} ^= {1}",
    "atomicMin": "{0} = min({0}, {1})",
    "atomicMax": "{0} = max({0}, {1})",
    "atomicExch": "{0} = {1}",
}
EXPRESSIONS = {
    ("atomicAdd", "0"): "{0}",
    ("atomicOr", "0"): "{0}",
    ("atomicAdd", "1"): "({0})++",
    ("atomicSub", "1"): "({0})--",
}
TAKES_LOCK = {("atomicCAS", "0, 1"), ("atomicExch", "1")}
STORES_AFTER_READ = {
    "atomicAdd": ["{0} = old + {1};"],
    "atomicInc": ["{0} = old >= {1} ? 0 : old + 1;"],
    "atomicExch": ["{0} = {1};"],
    "atomicCAS": ["if (old == {1})", "    {0} = {2};"],
}
AS_FUNCTION = {
    "load": "atomicOr",
    "store": "atomicExch",
    "fetch_add": "atomicAdd",
    "fetch_sub": "atomicSub",
}


@dataclass(frozen=True)
class Atomic:
    """A call from `start` to `end`, in terms of CUDA's atomic functions."""

    start: int
    end: int
    function: str
    address: str
    operands: list[str]
    type: str | None


def arguments_of(call: re.Match[str], source: Source) -> tuple[list[str], int]:
    """Also gives the offset at which the call ends."""
    text, end = source.uncommented, end_of_brackets(source.uncommented, call.end() - 1)
    arguments, start, offset = [], call.end(), call.end()
    while offset < end:
        if text[offset] == "," or offset == end - 1:
            arguments.append(text[start:offset].strip())
            start = offset + 1
        offset = end_of_brackets(text, offset) if text[offset] in "([" else offset + 1
    return arguments, end


def function_call(call: re.Match[str], source: Source) -> Atomic:
    (address, *operands), end = arguments_of(call, source)
    name = re.findall(r"\w+", re.sub(r"\[.*\]", "", address))[-1]
    declared = re.search(rf"\b(int|unsigned|float) (?:\w+, )*\*?{name}\b", source.uncommented)
    return Atomic(call.start(), end, call[1], address, operands, declared[1] if declared else None)


def method_call(call: re.Match[str], source: Source) -> Atomic:
    """A cuda::atomic holds its value, and a cuda::atomic_ref is declared with its element."""
    arguments, end = arguments_of(call, source)
    declaration = rf"cuda::atomic(_ref)?<(\w+)[^>]*> {call[1]}\((.*)\);"
    is_reference, type_, element = re.findall(declaration, source.uncommented[: call.start()])[-1]
    if not is_reference:
        address = f"({type_} *)&{call[1]}"
    else:
        address = element[1:] if element.startswith("*") else f"&{element}"
    operands = arguments[:-1] or ["0"]
    return Atomic(call.start(), end, AS_FUNCTION[call[2]], address, operands, type_)


def element_of(atomic: Atomic, is_volatile: bool) -> str:
    if not is_volatile:
        return atomic.address[1:] if atomic.address.startswith("&") else f"*{atomic.address}"
    type_ = atomic.type or f"__typeof__(*{atomic.address})"
    return f"*(volatile {type_} *){atomic.address.removeprefix(f'({type_} *)')}"


def read_then_stored(atomic: Atomic, element: str, statement: Statement, source: Source) -> Edit:
    if statement.code.startswith(("while", "for", "do")):
        raise ValueError(f"cannot spell out the atomic in: {statement.code}")
    before = source.text[source.text.rfind("\n", 0, statement.start) + 1 : statement.start]
    stores = [line.format(element, *atomic.operands) for line in STORES_AFTER_READ[atomic.function]]
    lines = [f"{atomic.type or 'auto'} old = {element};", *stores]
    text = source.text
    lines.append(f"{text[statement.start : atomic.start]}old{text[atomic.end : statement.end]}")
    if (
        not text[: statement.start].rstrip().endswith((";", "{", "}"))
        and statement.previous is None
    ):
        lines = ["{", *lines, "}"]
    indent = before if before.isspace() else ""
    return Edit(atomic.start, statement.start, statement.end, f"\n{indent}".join(lines))


def spelled_out(atomic: Atomic, is_volatile: bool, source: Source) -> Edit:
    start, end, element = atomic.start, atomic.end, element_of(atomic, is_volatile)
    statement = [each for each in source.statements if each.start <= start < each.end][-1]
    whole, form = source.text[start:end], (atomic.function, ", ".join(atomic.operands))
    if statement.code == f"{whole};" and atomic.function in STATEMENTS:
        return Edit(start, start, end, STATEMENTS[atomic.function].format(element, form[1]))
    if form in EXPRESSIONS:
        return Edit(start, start, end, EXPRESSIONS[form].format(element))
    if form in TAKES_LOCK and statement.code.startswith(f"while ({whole} != 0)"):
        wait = source.text[statement.start : statement.end].replace(whole, element)
        return Edit(start, statement.start, statement.end, f"{{ {wait} {element} = 1; }}")
    return read_then_stored(atomic, element, statement, source)


def nonatomic_edits(is_volatile: bool, source: Source) -> Iterator[Edit]:
    for pattern, parse in ((FUNCTION, function_call), (METHOD, method_call)):
        for call in pattern.finditer(source.uncommented):
            if source.is_on_device(call.start()):
                yield spelled_out(parse(call, source), is_volatile, source)
