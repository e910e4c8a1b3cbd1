"""The plugin for pytest. A test fails, with the report, if a mistake was found while it ran.

Each process that runs tests has a watch (src/finding/watch.h), which its children inherit. After
each phase of a test the plugin looks whether the watch has findings, and only then asks the command
to judge and word them (src/cli/interim.h).

That happens while a test's mocks are in place, so the functions for it are imported by name.
"""

from __future__ import annotations

import os
import tempfile
from _socket import AF_UNIX, socket
from collections.abc import Generator
from os import access, close
from os import open as open_file
from pathlib import Path
from typing import Any

import pytest

from . import library

WATCH_VARIABLE = "WARPCHECK_WATCH"


def _watch(folder: str) -> None:
    os.environ[WATCH_VARIABLE] = folder
    library.begin_watch(os.fsencode(folder))


def _ask_command(watch: str) -> str:
    # A socket's path has a short limit, so the folder is named by a descriptor.
    folder, connection = open_file(library.PRIVATE_FOLDER, os.O_PATH), socket(AF_UNIX)
    try:
        connection.settimeout(None)
        connection.connect(f"/proc/self/fd/{folder}/interim")
        connection.sendall(f"{watch}\n".encode())
        return b"".join(iter(lambda: connection.recv(1 << 16), b"")).decode(errors="replace")
    finally:
        connection.close()
        close(folder)


class Plugin:
    def pytest_configure(self, config: pytest.Config) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="watch-", dir=library.PRIVATE_FOLDER))
        self.findings = str(self.folder / "findings")
        outer = os.environ.get(WATCH_VARIABLE, "")  # a test may itself run pytest
        config.add_cleanup(lambda: _watch(outer))
        _watch(str(self.folder))

    def take_findings(self) -> tuple[bool, str]:
        """Whether those since the last call fail a test, and their report."""
        if not access(self.findings, os.F_OK):
            return False, ""
        try:
            verdict, _, text = _ask_command(self.folder.name).partition("\n")
        except OSError as error:
            verdict, text = "", f" ({error})"
        if not verdict:
            Path(self.findings).unlink(missing_ok=True)
            return True, f"warpcheck has findings here, but its command did not answer{text}."
        return verdict == "fail", text.removesuffix("\n")

    def pytest_collection_finish(self) -> None:
        """Findings made while modules are imported fail no test. The final report has them."""
        self.take_findings()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        fails, text = self.take_findings()
        failure = None
        if fails and not call.excinfo:  # as an exception, which is what xfail looks for
            failed = call.from_call(lambda: pytest.fail(text, pytrace=False), call.when)
            failure = call.excinfo = failed.excinfo
        report = (yield).get_result()
        if not text or (failure and call.excinfo is failure):
            return
        if fails and report.skipped and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", text
        elif hasattr(report.longrepr, "addsection"):  # the test has failed by itself
            report.longrepr.addsection("warpcheck", text)
        else:
            report.sections.append((f"warpcheck {call.when}", text))
