"""The plugin for pytest. A test fails, with the report, if a mistake was found while it ran."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from .watch import Watch


class Plugin:
    def pytest_configure(self, config: pytest.Config) -> None:
        self.watch = Watch("test")
        config.add_cleanup(self.watch.end)

    def pytest_collection_finish(self) -> None:
        """Findings made while modules are imported fail no test. The final report has them."""
        self.watch.take_round()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        found = self.watch.take_round()
        fails, text = found.verdict != "pass", found.text.removesuffix("\n")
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
