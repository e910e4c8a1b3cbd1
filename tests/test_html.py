"""The page that --html writes, as headless Chromium shows it, and users' text in every format."""

import json
import re
import shutil
import sys
import unicodedata
from pathlib import Path

import pytest
from browser import Browser
from conftest import NOT_CHECKED

SNAPSHOTS = Path(__file__).resolve().parent / "snapshots"
LARGEST = 2**63 - 1

MARKUP = "</script></style></title></svg><img src=x onerror=alert(1)>'\"&amp;%s%n"
CONTROLS = "\x1b[2J\x07\x08\x7f\x9b\u061c\u200f\u2028\u202e\u2066"
ELEMENTS = """html head meta title style body header nav main article footer h1 h2 h3 p div span a
    ol ul li b i small mark code figure figcaption svg g rect path text"""

# Text that overflows its picture or its box, boxes that overlap, and a page wider than the window.
MISFITS = """(() => {
  const misfits = [], edges = element => element.getBoundingClientRect();
  const holds = (a, b) => a.left - 1 <= b.left && b.right <= a.right + 1 &&
                          a.top - 1 <= b.top && b.bottom <= a.bottom + 1;
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
                         Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  for (const svg of [...document.querySelectorAll('svg')].filter(e => e.checkVisibility())) {
    for (const part of svg.querySelectorAll('text, rect')) {
      const frame = part.closest('.step, .verdict')?.querySelector('rect') ?? svg;
      if (!holds(edges(frame), edges(part)) || !holds(edges(svg), edges(part)))
        misfits.push(part.outerHTML);
    }
    const solids = [...svg.querySelectorAll('.box, .cell, .index')];
    for (const [i, a] of solids.entries())
      if (solids.slice(0, i).some(b => meet(edges(a), edges(b))))
        misfits.push(a.outerHTML);
  }
  if (document.documentElement.scrollWidth > innerWidth)
    misfits.push('the page');
  return misfits;
})()"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(tmp_path_factory.mktemp("chromium"))
    yield opened
    opened.close()


def assert_fits(browser, page):
    for width in (360, 1000):
        browser.open(page, width)
        assert browser.evaluate(MISFITS) == []


def assert_is_inert(browser, page):
    browser.open(page)
    tags = browser.evaluate("[...document.querySelectorAll('*')].map(e => e.localName)")
    assert set(tags) <= set(ELEMENTS.split())
    names = "[...document.querySelectorAll('*')].flatMap(e => e.getAttributeNames())"
    assert not [name for name in browser.evaluate(names) if name.startswith(("on", "src"))]
    requests = browser.announced("Network.requestWillBeSent")
    assert [request["request"]["url"] for request in requests] == [page.as_uri()]
    assert browser.announced("Log.entryAdded") == []


def controls_in(text: str) -> set[str]:
    return {c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp")}


def timeless(page: Path) -> str:
    return re.sub(r" in [\d.]+ s", "", page.read_text())


@pytest.fixture
def pictures(warpcheck, browser, tmp_path):
    """pictures(name) checks the page for a program of snapshots/, and gives them by line."""

    def check(name):
        source = Path(shutil.copy(SNAPSHOTS / f"{name}.cu", tmp_path))
        run = warpcheck("--jobs=1", "--nvcc=-w", "--html=page.html", source.name)
        page = tmp_path / "page.html"
        assert_is_inert(browser, page)
        assert_fits(browser, page)

        for selector, field in [("h2", "message"), (".why p", "why"), (".fix p", "fix")]:
            assert browser.texts(selector) == [finding[field] for finding in run.findings]
        assert len(browser.texts("article figure:has(svg)")) == len(run.findings)
        assert [f"warpcheck: {text}" for text in browser.texts("h1")] == run.stderr.split("\n")[
            -2:-1
        ]
        targets = "[...document.querySelectorAll('nav a')].map(a => document.querySelector(a.hash))"
        assert browser.evaluate(f"{targets}.map(e => e.children[1].textContent)") == browser.texts(
            "h2"
        )

        source.write_text("// all is changed\n" * 200)
        warpcheck("report", "--html=again.html", "report-1.json")
        assert timeless(tmp_path / "again.html") == timeless(page)
        return {found["locations"][0]["line"]: found["picture"] for found in run.findings}

    return check


def lanes(picture):
    return [f"{lane['name']} {lane.get('detail', '')}".strip() for lane in picture["lanes"]]


def steps(picture, tone):
    chosen = [step for step in picture["steps"] if step["tone"] == tone]
    return [(step.get("lane"), step["act"], step.get("place")) for step in chosen]


def marks(picture):
    (strip,) = picture["strips"]
    return strip["length"], [(mark["first"], mark["last"], mark["tone"]) for mark in strip["marks"]]


def test_a_race_has_two_threads_their_barriers_and_the_cell(pictures, browser):
    found = pictures("races")

    assert lanes(found[23]) == ["thread 0 of block 0", "values[0]", "thread 63 of block 1"]
    assert steps(found[23], "fault") == [(0, "write", "line 25"), (2, "read", "line 23")]
    assert steps(found[23], "inferred") == [(0, "barrier", "line 24"), (2, "barrier", "line 24")]
    assert steps(found[35], "plain") == [(None, "other", None)]  # no barrier was passed
    assert steps(found[44], "plain") == [(None, "barrier", None)]
    # Of two updates, one read and one write were seen.
    assert steps(found[15], "fault") == [(0, "write", "line 16"), (2, "read", "line 15")]
    assert steps(found[15], "inferred") == [(0, "read", "line 15"), (2, "write", "line 16")]

    third = "#finding-3 .listing"
    assert browser.texts(f"{third} .marked > span") == ["23", "24", "25"]
    assert browser.texts(f"{third} mark")[0] == "read by thread 63 of block 1"
    source = (SNAPSHOTS / "races.cu").read_text().splitlines()
    assert browser.texts(f"{third} code")[:9] == source[19:28]


def test_streams_and_waiting_threads_have_a_lane_each(pictures):
    found = pictures("waits")

    assert lanes(found[9]) == ["stream 1", "data[0]", "stream 2"]
    assert steps(found[9], "plain") == [(0, "other", "line 41"), (2, "other", "line 42")]
    assert lanes(found[44]) == ["the host", "pinned[5]", "stream 2"]
    assert steps(found[17], "fault") == [(0, "stop", "line 17"), (1, "stop", "line 20")]
    assert [lane["name"] for lane in found[26]["lanes"]] == ["thread 0", "63 of 64 threads"]


def test_stray_elements_are_marked_however_far_they_lie(pictures, browser):
    found = [marks(picture) for picture in pictures("bounds").values()]

    assert (100, [(-1, -1, "fault")]) in found
    assert (100, [(2**32 - 1, 2**32 - 1, "fault")]) in found
    assert (400, [(0, 399, "good"), (400, 799, "fault")]) in found
    assert browser.texts("#finding-7 .index.key") == ["0", "99", "4294967295"]
    assert len(browser.texts("#finding-7 .cell.fault.outside")) == 1
    assert browser.texts("#finding-9 .row.key") == ["0", "7", "8"]


def test_unwritten_elements_are_marked(pictures):
    found = [marks(picture) for picture in pictures("unwritten").values() if "strips" in picture]

    assert (4, [(1, 1, "unwritten")]) in found
    assert (1000, [(0, 999, "good"), (768, 999, "unwritten")]) in found


def test_a_use_follows_its_free_and_an_access_misses_its_alignment(pictures):
    found = pictures("pointers")

    assert steps(found[10], "plain") == [(0, "allocate", "line 37"), (0, "free", "line 41")]
    assert [step["row"] for step in found[10]["steps"]] == [0, 1, 2]
    (misaligned,) = [picture for picture in found.values() if "strips" in picture]
    assert marks(misaligned) == (1024, [(4, 19, "fault")])
    assert [border["before"] for border in misaligned["strips"][0]["borders"]] == [0, 16]


def test_a_refused_launch_is_compared_with_its_limit(pictures):
    assert [bar["amount"] for bar in pictures("calls")[26]["bars"]] == [2000, 1024]


def test_a_scripts_arrays_keep_their_shape_and_its_words(warpcheck, tmp_path):
    (tmp_path / "shift.py").write_text("""\
