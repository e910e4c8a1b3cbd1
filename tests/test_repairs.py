"""Repairs are tried before they are offered. The programs are in tests/repairs."""

import re
import shutil
from pathlib import Path

import pytest
from conftest import shell

pytestmark = pytest.mark.usefixtures("own_python")

PROGRAMS = Path(__file__).parent / "repairs"
BUILDS = {"debug": [], "optimized": ["--optimize"]}

# In each kernel, some change would remove the race and leave the result wrong.
UNREPAIRABLE = """\
__global__ void append(int *out) {
    out[1 + out[0]] = 1;
    out[0] += 1 + threadIdx.x / 64;
}
__global__ void reverse(int *out, int n) {
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[i] = out[n - 1 - i];
}
__global__ void prefix(int *out) {
    for (int j = 0; j < threadIdx.x; j++)
        out[threadIdx.x] += out[j] + 1;
}
__global__ void argmax(int *out) {
    if (threadIdx.x > out[0]) {
        out[0] = threadIdx.x;
        out[1] = 2 * threadIdx.x;
    }
}
int *zeros() { int *out; cudaMalloc(&out, 1024); cudaMemset(out, 0, 1024); return out; }
int main() {
    append<<<1, 64>>>(zeros());
    reverse<<<1, 64>>>(zeros(), 256);
    prefix<<<1, 64>>>(zeros());
    argmax<<<1, 64>>>(zeros());
}
"""

STORES_UNSET_MEMBER = """\
#include <cstdio>
struct Pair { int set, unset; };
__device__ void fill(Pair &pair) { pair.set = threadIdx.x; }
__global__ void copy(Pair *pairs, int *count) {
    Pair pair;
    fill(pair);
    pairs[threadIdx.x] = pair;
    atomicAdd(count + 1, 1);
    *count += pair.set;
}
int main() {
    Pair *pairs; int *count;
    cudaMalloc(&pairs, 64 * sizeof(Pair)); cudaMalloc(&count, 8); cudaMemset(count, 0, 8);
    copy<<<1, 64>>>(pairs, count);
    cudaFree(pairs); cudaFree(count); puts("ended");
}
"""

DEADLOCKS_AFTER_RACE = """\
#include <cstdio>
__global__ void gather() {
    __shared__ int absent;
    if (threadIdx.x == 0)
        absent = 0;
    __syncthreads();
    if (threadIdx.x == 63)
        absent = 64;
    atomicSub(&absent, 1);
    while (atomicAdd(&absent, 0) != 0) {}
}
int main() {
    gather<<<1, 64>>>();
    cudaDeviceSynchronize(); puts("ok");
}
"""

# A signal or a wait would end each finding, but nothing shows that it is the one that was meant.
UNKNOWN_INTENT = """\
__global__ void expects_too_many(int *out) {
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1, 64;" ::: "memory");
    else
        out[threadIdx.x] = 1;
    __syncthreads();
}
__global__ void scale(int *values) { values[threadIdx.x] *= 2; }
__global__ void square(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x]; }
int main() {
    int *out, *scratch, *in;
    cudaMalloc(&out, 256); cudaMalloc(&scratch, 256); cudaMemset(scratch, 0, 256);
    cudaMallocHost(&in, 256); memset(in, 0, 256);
    expects_too_many<<<1, 64>>>(out);
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) {
        cudaStreamCreate(&stream);
        scale<<<1, 64, 0, stream>>>(scratch);
    }
    square<<<1, 64>>>(out, in);
    in[0] = 3;
    cudaDeviceSynchronize();
}
"""

ONE_THREAD_POLLS = """\
#include <cstdio>
__global__ void copy(int *out, volatile int *flag, int *in) {
    if (threadIdx.x == 0) {
        while (!*flag) {}
        __threadfence_system();
    }
    out[threadIdx.x] = in[threadIdx.x];
}
int main() {
    int *out, *flag, *in;
    cudaMallocHost(&out, 256); cudaMallocHost(&flag, 4); cudaMallocHost(&in, 256);
    *flag = 0; memset(in, 0, 256);
    copy<<<1, 64>>>(out, flag, in);
    in[63] = 5;
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    cudaDeviceSynchronize(); puts(out[63] == 5 ? "ok" : "wrong");
}
"""


def assert_fixes(run, program, tried=True):
    """Each marked line has a finding with that fix, and there are no others."""
    marks = enumerate(program.read_text().splitlines(), 1)
    wanted = {line: found[1] for line, text in marks if (found := re.search("fix: (.*)", text))}
    assert len(run.findings) == len(wanted), run.stderr
    for line, pattern in wanted.items():
        [finding] = [f for f in run.findings if line in [at["line"] for at in f["locations"]]]
        assert re.search(pattern, finding["fix"]), (line, finding["fix"])
        assert finding["tried"] == tried


def assert_patch_works(warpcheck, tmp_path, name, *options):
    program = Path(shutil.copy(PROGRAMS / name, tmp_path))
    assert_fixes(warpcheck("--fix=fix.patch", *options, name), program)
    shell("git", "apply", "fix.patch", cwd=tmp_path)
    patched = warpcheck(*options, name)
    assert (patched.findings, patched.stdout) == ([], "ok\n")


