"""Finds the statements in a program's functions, with just enough of C++ for programs/.

It counts on the repository's format, in which a function's opening brace has a line to itself.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

COMMENT = re.compile(r"//.*")
STRING = re.compile(r'"(?:\\.|[^"\\])*"')
FUNCTION_BODY = re.compile(r"([^;{}]*)^ *\{$", re.MULTILINE)
CONTROL = re.compile(r"(?:if|for|while)\s*(?=\()")
DO = re.compile(r"do\b")
ELSE = re.compile(r"\s*else\b")
NOT_SPACE = re.compile(r"\S")


@dataclass
class Statement:
    """`code` is its text on one line, without comments. Its neighbours are in the same braces."""

    start: int
    end: int
    code: str
    is_on_device: bool
    previous: "Statement | None" = None
    next: "Statement | None" = None


@dataclass(frozen=True)
class Edit:
    """Puts `text` in place of start..end. `site` is where the weakened construct begins."""

    site: int
    start: int
    end: int
    text: str


def blank(pattern: re.Pattern[str], text: str) -> str:
    """Hides each match behind spaces, so that offsets stay as they were."""
    return pattern.sub(lambda match: " " * len(match[0]), text)


def end_of_brackets(text: str, opening: int) -> int:
    """The offset just past the bracket that closes the one at `opening`."""
    depth = 0
    for offset in range(opening, len(text)):
        depth += (text[offset] in "([{") - (text[offset] in ")]}")
        if depth == 0:
            return offset + 1
    raise ValueError(f"the bracket at offset {opening} is never closed")


class Source:
    """A program's text, and every statement in it, nested ones included."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.uncommented = blank(COMMENT, text)
        self.statements: list[Statement] = []
        self._syntax = blank(STRING, self.uncommented)
        self._device_bodies: list[range] = []
        for body, is_on_device in self._function_bodies():
            if is_on_device:
                self._device_bodies.append(body)
            self._parse_statement(body.start)
        self.statements.sort(key=lambda statement: statement.start)

    def is_on_device(self, offset: int) -> bool:
        return any(offset in body for body in self._device_bodies)

    def line_of(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def _function_bodies(self) -> Iterator[tuple[range, bool]]:
        end = 0
        while match := FUNCTION_BODY.search(self._syntax, end):
            end = end_of_brackets(self._syntax, match.end() - 1)
            yield range(match.end() - 1, end), bool(re.search("__(device|global)__", match[1]))

    def _skip_space(self, offset: int) -> int:
        match = NOT_SPACE.search(self._syntax, offset)
        return match.start() if match else len(self._syntax)

    def _parse_statement(self, offset: int) -> Statement:
        start = self._skip_space(offset)
        if self._syntax[start] == "{":
            end = self._parse_block(start)
        elif control := CONTROL.match(self._syntax, start):
            end = self._parse_statement(end_of_brackets(self._syntax, control.end())).end
            if control[0].startswith("if") and (branch := ELSE.match(self._syntax, end)):
                end = self._parse_statement(branch.end()).end
        elif loop := DO.match(self._syntax, start):
            end = self._past_semicolon(self._parse_statement(loop.end()).end)
        else:
            end = self._past_semicolon(start)
        code = " ".join(self.uncommented[start:end].split())
        statement = Statement(start, end, code, self.is_on_device(start))
        self.statements.append(statement)
        return statement

    def _parse_block(self, opening: int) -> int:
        offset, previous = opening + 1, None
        while self._syntax[self._skip_space(offset)] != "}":
            statement = self._parse_statement(offset)
            if previous:
                previous.next, statement.previous = statement, previous
            offset, previous = statement.end, statement
        return self._skip_space(offset) + 1

    def _past_semicolon(self, offset: int) -> int:
        while self._syntax[offset] != ";":
            is_bracket = self._syntax[offset] in "([{"
            offset = end_of_brackets(self._syntax, offset) if is_bracket else offset + 1
        return offset + 1