import numpy as np
from numba import cuda

@cuda.jit
def shift(above, below):
    row, column = cuda.grid(2)
    above[row, column] = below[row + 1, column]

shift[1, (6, 5)](np.zeros((6, 5)), np.zeros((6, 5)))
shift[1, (2, 5)](cells := cuda.device_array((7, 5)), np.zeros((7, 5)))
cells.copy_to_host()

@cuda.jit
def clear(cells):
    cells[6, 4] = 0

clear[1, 1](np.zeros((6, 4), order="F"))
""")
    run = warpcheck("--jobs=1", "--html=page.html", sys.executable, "shift.py")
    stray, unwritten, by_columns = (finding["picture"] for finding in run.findings)

    assert marks(stray) == (6, [(6, 6, "fault")])  # along the axis that it leaves
    assert marks(unwritten) == (35, [(0, 34, "good"), (10, 34, "unwritten")])
    assert unwritten["strips"][0]["columns"] == 5
    assert marks(by_columns) == (6, [(6, 6, "fault")])
    assert "cuMem" not in (tmp_path / "page.html").read_text()


def test_a_warps_mask_a_leak_and_repeated_work_have_pictures(warpcheck, browser, tmp_path):
    (tmp_path / "odd.cu").write_text("""\
__global__ void pass(int *out) { out[threadIdx.x] = __shfl_sync(0xffff00ff, 1, 0); }
__global__ void same(int *out) { *out = 1; }
int main() {
    int *out;
    cudaMalloc(&out, 128);
    pass<<<1, 32>>>(out);
    same<<<4, 64>>>(out);
}
""")
    run = warpcheck("--leaks", "--html=page.html", "odd.cu")
    found = {finding["kind"]: finding["picture"] for finding in run.findings}

    expected = [(0, 7, "good"), (16, 31, "good"), (8, 15, "fault")]
    assert marks(found["barrier-divergence"]) == (32, expected)
    assert steps(found["leak"], "plain") == [(0, "allocate", "line 5")]
    assert lanes(found["redundant-threads"]) == ["the first thread", "the other 255 threads"]
    assert_fits(browser, tmp_path / "page.html")


def test_a_programs_text_stays_text_in_every_format(warpcheck, nvcc, browser, tmp_path):
    name = "<img src=x onerror=alert(1)>&'\x1b[2J\x9b\u202e.cu"
    program = (
        f'#line 1 "{tmp_path / name}"\n'
        "__global__ void add(int *total) {\n"
        "    total[0] += threadIdx.x;\n"
        "}\n"
        "int main() { int *cell; cudaMalloc(&cell, 4); add<<<1, 64>>>(cell); }\n"
    )
    (tmp_path / "plain.cu").write_text(program)
    built = nvcc(tmp_path / "plain.cu", "-w", "-g", "-G")
    lines = program.encode().splitlines()[1:]
    lines[1] += f" // {MARKUP} {CONTROLS}".encode()
    lines[2] += b" // \xff\xc0\xbc\x9b\xed\xa0\x80 <b>"
    (tmp_path / name).write_bytes(b"\n".join(lines))

    run = warpcheck("--html=page.html", "--sarif=out.sarif", built)

    assert run.findings[0]["locations"][0]["source"].endswith(f"{MARKUP} {CONTROLS}")
    assert MARKUP in run.stderr
    assert not controls_in(run.stderr)
    for output in ("page.html", "out.sarif", "report-1.json"):
        # JSON has no need to escape DEL, which terminals ignore.
        assert controls_in((tmp_path / output).read_bytes().decode()) <= {"\x7f"}
    assert_is_inert(browser, tmp_path / "page.html")
    assert MARKUP in browser.texts(".marked code")[0]
    assert browser.texts(".listing code")[2].endswith("ÿÀ¼?í\xa0? <b>")
    assert set(browser.texts(".file")) == {"<img src=x onerror=alert(1)>&'?[2J??.cu"}


# --- Saved reports


def saved_report(text="text", **changes):
    """A report with `text` in every field that takes any, and `changes` to its picture."""
    step = {"lane": 0, "row": 1, "act": "write", "tone": "fault"}
    picture = {
        "caption": text,
        "unordered": text,
        "lanes": [{"name": text, "detail": text}, {"name": text, "memory": True}, {"name": text}],
        "steps": [
            {"row": 0, "act": text, "tone": text, "text": text, "place": text},
            step | {"to": 2, "text": text, "place": text, "source": text},
        ],
        "strips": [strip(8, 8, text=text)],
        "bars": [{"label": text, "amount": 3}],
    }
    point = {"file": text, "line": 2, "function": text}
    excerpt = {"first_line": 1, "lines": [text] * 3}
    finding = dict.fromkeys(("message", "kernel", "context", "proof", "why", "fix"), text) | {
        "kind": "global-race",
        "count": 2,
        "notes": [text],
        "locations": [
            point | {"role": text, "source": text, "label": text, "excerpt": excerpt},
            {"role": text, "function": text},
        ],
        "picture": picture | changes,
    }
    notice = {"kind": "notice", "message": text}
    launches = {"checked": 1}
    rest = {"findings": [finding], "notices": [notice], "omissions": [text]}
    return {"version": 1, "device": "cpu", "launches": launches} | rest


def strip(length, first, last=None, columns=0, text="text"):
    mark = {"first": first, "last": first if last is None else last, "tone": "fault", "label": text}
    borders = [{"before": length, "label": text}]
    return {
        "title": text,
        "length": length,
        "columns": columns,
        "marks": [mark],
        "borders": borders,
    }


@pytest.fixture
def render(warpcheck, tmp_path):
    """render(*reports) merges them into page.html and out.sarif."""

    def run(*reports):
        paths = [tmp_path / f"saved-{number}.json" for number in range(len(reports))]
        for path, report in zip(paths, reports, strict=True):
            path.write_text(json.dumps(report))
        return warpcheck("report", "--html=page.html", "--sarif=out.sarif", *paths)

    return run


def test_every_field_of_a_saved_report_stays_text(render, browser, tmp_path):
    run = render(saved_report(f"{MARKUP}\r\n{CONTROLS}"))

    assert_is_inert(browser, tmp_path / "page.html")
    for selector in ("h1", "h2", ".proof p", ".notes li", "figcaption", ".title", "mark", ".file"):
        assert MARKUP in browser.texts(selector)[0]
    assert not controls_in(browser.evaluate("document.documentElement.textContent"))
    assert not controls_in(run.stderr)
    sarif = json.loads((tmp_path / "out.sarif").read_text())
    assert not controls_in(json.dumps(sarif, ensure_ascii=False))
    assert "\\u00" not in json.dumps(sarif, ensure_ascii=False)


def test_the_policy_stops_a_script_that_got_in(render, browser, tmp_path):
    render(saved_report())
    page = tmp_path / "page.html"
    page.write_text(
        page.read_text().replace("<main>", "<main><script>document.title = ''</script>")
    )
    browser.open(page)

    assert browser.evaluate("document.title").startswith("warpcheck: 1 error")


def test_the_proof_comes_first_and_notices_are_shown_in_light_and_dark(render, browser, tmp_path):
    report = saved_report()
    report["findings"][0]["proof"] = "total[0] ends as 2 in one order and 1 in another"
    report["notices"][0]["message"] = "a kernel was left unchecked"
    render(report)

    brightness = {}
    for scheme in ("light", "dark"):
        browser.open(tmp_path / "page.html", scheme=scheme)
        assert browser.texts(".proof:has(+ figure) p") == [report["findings"][0]["proof"]]
        assert browser.texts("article.notice h2") == ["a kernel was left unchecked"]
        style = "getComputedStyle(document.body)"
        colours = browser.evaluate(f"[{style}.color, {style}.backgroundColor]")
        ink, paper = (sum(map(int, re.findall(r"\d+", colour))) for colour in colours)
        brightness[scheme] = paper - ink
    assert brightness["light"] > 500 > -500 > brightness["dark"]


@pytest.mark.parametrize(
    "text", ["W" * 3000, "a_long name " * 300, "数据" * 500], ids=["wide", "words", "chinese"]
)
def test_long_text_fits(render, browser, tmp_path, text):
    render(saved_report(text))
    assert_fits(browser, tmp_path / "page.html")


def test_arrays_of_any_size_fit(render, browser, tmp_path):
    strips = [
        strip(LARGEST, LARGEST),
        strip(0, -LARGEST - 1, LARGEST),
        strip(LARGEST, -LARGEST - 1, columns=LARGEST),
        strip(LARGEST, LARGEST, columns=1),
        strip(10**12, 5 * 10**11 + 7, 6 * 10**11, columns=10**6),
    ]
    bars = [{"label": "none", "amount": 0}, {"label": "all", "amount": LARGEST}]
    assert render(saved_report(strips=strips, bars=bars)).status == 1

    assert_fits(browser, tmp_path / "page.html")
    assert len(browser.texts(".cell")) < 1000
    assert {"500000", "600000", "999999"} <= set(browser.texts(".row.key"))


def test_a_report_with_no_pictures_or_excerpts_shows_the_lines_that_it_has(
    render, browser, tmp_path
):
    secret = tmp_path / "other.cu"
    secret.write_text("before\ntext\nafter\n")
    report = saved_report()
    location = {"role": "write", "file": str(secret), "line": 2, "source": "text", "label": "here"}
    report["findings"] = [{"kind": "leak", "message": "lost", "locations": [location]}]
    render(report)

    browser.open(tmp_path / "page.html")
    assert browser.texts(".listing code, mark") == ["text", "here"]


@pytest.mark.parametrize(
    "change",
    [
        {"steps": [{"lane": 3, "row": 0, "text": ""}]},
        {"steps": [{"lane": -2, "row": 0, "text": ""}]},
        {"steps": [{"lane": 0, "to": 2**32, "row": 0, "text": ""}]},
        {"steps": [{"lane": 0, "row": 32, "text": ""}]},
        {"steps": [{"lane": 0, "row": -1, "text": ""}]},
        {"lanes": [{"name": ""}] * 33},
        {"lanes": []},
        {"strips": [strip(-1, 0)]},
        {"strips": [strip(8, 5, 4)]},
        {"strips": [strip(8, 0, columns=-1)]},
        {"strips": [strip(1e300, 0)]},
        {"bars": [{"label": "", "amount": -1}]},
        {"bars": [None]},
        {"caption": 7},
    ],
)
def test_a_picture_that_cannot_be_drawn_is_refused(render, change):
    run = render(saved_report(**change))
    assert run.status == NOT_CHECKED
    assert "has a picture that is malformed or too large" in run.stderr


def test_wild_numbers_give_valid_reports(render, browser, tmp_path):
    report = saved_report() | {"seconds": 1.7e308, "suppressed": -5}
    report["findings"][0]["count"] = LARGEST
    report["findings"][0]["locations"][0] |= {"line": 2**32 - 1}
    report["findings"][0]["locations"][0]["excerpt"]["first_line"] = LARGEST
    run = render(report, report, report)

    assert (run.status, run.findings[0]["count"], run.report["suppressed"]) == (1, LARGEST, 0)
    (result,) = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] > 0
    assert_fits(browser, tmp_path / "page.html")
