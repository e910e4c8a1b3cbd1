"""The options for CI, saved reports, suppressions and the manual."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, NOT_CHECKED, shell

ROOT = Path(__file__).resolve().parent.parent

PROGRAM = """\
#include <string>
__global__ void add(int *total) {
    total[0] += threadIdx.x;
}
__global__ void flag(int *seen) {
    if (threadIdx.x) seen[0] = 1;
}
__global__ void judged(int *total) {
    total[0] += threadIdx.x;  // warpcheck: ignore leak, global-race, as it is never read
    total[threadIdx.x + 1] = 0;  // warpcheck: ignore global-race, but not out-of-bounds
}
int main(int argc, char **argv) {
    int *cell;
    cudaMalloc(&cell, sizeof(int));
    for (int i = 1; i < argc; i++) {
        std::string act = argv[i];
        cudaMemset(cell, 0, sizeof(int));
        (act == "add" ? add : act == "flag" ? flag : judged)<<<1, 64>>>(cell);
    }
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = tmp_path_factory.mktemp("ci") / "é [two] sums.cu"
    source.write_text(PROGRAM)
    built = source.with_name("program")
    subprocess.run(["nvcc", "-g", "-G", source, "-o", built], check=True)
    return built


def test_the_status_for_an_error_can_be_chosen(warpcheck, program):
    assert warpcheck("--error-exitcode=42", program, "add").status == 42
    assert warpcheck("--error-exitcode=0", program, "add").status == 0
    assert warpcheck("--error-exitcode=0", program).status == NOT_CHECKED
    assert warpcheck("--error-exitcode=42", program, "flag").status == 0
    strict = warpcheck("--warnings-as-errors", program, "flag")
    assert (strict.status, strict.findings[0]["severity"]) == (1, "error")


def test_the_log_takes_the_report_under_an_expanded_name(warpcheck, program, tmp_path):
    run = warpcheck("--log-file=%q{RANK}-%p-%%.log", program, "add", env={"RANK": "7%p"})
    (log,) = tmp_path.glob("*.log")
    assert re.fullmatch(r"7%p-\d+-%\.log", log.name)
    assert "error[global-race]" in log.read_text()
    assert (run.stderr, run.status) == ("", 1)


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--log-file=%q{NOT_SET}"], "NOT_SET, which is not set"),
        (["--log-file=100%"], "must start %p"),
        (["--log-file=%q{OPEN"], "must start %p"),
        (["--log-file=same", "--sarif=./same"], "would overwrite"),
        (["--suppressions=mine.txt", "--gen-suppressions=mine.txt"], "would overwrite"),
        (["--suppressions=misspelt.txt"], "misspelt.txt:2: 'race' is not a kind"),
        (["--suppressions=wide.txt"], "not text in UTF-8"),
        (["--suppressions=absent.txt"], "cannot read absent.txt"),
        (["--error-exitcode=256"], "from 0 to 255"),
        (["--schedule=" + "9" * 30], "takes a whole number"),
        (["report", "mine.txt"], "is no report"),
        (["report", "absent.json"], "cannot read absent.json: No such file"),
        (["report", "--kernel-name=add"], "--kernel-name is for a run"),
        (["explain"], "one kind at a time"),
    ],
)
def test_bad_usage_is_refused(warpcheck, program, tmp_path, options, phrase):
    (tmp_path / "mine.txt").write_text("leak *\n")
    (tmp_path / "misspelt.txt").write_text("leak *\nrace *\n")
    (tmp_path / "wide.txt").write_text("leak *\n", encoding="utf-16")
    run = warpcheck(*options, program, "add")
    assert run.status == NOT_CHECKED
    assert phrase in run.stderr
    assert (tmp_path / "mine.txt").read_text() == "leak *\n"


@pytest.mark.parametrize("option", ["--html", "--sarif", "--log-file", "--gen-suppressions"])
def test_an_option_without_its_name_overwrites_no_code_or_input(warpcheck, tmp_path, option):
    sources = ["k.cpp", "k.cuh", "k.h", "k.c", "K.CU", "k.hpp", "k.ptx", "k.ipynb", "Makefile"]
    files = dict.fromkeys([*sources, "input.txt"], "mine") | {"app": "\x7fELF", "run": "#!/bin/sh"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to("k.cpp")

    for name in [*files, "link"]:
        run = warpcheck(option, name, "cat", "input.txt")
        assert (run.status, f"would overwrite {name}," in run.stderr) == (NOT_CHECKED, True)
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_a_log_that_is_a_standard_stream_is_added_to(program, tmp_path):
    script = 'echo before >log; "$0" --device=cpu --log-file=/dev/stdout "$1" flag >>log'
    shell("sh", "-c", script, COMMAND, program, cwd=tmp_path)
    assert (tmp_path / "log").read_text().startswith("before\nwarning[same-value-race]")


def test_a_closed_standard_error_does_not_spoil_the_json(program, tmp_path):
    shell("sh", "-c", '"$0" --device=cpu --json=out "$1" flag 2>&-', COMMAND, program, cwd=tmp_path)
    assert len(json.loads((tmp_path / "out").read_text())["findings"]) == 1


def test_sarif_has_the_finding_at_its_line(warpcheck, program, tmp_path):
    warpcheck(f"--sarif={tmp_path}/out.sarif", program, "add", "flag", cwd=program.parent)
    sarif = json.loads((tmp_path / "out.sarif").read_text())
    (run,) = sarif["runs"]
    assert (sarif["version"], run["invocations"][0]["executionSuccessful"]) == ("2.1.0", True)
    levels = [(result["ruleId"], result["level"]) for result in run["results"]]
    assert levels == [("global-race", "error"), ("same-value-race", "warning")]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "%C3%A9%20%5Btwo%5D%20sums.cu"},
        "region": {"startLine": 3},
    }
    assert r"total\[0\]" in run["results"][0]["message"]["text"]


