"""The host's side: its repairs, a script's arrays, and other tools in the same process.

The mistakes themselves are in scenarios/host_visible.cu and scenarios/pageable.cu.
"""

import sys

import pytest
from conftest import COMMAND, ROOT, assert_refused, shell
from test_scripts import SCRIPTS, assert_reports_as_marked

PROGRAMS = ROOT / "tests/programs"

MISTAKES = """\
#include <cstdio>
#include <vector>

const int N = 256;

__global__ void count(int *a) { atomicAdd(&a[threadIdx.x % N], 1); }

static int *counted(int *device)
{
    count<<<1, 2 * N>>>(device);
    cudaDeviceSynchronize();
    return device;
}

static int *device_zeros()
{
    int *device;
    cudaMalloc(&device, N * sizeof(int));
    cudaMemset(device, 0, N * sizeof(int));
    return device;
}

__global__ void tally(int *a) { atomicAdd(&a[0], 1); }
__global__ void total(int *a) { atomicAdd(&a[0], 1); }
__global__ void hits(int *a) { atomicAdd(&a[0], 1); }

int main()
{
    const size_t bytes = N * sizeof(int);
    int *results = counted(device_zeros()), *first = device_zeros(), *second, *shared, *filled;
    int *small = (int *)malloc(N);
    int *cleared = (int *)calloc(N, 1);
    int *pointer = new int[N];
    std::vector<int> vector(N);
    cudaMemcpy(small, results, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(cleared, results, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(&pointer, results, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(&vector, results, bytes, cudaMemcpyDeviceToHost);

    int *sums = (int *)malloc(bytes);
    int *more = new int[N];
    cudaMalloc(&second, bytes);
    cudaMemcpy(first, sums, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(second, more, bytes, cudaMemcpyHostToDevice);
    cudaMallocManaged(&shared, sizeof(int));
    tally<<<1, 2>>>(first);
    total<<<1, 2>>>(second);
    hits<<<1, 2>>>(shared);
    cudaMemcpy(sums, first, sizeof(int), cudaMemcpyDeviceToHost);
    cudaMemcpy(more, second, sizeof(int), cudaMemcpyDeviceToHost);

    cudaMallocHost(&filled, N);
    for (int i = 0; i < N; i++)
        filled[i] = 2;
    int sum = small[9] + cleared[9] + pointer[9] + vector[9] + *sums + *more + *shared + filled[9];
    puts(sum == 16 ? "ok" : "wrong");
}
"""


def test_one_patch_repairs_the_hosts_mistakes(warpcheck, tmp_path):
    (tmp_path / "host.cu").write_text(MISTAKES)
    run = warpcheck("--fix=fix.patch", "host.cu")
    assert sorted(run.kinds) == 5 * ["out-of-bounds"] + 3 * ["uninitialized-read"], run.stderr
    shell("git", "apply", "fix.patch", cwd=tmp_path)
    run = warpcheck("host.cu")
    assert (run.findings, run.stdout) == ([], "ok\n"), run.stderr


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_scripts_arrays(warpcheck, device):
    """For the GPU engine, the CPU engine's library replaces the driver."""
    driver = min(COMMAND.parent.parent.glob("lib/warpcheck/x86-64*/libcuda.so.1"))
    env = {"WARPCHECK_DRIVER": str(driver)} if device == "gpu" else {}
    script = SCRIPTS / "host_arrays.py"
    run = warpcheck(f"--device={device}", sys.executable, script, env=env)
    assert_reports_as_marked(run, script)


def built(once, name, *flags):
    source = PROGRAMS / "beside_tools.cu"
    words = ["nvcc", source, "-g", "-lineinfo", "-arch=compute_80", "--no-device-link", *flags]
    return once(name, lambda folder: shell(*words, "-o", folder / "program")) / "program"


@pytest.mark.either_device
def test_a_debugger_has_no_signal_to_stop_at(warpcheck, once, tmp_path):
    shell("cc", PROGRAMS / "tracer.c", "-o", tmp_path / "tracer")
    run = warpcheck("./tracer", built(once, "beside-tools"))
    assert (run.status, run.findings, run.stdout) == (0, [], "ok\n"), run.stderr


def test_address_sanitizer_reports_only_the_programs_own_leaks(warpcheck, once):
    program = built(once, "beside-asan", "-Xcompiler=-fsanitize=address")
    run = warpcheck("env", "ASAN_OPTIONS=detect_leaks=1", program)
    assert (run.status, run.findings, run.stdout) == (0, [], "ok\n"), run.stderr
    run = warpcheck(program, "leak")
    assert "byte(s) leaked" in run.stderr
    assert "must_allocate" not in run.stderr


def test_thread_sanitizer_and_valgrind_are_named(warpcheck, once, tmp_path):
    """Each is imitated by the library that it would put in the process."""
    for library, code, name in [
        ("libtsan.so", "void __tsan_init(void) {}", "ThreadSanitizer"),
        ("vgpreload_core.so", "int unused;", "Valgrind"),
    ]:
        shell("cc", "-shared", "-xc", "-", "-o", tmp_path / library, input=code)
        run = warpcheck("env", f"LD_PRELOAD={tmp_path / library}", built(once, "beside-tools"))
        assert_refused(run, name)


def test_an_optimized_variable_length_array_ends_before_its_neighbours(warpcheck, tmp_path):
    (tmp_path / "lengths.cu").write_text(
        "__global__ void clear(float *values) { values[threadIdx.x] = 0; }\n"
        "int main(int count, char **) {\n"
        "    float *values, fits[100 * count], host[100 * count];\n"
        "    cudaMalloc(&values, 800);\n"
        "    clear<<<1, 200>>>(values);\n"
        "    cudaMemcpy(fits, values, 400, cudaMemcpyDeviceToHost);\n"
        "    cudaMemcpy(values, fits, 800, cudaMemcpyHostToDevice);\n"
        "    cudaMemcpy(host, values, 400, cudaMemcpyDeviceToHost);\n"
        "}\n"
    )
    run = warpcheck("--optimize", "lengths.cu")
    assert [(each["kind"], each["locations"][0]["line"]) for each in run.findings] == [
        ("out-of-bounds", 7)
    ], run.stderr
