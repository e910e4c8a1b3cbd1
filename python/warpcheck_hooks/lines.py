"""Points a kernel's source text back at the script, with #line directives.

By the time that it is compiled, the text may have been formatted, joined to other strings and
wrapped in a front end's own code. So each string in the user's files is aligned with it, by lines.
"""

from __future__ import annotations

import ast
import contextlib
import difflib
import functools
import itertools
import linecache
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import cache, sources, stack

# The share of a string's text that must be found, for it to count as part of the kernel.
LEAST_MATCH = 0.4
MOST_FILES = 200

Place = tuple[str, int]


@dataclass(frozen=True)
class Passage:
    """A string of the script, or a source file beside it."""

    file: str
    texts: tuple[str, ...]  # of its lines, as _essence() has them
    numbers: tuple[int, ...]  # of those lines in the file


def _essence(line: str) -> str:
    return "".join(line.split()).rstrip(";")


def _line_numbers(lines: list[str], node: ast.expr, file_lines: list[str]) -> Iterator[int]:
    """A line of a string's value is mostly the next in the file, but escapes and joins shift it."""
    number, last = node.lineno, node.end_lineno or node.lineno
    for line in lines:
        start = re.split(r"[\\\"'{}]", line.strip())[0][:40]
        later = (n for n in range(number, last + 1) if start and start in file_lines[n - 1])
        number = next(later, min(number, last))
        yield number
        number += 1


def _value(node: ast.AST) -> str | None:
    if isinstance(node, ast.JoinedStr):
        return "".join(_value(part) or "?" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _lines_of_source(file: str) -> list[str]:
    for encoding in ("utf-8-sig", "latin-1"):
        with contextlib.suppress(OSError, UnicodeDecodeError):
            return Path(file).read_text(encoding).split("\n")
    return []


@functools.cache
def _passages_in(file: str) -> list[Passage]:
    is_script, path = sources.is_python(file), str(Path(file).absolute())
    file_lines = linecache.getlines(file) if is_script else _lines_of_source(file)
    if not is_script:
        numbers = tuple(range(1, len(file_lines) + 1))
        return [Passage(path, tuple(map(_essence, file_lines)), numbers)]
    try:
        pending: list[ast.AST] = [ast.parse("".join(file_lines))]
    except (SyntaxError, ValueError):
        return []
    passages = []
    while pending:
        node = pending.pop()
        text = _value(node)
        if text is None:
            pending.extend(ast.iter_child_nodes(node))
        elif isinstance(node, ast.expr) and re.search(r"[;=(]", text):
            lines = text.split("\n")
            numbers = tuple(_line_numbers(lines, node, file_lines))
            passages.append(Passage(path, tuple(map(_essence, lines)), numbers))
    return passages


def _user_files() -> list[str]:
    """Those on the stack first, since the first of two equal strings wins."""
    files = [frame.f_code.co_filename for frame in stack.user_frames()]
    files += reversed(sources.cells)
    modules = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    files += [file for module in modules if isinstance(file := module.get("__file__"), str)]
    scripts = [file for file in files if sources.is_python(file) and not stack.is_library(file)]
    folders = dict.fromkeys([*(Path(file).parent for file in scripts), Path()])
    patterns = ("*.cu", "*/*.cu", "*.cuh", "*/*.cuh")
    beside = (str(file) for folder in folders for glob in patterns for file in folder.glob(glob))
    return [*dict.fromkeys(scripts), *itertools.islice(beside, MOST_FILES)]


def _align(passage: Passage, texts: list[str]) -> tuple[float, int, dict[int, int]]:
    """The share and the amount of the passage that is found, and the number for each line of it."""
    total = sum(map(len, passage.texts))
    matcher = difflib.SequenceMatcher(None, passage.texts, texts, autojunk=False)
    found, numbers = 0.0, {}
    for tag, start, end, first, last in matcher.get_opcodes():
        choices = range(first, last)
        for index in range(start, end) if tag in ("equal", "replace") else ():
            text = passage.texts[index]
            if tag == "equal":
                at, likeness = first + index - start, 1.0
            else:  # changed by formatting
                at, likeness = _most_alike(text, texts, choices)
                choices = range(at + 1, last) if likeness else choices
            if likeness:
                numbers[at] = passage.numbers[index]
                found += likeness * len(text)
    return found / max(total, 1), int(found), numbers


def _most_alike(text: str, texts: list[str], choices: range) -> tuple[int, float]:
    close = difflib.get_close_matches(text, [texts[at] for at in choices], 1, 0.7) if text else []
    if not close:
        return 0, 0.0
    likeness = difflib.SequenceMatcher(None, text, close[0]).ratio()
    return texts.index(close[0], choices.start), likeness


def _find_places(lines: list[str]) -> dict[int, Place]:
    texts = [_essence(line) for line in lines]
    words = set(re.findall(r"\w+", "\n".join(lines)))
    joined = "".join(texts)
    alignments = [
        (passage.file, *_align(passage, texts))
        for file in _user_files()
        for passage in _passages_in(file)
        if _could_be_in(passage, joined, words)
    ]
    places: dict[int, Place] = {}
    for file, share, _, numbers in sorted(alignments, key=lambda found: -found[1] * found[2]):
        fresh = {at: number for at, number in numbers.items() if at not in places}
        if share >= LEAST_MATCH and any(len(texts[at]) > 2 for at in fresh):
            places.update((at, (file, number)) for at, number in fresh.items())
    return places


def _could_be_in(passage: Passage, joined: str, words: set[str]) -> bool:
    """A quick test, which spares most strings their alignment."""
    lines = [text for text in passage.texts if len(text) > 2]
    has_kernel = "__global__" in words and any("__global__" in text for text in lines)
    return has_kernel or any(text in joined for text in lines)


def directive(place: Place) -> str:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(place[0]))
    return f'#line {place[1]} "{escaped.decode()}"'


def _keep_copy(source: str, package: str | None) -> str:
    """A path for the lines that are found nowhere. A library's looks like libraries' paths."""
    folder = f"site-packages/{package}" if package else "kernels"
    path = f"/warpcheck/{folder}/generated-{cache.digest(source)[:12]}.cu"
    sources.provide(path, source)
    return path


def with_directives(source: str, package: str | None = None) -> str:
    """`package` is the front end that made the kernel, unless the script wrote it whole."""
    lines = re.split("\r\n?|\n", source.removeprefix("\ufeff"))
    places = _find_places(lines)
    copy = _keep_copy(source, package)
    result: list[str] = []
    expected, is_continued, in_comment = ("", 0), False, False
    for index, line in enumerate(lines):
        place = places.get(index, (copy, index + 1) if line.strip() else expected)
        if place != expected and not is_continued and not in_comment:
            result.append(directive(place))
            expected = place
        result.append(line)
        expected = (expected[0], expected[1] + 1) if expected[0] else expected
        is_continued = line.rstrip().endswith("\\")
        opens, closes = line.partition("//")[0].rfind("/*"), line.rfind("*/")
        in_comment = opens > closes or (in_comment and closes < 0)
    return "\n".join(result)
