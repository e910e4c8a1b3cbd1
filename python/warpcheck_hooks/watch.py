"""What was found during one test or one cell.

The process that runs them has a watch (src/finding/watch.h), which its children inherit. After each
it looks whether the watch has findings, and only then asks the command to judge and word them
(src/cli/interim.h).

That happens while a test's mocks are in place, so the functions for it are imported by name.
"""

from __future__ import annotations

import os
import tempfile
from _socket import AF_UNIX, socket
from os import access, close
from os import open as open_file
from pathlib import Path
from typing import NamedTuple

from . import library

VARIABLE = "WARPCHECK_WATCH"

_own_folders: set[str] = set()


class Round(NamedTuple):
    verdict: str = "pass"  # or "error", or "refused"
    text: str = ""
    html: str = ""


def _enter(folder: str) -> None:
    os.environ[VARIABLE] = folder
    library.begin_watch(os.fsencode(folder), folder in _own_folders)


def _ask_command(request: str) -> str:
    # A socket's path has a short limit, so the folder is named by a descriptor.
    folder, connection = open_file(library.PRIVATE_FOLDER, os.O_PATH), socket(AF_UNIX)
    try:
        connection.settimeout(None)
        connection.connect(f"/proc/self/fd/{folder}/interim")
        connection.sendall(f"{request}\n".encode())
        return b"".join(iter(lambda: connection.recv(1 << 16), b"")).decode(errors="replace")
    finally:
        connection.close()
        close(folder)


class Watch:
    def __init__(self, subject: str) -> None:
        """`subject` is "test" or "cell"."""
        self.folder = Path(tempfile.mkdtemp(prefix=f"{subject}-", dir=library.PRIVATE_FOLDER))
        self.findings = str(self.folder / "findings")
        self.outer = os.environ.get(VARIABLE, "")  # a test may itself run pytest
        _own_folders.add(str(self.folder))
        _enter(str(self.folder))

    def end(self) -> None:
        _enter(self.outer)

    def take_round(self) -> Round:
        """What was found since the last call."""
        if not access(self.findings, os.F_OK):
            return Round()
        try:
            answer, cause = _ask_command(self.folder.name).split("\0"), ""
        except OSError as error:
            answer, cause = [], f" ({error})"
        if len(answer) == len(Round._fields):
            return Round(*answer)
        Path(self.findings).unlink(missing_ok=True)
        _enter(str(self.folder))  # which ends the silence after a refusal
        return Round(
            "refused", f"warpcheck has findings here, but its command did not answer{cause}."
        )
