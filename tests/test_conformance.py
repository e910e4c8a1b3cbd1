"""The CPU engine computes what an H100 or H200 computed, for each form of each instruction, and
for those of later GPUs what the PTX ISA says.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import supported_levels
from conftest import shell
from harness import RECORDED_TARGET, Module, result_kinds
from operands import table
from record import RECORD, SUITES, SUITES_RECORD, by_form, checksum, is_approximate
from reference import cases_for

HARNESS = Path(__file__).parent / "conformance/harness.py"

# PTX's error bounds as powers of two, relative and absolute. It gives none for doubles, of which a
# GPU computes only the upper word.
NONE = -np.inf
BOUNDS = {
    ("rcp", "f32"): (-23, NONE),
    ("sqrt", "f32"): (-23, NONE),
    ("rsqrt", "f32"): (-22.9, NONE),
    ("div", "f32"): (-22, NONE),
    ("ex2", "f32"): (-22, NONE),
    ("lg2", "f32"): (-22, -22),
    ("sin", "f32"): (NONE, -14.7),
    ("cos", "f32"): (NONE, -14.7),
    ("tanh", "f32"): (-11, NONE),
    ("ex2", "f16"): (-9.9, NONE),
    ("ex2", "bf16"): (-7, NONE),
    ("tanh", "f16"): (NONE, -10.987),
    ("tanh", "bf16"): (NONE, -8),
    ("rcp", "f64"): (-19, NONE),
    ("rsqrt", "f64"): (-19, NONE),
}


def numbers(bits, kind):
    if kind.endswith("x2"):
        return np.concatenate([numbers(half, kind[:-2]) for half in (bits & 0xFFFF, bits >> 16)])
    if kind == "bf16":
        return numbers(bits << 16, "f32")
    size = int(kind[1:]) // 8
    return bits.astype(f"u{size}").view(f"f{size}")


def is_within_bounds(form, ours, theirs):
    name, (kind,) = form.partition(".")[0], result_kinds(form)
    ours, theirs = numbers(ours, kind), numbers(theirs, kind)
    relative, absolute = np.exp2(BOUNDS[name, kind.removesuffix("x2")])
    # The bounds are relative to the exact value, and our result is that value rounded.
    rounding = np.finfo(ours.dtype)
    with np.errstate(all="ignore"):
        is_close = np.isclose(
            ours.astype(float),
            theirs.astype(float),
            relative + rounding.eps / 2,
            absolute + float(rounding.smallest_subnormal),
            equal_nan=True,
        )
    if name in ("sin", "cos"):
        is_close |= abs(numbers(table(kind)[0], kind)) > 100 * np.pi
    return is_close.all()


def computed(warpcheck, folder, forms, target, level):
    files = (folder / "forms.txt", folder / "results.npy")
    files[0].write_text("\n".join(forms))
    command = (sys.executable, HARNESS, *files, target)
    run = warpcheck("--device=cpu", *command, env={"WARPCHECK_LEVEL": level})
    assert run.status == 0, run.stderr
    assert set(run.kinds) <= {"nan-result"}  # the operands include 0 and -1
    return by_form(forms, np.load(files[1]))


@pytest.mark.parametrize("level", supported_levels())
def test_every_form_computes_what_a_gpu_does(warpcheck, tmp_path, level):
    record = np.load(RECORD)
    forms = record["forms"].tobytes().decode().splitlines()
    approximations = iter(record["approximations"])
    results = computed(warpcheck, tmp_path, forms, RECORDED_TARGET, level)
    wrong = [
        form
        for (form, rows), recorded in zip(results, record["checksums"], strict=True)
        if not (
            is_within_bounds(form, rows[0], next(approximations))
            if is_approximate(form)
            else checksum(form, rows) == recorded
        )
    ]
    assert wrong == []


@pytest.mark.parametrize("level", supported_levels())
@pytest.mark.parametrize("target", ["sm_120a", "sm_100a"])
def test_later_forms_compute_what_the_isa_says(warpcheck, tmp_path, target, level):
    expected = dict(cases_for(target))
    wrong = [
        form
        for form, rows in computed(warpcheck, tmp_path, list(expected), target, level)
        if checksum(form, rows) != checksum(form, np.array(expected[form], np.uint64))
    ]
    assert wrong == []


@pytest.mark.parametrize("target", ["sm_120a", "sm_100a"])
def test_later_forms_are_ptx(tmp_path, target):
    (tmp_path / "forms.ptx").write_text(
        Module([form for form, _ in cases_for(target)], target).text
    )
    shell("ptxas", "-O0", f"-arch={target}", "forms.ptx", cwd=tmp_path)


@pytest.mark.parametrize("level", supported_levels())
@pytest.mark.parametrize("suite", SUITES)
def test_asynchronous_units_do_what_a_gpus_do(warpcheck, suite, level):
    script = f"import json, record; print(json.dumps(record.digests({suite!r})))"
    run = warpcheck(
        *("--device=cpu", "--arch=sm_90", sys.executable, "-c", script),
        env={"WARPCHECK_LEVEL": level},
        cwd=HARNESS.parent,
    )
    assert set(run.kinds) <= {"api-error" if suite == "tensor_maps" else "nan-result"}, run.stderr
    ours, recorded = json.loads(run.stdout), dict(np.load(SUITES_RECORD)[suite].tolist())
    assert len(ours) == len(recorded)
    assert [name for name, (key, digest) in ours.items() if recorded[key] != digest] == []
