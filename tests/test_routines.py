"""The stand-ins for CUDA's libraries: their results, from CuPy too, and what they refuse.

scenarios/routines.cu has their findings.
"""

import sys

import numpy as np
import pytest
from conftest import NOT_CHECKED, ROOT, shell

pytestmark = pytest.mark.usefixtures("own_python")

FOLDER = ROOT / "tests/routines"
TOLERANCES = {"S": 2e-5, "C": 2e-5, "D": 1e-12, "Z": 1e-12, "H": 1e-2, "B": 4e-2}


@pytest.mark.either_device
def test_each_routine_computes_what_a_gpu_does(warpcheck, tmp_path):
    run = warpcheck(sys.executable, FOLDER / "calls.py", tmp_path / "results.npz")
    assert (run.status, run.kinds) == (0, []), run.stderr
    results, record = np.load(tmp_path / "results.npz"), np.load(FOLDER / "record.npz")
    assert set(results) == set(record)

    def agrees(name):
        got, expected = results[name], record[name]
        if name[-1] not in TOLERANCES:
            return np.array_equal(got, expected)
        return np.abs(got - expected).max() <= TOLERANCES[name[-1]] * np.abs(expected).max()

    assert [name for name in record if not agrees(name)] == []


CUPY = """
import cupy as cp, numpy as np
a = cp.random.rand(6, 6) + 6 * cp.eye(6)
host, b = a.get(), np.arange(6.0)
assert np.allclose((a @ a).get(), host @ host)
assert np.allclose(cp.linalg.solve(a, cp.asarray(b)).get(), np.linalg.solve(host, b))
assert np.allclose(cp.linalg.inv(a).get(), np.linalg.inv(host))
assert np.allclose(cp.linalg.det(a).get(), np.linalg.det(host))
assert np.allclose(cp.linalg.cholesky(a @ a.T).get(), np.linalg.cholesky(host @ host.T))
batch = cp.stack([a @ a.T] * 2)
assert np.allclose(cp.linalg.cholesky(batch).get(), np.linalg.cholesky(batch.get()))
assert np.allclose(cp.fft.rfft2(a).get(), np.fft.rfft2(host))
print("ok")
"""


@pytest.mark.either_device
def test_cupy_agrees_with_numpy(warpcheck, tmp_path):
    (tmp_path / "algebra.py").write_text(CUPY)
    run = warpcheck("algebra.py")
    assert (run.status, run.kinds, run.stdout) == (0, [], "ok\n"), run.stderr
    assert run.report["library_calls"] >= 8


def test_any_other_call_is_refused_by_name_but_a_handle_is_not(warpcheck, tmp_path):
    (tmp_path / "other.py").write_text(
        "import cupy as cp, numpy as np\n"
        "print(bool(cp.cuda.Device().cusparse_handle), flush=True)\n"
        "cp.linalg.svd(cp.asarray(np.eye(3)))\n"
    )
    run = warpcheck("other.py")
    assert (run.status, run.stdout) == (NOT_CHECKED, "True\n")
    assert "cusolverDnDgesvd_bufferSize of cuSOLVER" in run.stderr


def test_nccl_is_refused_by_name_at_its_first_collective(warpcheck, tmp_path):
    """The stand-ins replace every function of a library with that name."""
    (tmp_path / "nccl.c").write_text(
        "int ncclCommInitAll(void) { return 1; }\nint ncclAllReduce(void) { return 0; }\n"
    )
    shell("cc", "-shared", "-fPIC", "nccl.c", "-o", "libnccl.so.2", cwd=tmp_path)
    (tmp_path / "reduce.py").write_text(
        "import ctypes\n"
        "nccl, communicators = ctypes.CDLL('./libnccl.so.2'), (ctypes.c_void_p * 2)()\n"
        "print(nccl.ncclCommInitAll(communicators, 2, None), all(communicators), flush=True)\n"
        "nccl.ncclAllReduce()\n"
    )
    run = warpcheck("--devices=2", "reduce.py")
    assert (run.status, run.stdout) == (NOT_CHECKED, "0 True\n")
    assert "ncclAllReduce of NCCL" in run.stderr
