"""Takes the atomicity out of an atomic call, and changes nothing that one thread would compute.

The call is spelled out in place where a user would write it so. The rest, such as a
compare-and-swap whose result is used, goes through the stand-ins of nonatomic.h.
"""

import re
from collections.abc import Iterator

from .statements import Edit, Source, end_of_brackets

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
EXPRESSIONS = {("atomicAdd", "0"): "{0}", ("atomicOr", "0"): "{0}", ("atomicAdd", "1"): "({0})++"}
TAKES_LOCK = {("atomicCAS", "0, 1"), ("atomicExch", "1")}


def element_at(address: str, kind: str, source: Source) -> str | None:
    """None where a volatile element's type is not plain to see."""
    if kind == "Plain":
        return address[1:] if address.startswith("&") else f"*{address}"
    name = re.findall(r"\w+", re.sub(r"\[.*\]", "", address))[-1]
    declared = re.search(rf"\b(int|unsigned|float) (?:\w+, )*\*?{name}\b", source.uncommented)
    return f"*(volatile {declared[1]} *){address}" if declared else None


def spelled_out(call: re.Match[str], kind: str, source: Source) -> Edit | None:
    start, end = call.start(), end_of_brackets(source.uncommented, call.end() - 1)
    address, operands = source.uncommented[call.end() : end - 1].split(", ", 1)
    element = element_at(address, kind, source)
    if element is None:
        return None
    statement = [each for each in source.statements if each.start <= start < each.end][-1]
    whole, form = source.text[start:end], (call[1], operands)
    if statement.code == f"{whole};" and call[1] in STATEMENTS:
        return Edit(start, start, end, STATEMENTS[call[1]].format(element, operands))
    if form in EXPRESSIONS:
        return Edit(start, start, end, EXPRESSIONS[form].format(element))
    if form in TAKES_LOCK and statement.code.startswith(f"while ({whole} != 0)"):
        wait = source.text[statement.start : statement.end].replace(whole, element)
        return Edit(start, statement.start, statement.end, f"{{ {wait} {element} = 1; }}")
    return None


def nonatomic_edits(kind: str, source: Source) -> Iterator[Edit]:
    """`kind` names one of the two stand-ins, Plain or Volatile."""
    for pattern, stand_in in ((FUNCTION, r"::\1("), (METHOD, r"::view(\1).\2(")):
        for call in pattern.finditer(source.uncommented):
            if source.is_on_device(call.start()):
                edit = spelled_out(call, kind, source) if pattern is FUNCTION else None
                yield edit or Edit(call.start(), *call.span(), call.expand(kind + stand_in))
