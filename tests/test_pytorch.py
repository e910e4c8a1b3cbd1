"""PyTorch and Triton, on either engine. `make test-torch` installs them, and runs these.

Importing torch is slow, so most tests are in pytorch/, and run within one `warpcheck pytest`.
"""

import re
import sys
from pathlib import Path

import pytest
from conftest import DEVICE, ROOT, assert_refused, shell

pytestmark = [pytest.mark.torch, pytest.mark.either_device, pytest.mark.usefixtures("own_python")]

CHECKS = Path(__file__).resolve().parent / "pytorch"
EXAMPLE = ROOT / "examples/training"
on_cpu_only = pytest.mark.skipif(DEVICE != "cpu", reason="a GPU runs it")


@pytest.mark.parametrize(
    "files", ["check_everyday.py check_mistakes.py", "check_extension.py"], ids=["triton", "c++"]
)
def test_correct_code_is_clean_and_each_mistake_is_explained(warpcheck, files):
    run = warpcheck(sys.executable, "-B", "-m", "pytest", "-q", *files.split(), cwd=CHECKS)
    assert re.match(r"\d+ passed(, \d+ warnings?)? in", run.stdout.splitlines()[-1]), run.stdout
    assert (run.status, run.report["notices"]) == (1, []), run.stderr


def test_the_faulty_example_loses_updates(warpcheck):
    run = warpcheck(EXAMPLE / "faulty.py")
    assert (run.kinds, run.status) == (["global-race"], 1), run.stderr
    assert "tl.atomic_add(grad + columns, term), with the same mask=" in run.findings[0]["fix"]
    assert "tl.store(grad" in run.findings[0]["locations"][0]["source"]
    assert "tiled-kernel" in run.report["exemptions"]


def test_the_repaired_example_is_clean_and_learns(warpcheck):
    run = warpcheck(EXAMPLE / "repaired.py")
    assert (run.findings, run.stdout[:3], run.status) == ([], "ok:", 0), run.stderr


@pytest.mark.parametrize("script", ["cached_triton.py", "cached_extension.py"])
def test_a_second_run_starts_no_compiler(warpcheck, tmp_path, script):
    log = tmp_path / "log"
    env = {"WARPCHECK_CACHE_DIR": str(tmp_path / "cache")}
    for variable, compiler in {"CC": "cc", "CXX": "c++", "PYTORCH_NVCC": "nvcc"}.items():
        env[variable] = str(tmp_path / compiler)
        (tmp_path / compiler).write_text(f'#!/bin/sh\necho >> {log}\nexec {compiler} "$@"\n')
        (tmp_path / compiler).chmod(0o755)
    fresh = warpcheck(CHECKS / script, env=env)
    assert (fresh.kinds, fresh.stdout) == (["out-of-bounds"], "compiled\n"), fresh.stderr
    log.unlink()
    again = warpcheck(CHECKS / script, env=env)
    assert (again.findings, again.stdout, log.exists()) == (fresh.findings, "", False)


@on_cpu_only
def test_an_operator_that_cannot_run_is_refused_by_name(warpcheck, tmp_path):
    script = tmp_path / "stats.py"
    script.write_text("import torch\ntorch.batch_norm_stats(torch.ones(2, 3, device='cuda'), 0)\n")
    assert_refused(warpcheck(script), "aten.batch_norm_stats", "stats.py:2")


@on_cpu_only
@pytest.mark.parametrize(("words", "kinds"), [([], set()), (["--unmasked"], {"out-of-bounds"})])
def test_the_gpu_engines_forms_of_a_hopper_product_assemble(warpcheck, tmp_path, words, kinds):
    env = {"WARPCHECK_EMULATE_GPU": "1", "WARPCHECK_KEEP_PTX": str(tmp_path)}
    run = warpcheck("--arch=sm_90", ROOT / "tests/gpu/pipelined_product.py", *words, env=env)
    assert (set(run.kinds), run.stdout) == (kinds, "ok\n"), run.stderr
    forms = sorted(tmp_path.glob("*.ptx"))
    assert ["actor" in form.read_text() for form in forms] == [False, True, False]
    for form in forms:
        shell("ptxas", "-O0", "-arch=sm_90a", form, "-o", form.with_suffix(".cubin"))