def test_a_comment_suppresses_the_kinds_that_it_names(warpcheck, program):
    run = warpcheck(program, "judged")
    assert (run.kinds, run.report["suppressed"]) == (["out-of-bounds"], 1)
    assert "1 finding suppressed" in run.stderr


def test_generated_suppressions_cover_their_findings_and_no_other(warpcheck, program, tmp_path):
    warpcheck("--gen-suppressions=known.txt", program, "add")
    known = tmp_path / "known.txt"
    known.write_text(known.read_text().replace(" += ", "\t+="), "utf-8-sig", newline="\r\n")
    run = warpcheck("--suppressions=known.txt", program, "add", "flag")
    assert (run.kinds, run.report["suppressed"], run.status) == (["same-value-race"], 1, 0)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("global-race *", 0),
        ("global-race ci*/*sums.cu", 0),
        ("global-race sums.cu", 1),
        ("shared-race *", 1),
        ("global-race * total[0] += 1;", 1),
    ],
)
def test_a_suppression_matches_by_kind_path_and_text(warpcheck, program, tmp_path, line, status):
    (tmp_path / "known.txt").write_text(line)
    assert warpcheck("--suppressions=known.txt", program, "add").status == status


def test_a_saved_report_comes_back_whole(warpcheck, program):
    run = warpcheck(program, "add", "flag", "judged")
    again = warpcheck("report", "report-1.json")
    assert (again.report, again.status) == (run.report, 1)
    assert again.stderr.splitlines()[:-1] == run.stderr.splitlines()[:-1]


def test_saved_reports_merge(warpcheck, program):
    first, _, _ = warpcheck(program, "add"), warpcheck(program, "add", "flag"), warpcheck(program)
    both = warpcheck("report", "report-1.json", "report-2.json")
    assert both.kinds == ["global-race", "same-value-race"]
    assert both.findings[0]["count"] == 2 * first.findings[0]["count"]
    assert both.report["launches"]["checked"] == 3
    lenient = ("report", "--error-exitcode=0", "report-1.json")
    assert warpcheck(*lenient).status == 0
    assert warpcheck(*lenient, "report-3.json").status == NOT_CHECKED


def test_merged_reports_say_once_what_was_not_checked(warpcheck, program):
    warpcheck("--launch-skip=5", program, "add", "flag")
    merged = warpcheck("report", *["report-1.json"] * 3).report
    assert (merged["omissions"], len(merged["notices"])) == (["6 launches left out as asked"], 1)


def test_saved_reports_merge_whatever_their_wording(warpcheck, program, tmp_path):
    report = warpcheck("--launch-skip=5", program, "add", "flag").report
    report["omissions"] = ["two launches were skipped", "a server was left running"]
    (tmp_path / "older.json").write_text(json.dumps(report))
    merged = warpcheck("report", "older.json", "older.json").report
    assert merged["omissions"] == ["4 launches left out as asked", "a server was left running"]


@pytest.mark.parametrize("words", [["absent.cu"], ["report", "absent.json"]])
def test_an_old_report_does_not_outlast_a_failed_start(warpcheck, tmp_path, words):
    (tmp_path / "old.sarif").write_text("old")
    assert warpcheck("--sarif=old.sarif", *words).status == NOT_CHECKED
    assert not (tmp_path / "old.sarif").read_text()


def test_every_kind_is_explained(warpcheck):
    kinds = warpcheck("explain").stdout.split()
    assert "global-race" in kinds
    for kind in kinds:
        heading, text = warpcheck("explain", kind).stdout.split("\n", 1)
        assert kind in heading.split(", ")
        assert len(text) > 100
    assert warpcheck("explain", "race").status == NOT_CHECKED


def test_the_man_page_has_every_option(warpcheck):
    page = (ROOT / "docs/warpcheck.1").read_text().replace("\\-", "-")
    options = re.compile(r"--[a-z-]+")
    assert set(options.findall(page)) == set(options.findall(warpcheck("--help").stdout))


def test_an_installed_copy_works_where_it_is_moved(program, tmp_path):
    build = COMMAND.parent.parent
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path / "first"], check=True)
    prefix = (tmp_path / "first").rename(tmp_path / "another place")
    command = [prefix / "bin/warpcheck", "--device=cpu", program, "add"]
    assert "error[global-race]" in subprocess.run(command, capture_output=True, text=True).stderr
    assert (prefix / "share/man/man1/warpcheck.1").exists()