@pytest.mark.parametrize(
    ("name", "build"),
    [
        *((name, build) for name in ("within_blocks.cu", "between_blocks.cu") for build in BUILDS),
        ("flags_and_locks.cu", "debug"),
        ("signals_and_waits.cu", "debug"),
        ("exchanges.cu", "debug"),
        ("numba_sums.py", "debug"),
    ],
)
def test_the_patch_makes_the_program_right(warpcheck, tmp_path, name, build):
    assert_patch_works(warpcheck, tmp_path, name, *BUILDS[build])


@pytest.mark.parametrize("name", ["clusters.cu", "bulk_copies.cu", "products.cu"])
def test_the_patch_makes_a_program_for_hopper_right(warpcheck, tmp_path, name):
    assert_patch_works(
        warpcheck, tmp_path, name, "--nvcc=-gencode=arch=compute_90a,code=compute_90a"
    )


@pytest.mark.parametrize("build", BUILDS)
def test_a_repair_that_no_edit_can_make_is_given_in_words(warpcheck, build):
    program = PROGRAMS / "in_words.cu"
    run = warpcheck(*BUILDS[build], program)
    assert_fixes(run, program)
    assert not any(finding.get("edits") for finding in run.findings)


def test_a_repair_that_fails_its_trial_is_not_offered(warpcheck, tmp_path):
    (tmp_path / "wrong.cu").write_text(UNREPAIRABLE)
    errors = [found for found in warpcheck("wrong.cu").findings if found["severity"] == "error"]
    assert {found["kernel"] for found in errors} == {"append", "reverse", "prefix", "argmax"}
    assert [found["kernel"] for found in errors if found["tried"] or "edits" in found] == []
    assert "none was a whole repair" in errors[0]["trial"]
    advice = [found["fix"] for found in errors]
    assert any("write the results to a second array" in fix for fix in advice)
    assert "Use atomicMax for this one" in advice[-2]
    assert advice[-1].startswith("repair the race on line")


def test_the_repair_of_a_race_is_offered_for_the_deadlock_that_it_causes(warpcheck, tmp_path):
    (tmp_path / "gather.cu").write_text(DEADLOCKS_AFTER_RACE)
    run = warpcheck("--fix=fix.patch", "gather.cu")
    assert sorted(run.kinds) == ["deadlock", "shared-race"]
    assert all(found["tried"] and "__syncthreads()" in found["fix"] for found in run.findings)
    shell("git", "apply", "fix.patch", cwd=tmp_path)
    patched = warpcheck("gather.cu")
    assert (patched.findings, patched.stdout) == ([], "ok\n")


def test_a_stream_waits_for_the_work_that_it_races_with(warpcheck, tmp_path):
    name = Path(shutil.copy(PROGRAMS / "between_streams.cu", tmp_path)).name
    run = warpcheck("--fix=fix.patch", name)
    assert all(found["tried"] for found in run.findings)
    assert "also race the other way round" in run.findings[0]["fix"]
    patch = (tmp_path / "fix.patch").read_text()
    assert re.findall(r"^\+ *(cuda(?:StreamWait|\w+Synchronize).*);", patch, re.MULTILINE) == [
        "cudaStreamWaitEvent(user, done)",
        "cudaStreamWaitEvent(maker, done)",
        "cudaStreamWaitEvent(user, is_clear)",
        "cudaDeviceSynchronize()",
    ]
    shell("git", "apply", "fix.patch", cwd=tmp_path)
    patched = warpcheck(name)
    assert (patched.findings, patched.stdout) == ([], "ok\n")


def test_no_wait_or_signal_is_written_on_a_guess(warpcheck, tmp_path):
    (tmp_path / "unknown.cu").write_text(UNKNOWN_INTENT)
    run = warpcheck("unknown.cu")
    assert sorted(run.kinds) == ["deadlock", "stream-race", "stream-race"]
    assert not any(found["tried"] or "edits" in found for found in run.findings)
    assert any("write that before the launch" in found["fix"] for found in run.findings)


def test_threads_that_do_not_poll_for_the_host_get_a_barrier(warpcheck, tmp_path):
    (tmp_path / "polls.cu").write_text(ONE_THREAD_POLLS)
    [finding] = warpcheck("--fix=fix.patch", "polls.cu").findings
    assert finding["fix"] == "put __syncthreads() after the `if` that begins on line 3."
    shell("git", "apply", "fix.patch", cwd=tmp_path)
    patched = warpcheck("polls.cu")
    assert (patched.findings, patched.stdout) == ([], "ok\n")


@pytest.mark.either_device
@pytest.mark.parametrize("build", BUILDS)
def test_the_gpu_engine_advises_no_more_than_it_knows(warpcheck, build):
    program = PROGRAMS / "untried.cu"
    run = warpcheck(*BUILDS[build], program, env={"WARPCHECK_EMULATE_GPU": "1"})
    assert_fixes(run, program, tried=False)
    assert all("--device=cpu" in finding["trial"] for finding in run.findings)


def test_a_replay_survives_unset_values(warpcheck, tmp_path):
    (tmp_path / "copy.cu").write_text(STORES_UNSET_MEMBER)
    run = warpcheck("copy.cu")
    assert (run.kinds, run.stdout) == (["global-race"], "ended\n")
    assert run.findings[0]["tried"]


def test_a_long_is_found_however_it_is_spelled(warpcheck):
    run = warpcheck(PROGRAMS / "wide_identifiers.py")
    assert run.kinds == ["portability"] * 3
    types = [finding["fix"].split(",")[0] for finding in run.findings]
    assert types == ["use unsigned long long", "use long long", "use unsigned long long"]
