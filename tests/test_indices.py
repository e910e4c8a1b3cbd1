"""Overruns and unwritten data: the cause follows from the observed indices, and so does the patch.

In indices/ and restyled/, a comment such as `// out-of-bounds: rounded up | not allocate` says that
a finding of that kind points at the next line, says the one thing and does not say the other.
"""

import re
import shutil
from pathlib import Path

import pytest
from conftest import shell

pytestmark = pytest.mark.usefixtures("own_python")

INDICES = Path(__file__).resolve().parent / "indices"
RESTYLED = INDICES.parent / "restyled"
EXPECTATION = re.compile(r"\s*(?:#|//) ([a-z]+(?:-[a-z]+)+): (.*)")
EMULATED = {"WARPCHECK_EMULATE_GPU": "1"}

# What a reader does on the advice for each example, as replacements in its text.
BY_HAND = {
    "epidemic_carved.cu": ("sick[id] =", "sick[threadIdx.x] ="),
    "epidemic_helpers.cu": ("clear(votes, citizen())", "clear(votes, threadIdx.x)"),
    "epidemic_macros.cu": ("COUNTER(kind, GID)", "COUNTER(kind, threadIdx.x)"),
    "cipher_inline.py": ("n += 1", "n, orbit = n + 1, 3.99 * orbit * (1 - orbit)"),
    "cipher_helpers.cu": ("  next(x);", "  x = next(x);"),
    "cipher_macros.py": ("done = INS", "state = 3.99f * state * (1 - state); done = INS"),
}


def words_of(finding) -> str:
    labels = [place.get("label", "") for place in finding["locations"]]
    return "\n".join([finding["message"], finding["why"], finding["fix"], *labels])


def assert_reports_as_marked(run, source: Path):
    remaining = run.findings
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if not (marked := EXPECTATION.fullmatch(line)):
            continue
        there = [
            finding
            for finding in remaining
            if any(place["line"] == number + 1 for place in finding["locations"])
        ]
        assert [finding["kind"] for finding in there] == [marked[1]], f"{line}\n{run.stderr}"
        for words in marked[2].split(" | "):
            is_said = words.removeprefix("not ") in words_of(there[0])
            assert is_said != words.startswith("not "), f"{words}\n{words_of(there[0])}"
        remaining.remove(there[0])
    assert remaining == []


def assert_clean_and_right(run):
    assert (run.kinds, run.stdout, run.status) == ([], "ok\n", 0), run.stderr


@pytest.mark.parametrize("name", ["overruns.cu", "gaps.cu", "random_states.py"])
def test_causes_that_must_stay_prose(warpcheck, tmp_path, name):
    shutil.copy(INDICES / name, tmp_path)
    run = warpcheck("--device=cpu", "--fix=fix.patch", name)

    assert_reports_as_marked(run, INDICES / name)
    prose = [each for each in run.findings if "exchange the grid's" not in each["fix"]]
    assert not any(finding.get("edits") for finding in prose if "race" not in finding["kind"])


@pytest.mark.parametrize("name", ["overruns.cu", "gaps.cu"])
def test_the_gpu_engine_claims_no_more_than_it_sees(warpcheck, name):
    run = warpcheck("--device=cpu", INDICES / name, env=EMULATED)

    assert run.findings
    for finding in run.findings:
        assert finding["why"]
        assert finding["fix"]
        assert not finding.get("edits") or "race" in finding["kind"]
        assert not re.search("no bounds check stops|compares|lets .* through", words_of(finding))


def test_the_gpu_engine_suspects_the_index_first(warpcheck):
    findings = warpcheck("--device=cpu", INDICES / "overruns.cu", env=EMULATED).findings
    advice = {finding["kernel"]: finding["fix"] for finding in findings}

    assert advice["carved"].startswith("check first that the index does not count across the grid")
    assert advice["longer_input"].startswith("if the threads past the end have no work")
    assert "blockIdx.x * blockDim.x" in advice["shared_seeds"]
    assert "blockIdx" not in advice["merge_bins"]


@pytest.mark.parametrize(
    "command",
    [
        "patched.cu",
        "--optimize patched.cu",
        "patched_numba.py",
        "patched_cupy.py",
        "patched_pycuda.py",
    ],
)
def test_the_patch_leaves_a_program_clean_and_right(warpcheck, tmp_path, command):
    arguments = ["--device=cpu", *command.split()]
    shutil.copy(INDICES / arguments[-1], tmp_path)
    run = warpcheck("--fix=fix.patch", *arguments)
    count = len(run.findings)
    assert f"repairs {count} of {count} findings" in run.stderr, run.stderr

    shell("git", "apply", "fix.patch", cwd=tmp_path)
    assert_clean_and_right(warpcheck(*arguments))


@pytest.mark.parametrize("name", BY_HAND)
def test_an_example_in_another_style(warpcheck, tmp_path, name):
    source = Path(shutil.copy(RESTYLED / name, tmp_path))
    run = warpcheck("--device=cpu", "--fix=fix.patch", name)
    assert_reports_as_marked(run, source)

    if name.startswith("epidemic"):
        shell("git", "apply", "fix.patch", cwd=tmp_path)
    source.write_text(source.read_text().replace(*BY_HAND[name]))
    assert_clean_and_right(warpcheck("--device=cpu", name))


@pytest.mark.either_device
@pytest.mark.parametrize("env", [{}, EMULATED], ids=["own engine", "emulated"])
@pytest.mark.parametrize(
    "command", ["subscripts.py", "short_grids.cu", "--optimize short_grids.cu"]
)
def test_axes_and_short_grids_on_either_engine(warpcheck, command, env):
    *options, name = command.split()
    run = warpcheck(*options, *["--device=cpu"] * bool(env), INDICES / name, env=env)

    assert_reports_as_marked(run, INDICES / name)
    errors = [finding for finding in run.findings if finding["severity"] == "error"]
    assert not any("wraps" in each["message"] or each["kind"] == "short-grid" for each in errors)
