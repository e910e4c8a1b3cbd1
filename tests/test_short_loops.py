"""The CPU engine unrolls the short loops of a -G build. Their mistakes must outlast that."""

import pytest

PROGRAM = """\
__global__ void sum_through_an_array(int *out)
{{
    int parts[4], total = 0;
    for (int k = {first}; k < {end}; k++)
        parts[k] = out[k];
    for (int k = 0; k < 4; k++)
        total += parts[k];
    out[5] = total;
}}

int main()
{{
    int *out, copy[6] = {{}};
    cudaMalloc(&out, sizeof copy);
    cudaMemcpy(out, copy, sizeof copy, cudaMemcpyHostToDevice);
    sum_through_an_array<<<1, 1>>>(out);
    cudaMemcpy(copy, out, sizeof copy, cudaMemcpyDeviceToHost);
}}
"""


@pytest.mark.parametrize(
    ("first", "end", "kind", "line"),
    [(0, 5, "out-of-bounds", 5), (-1, 4, "out-of-bounds", 5), (1, 4, "uninitialized-read", 7)],
)
def test_a_wrong_constant_bound_is_found(warpcheck, tmp_path, first, end, kind, line):
    (tmp_path / "sum.cu").write_text(PROGRAM.format(first=first, end=end))
    run = warpcheck("sum.cu")
    assert kind in run.kinds, run.stderr
    assert f"sum.cu:{line}," in run.stderr
    assert "parts" in run.stderr
