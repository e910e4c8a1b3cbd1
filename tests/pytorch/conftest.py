"""Judges the report that warpcheck's plugin attaches to each test.

A test marked `finds` runs twice. With `fixed` false, its report must have one finding, and match
each of the mark's patterns. Every other test must pass with no report at all.
"""

import re

import pytest
from warpcheck_hooks import library


def pytest_collection_modifyitems(items):
    if library.ON_GPU:
        items[:] = [item for item in items if not item.get_closest_marker("cpu")]


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("finds"):
        metafunc.parametrize("fixed", [True, False], ids=["fixed", "faulty"])


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    text = "".join(
        [
            str(report.longrepr or ""),
            *(body for title, body in report.sections if "warpcheck" in title),
        ]
    )
    findings = re.findall(r"(?:error|warning)\[[a-z-]+\]", text)
    mark = item.get_closest_marker("finds")
    if mark and call.when == "call" and not item.callspec.params["fixed"]:
        words = " ".join(text.split())
        missing = [pattern for pattern in mark.args if not re.search(pattern, words)]
        is_right = len(findings) == 1 and not missing
        report.outcome = "passed" if is_right else "failed"
        report.longrepr = None if is_right else f"{text}\nfound {findings}, and not {missing}"
    elif findings and call.when == "call":
        report.outcome, report.longrepr = "failed", text
