"""Mistakes with tensors and Triton, each with its repair as the report words it."""

import pytest
import torch
import triton
import triton.language as tl
from torch.testing import assert_close

finds = pytest.mark.finds


def ones(*shape):
    return torch.ones(*shape, device="cuda")


@triton.jit
def add(x, y, out, n, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


# --- torch.empty


@triton.jit
def add_up(x, total, width: tl.constexpr):
    tl.atomic_add(total, tl.sum(tl.load(x + tl.program_id(0) * width + tl.arange(0, width))))


@finds(r"error\[uninitialized-read\]: total\[0\] is updated", r"from result at", r"torch\.zeros")
def test_a_sum_starts_from_empty(fixed):
    result = (torch.zeros if fixed else torch.empty)(1, device="cuda")
    add_up[(4,)](ones(256) * 2, result, 64)
    assert (result / 2).item() == 256 or not fixed


@finds(
    r"error\[uninitialized-read\]: out\[256\] is read",
    r"aten\.sub",
    "add is the last kernel",
    r"triton\.cdiv",
)
def test_an_operator_reads_what_the_grid_left_out(fixed):
    x, out = ones(300), torch.empty(300, device="cuda")
    add[(triton.cdiv(300, 128) if fixed else 300 // 128,)](x, x, out, 300, 128)
    assert (out - 2).abs().max().item() == 0 or not fixed


@finds(r"error\[uninitialized-read\]", r"aten\.argmax")
def test_an_empty_row_decides_an_index(fixed):
    logits = torch.empty(4, 4, device="cuda")
    logits[: 4 if fixed else 3] = 1
    assert len(logits.argmax(1).tolist()) == 4


@finds(r"error\[uninitialized-read\]", r"scores\[6\] is read")
def test_an_empty_tail_decides_what_is_selected(fixed):
    scores = torch.empty(8, device="cuda")
    scores[: 8 if fixed else 6] = 1
    assert len(scores[scores > 0]) >= 6


@finds(r"error\[uninitialized-read\]")
def test_a_fused_step_takes_an_empty_gradient(fixed):
    weight = ones(8).requires_grad_()
    optimizer = torch.optim.AdamW([weight], fused=True)
    scaler = torch.amp.GradScaler()
    scaler.scale(weight.sum()).backward()
    weight.grad = (torch.zeros if fixed else torch.empty)(8, device="cuda")
    scaler.step(optimizer)
    assert len(weight.tolist()) == 8


@finds(r"error\[type-mismatch\]", r"strides \(1, 6\)")
def test_a_tensor_is_added_to_its_transpose(fixed):
    x, out = ones(6, 6), ones(6, 6)
    add[(1,)](x, x.T.contiguous() if fixed else x.T, out, 36, 64)


@finds(r"error\[uninitialized-read\]: weights\[3, 0\] is read", r"aten\.mm")
def test_a_product_reads_an_empty_row(fixed):
    weights = torch.empty(4, 4, device="cuda")
    weights[torch.arange(4 if fixed else 3)] = 1
    assert (weights @ ones(4, 2)).tolist()[3] == [4, 4] or not fixed


# --- Numbers


@triton.jit
def softmax(x, out, shifted: tl.constexpr):
    row = tl.load(x + tl.arange(0, 32))
    powers = tl.exp(row - tl.max(row) if shifted else row)
    tl.store(out + tl.arange(0, 32), powers / tl.sum(powers))


@pytest.mark.cpu
@finds(r"warning\[nan-result\]", r"tl\.exp")
def test_a_nan_goes_through_operators(fixed):
    out = ones(32)
    softmax[(1,)](ones(32) * 100, out, fixed)
    assert out.nan_to_num().sum().item() == fixed
    assert ((2 * out).sum().item() == 2) == fixed


# --- Views


@triton.jit
def fill(row, n, block: tl.constexpr, masked: tl.constexpr):
    i = tl.arange(0, block)
    tl.store(row + i, 7, mask=i < n if masked else None)


@finds(
    r"error\[out-of-bounds\]: fill writes row\[100\]",
    r"first is float32 of shape \(100,\)",
    "mask=",
)
def test_a_store_leaves_its_row(fixed):
    matrix = ones(4, 100)
    first = matrix[1]
    fill[(1,)](first, 100, 128, fixed)
    assert matrix.sum().item() == 1000 or not fixed


@finds(r"error\[out-of-bounds\]: .*row\[100\]", r"mask=")
def test_a_store_leaves_its_tensor(fixed):
    fill[(1,)](ones(100), 100, 128, fixed)


@triton.jit
def row_sums(x, sums, stride, n, block: tl.constexpr, masked: tl.constexpr):
    i = tl.arange(0, block)
    values = tl.load(x + tl.program_id(0) * stride + i, mask=i < n if masked else None)
    tl.store(sums + tl.program_id(0), tl.sum(tl.where(i < n, values, 0)))


@finds(r"warning\[out-of-bounds\]: row_sums reads x\[20\]", r"left is float32 of shape \(4, 20\)")
def test_a_load_leaves_its_columns(fixed):
    left, sums = ones(4, 40)[:, :20], ones(4)
    row_sums[(4,)](left, sums, left.stride(0), 20, 32, fixed)
    assert sums.tolist() == [20] * 4


# --- Strides


@finds(r"error\[type-mismatch\]: column is not contiguous", r"column\.contiguous\(\)", r"\(8,\)")
def test_a_column_is_taken_for_contiguous(fixed):
    column, out = torch.arange(64.0, device="cuda").view(8, 8)[:, 1], ones(8)
    column = column.contiguous() if fixed else column
    add[(1,)](column, ones(8), out, 8, 8)
    assert torch.equal(out, column + 1) == fixed


@finds(r"error\[type-mismatch\]: turned is not contiguous", r"strides \(1, 8\)")
def test_a_transpose_is_added_to_a_contiguous_tensor(fixed):
    turned, out = torch.arange(64.0, device="cuda").view(8, 8).t(), ones(8, 8)
    turned = turned.contiguous() if fixed else turned
    add[(1,)](turned, ones(8, 8), out, 64, 64)
    assert torch.equal(out, turned + 1) == fixed


@triton.jit
def center(x, out, n, block: tl.constexpr):
    i = tl.arange(0, block)
    row = tl.load(x + tl.program_id(0) * n + i, mask=i < n, other=0)
    tl.store(out + tl.program_id(0) * n + i, row - tl.sum(row) / n, mask=i < n)


@finds(r"error\[type-mismatch\]: x is not contiguous, but center is not given its strides")
def test_the_rows_of_a_transpose_are_reduced(fixed):
    x = torch.randn(12, 5, device="cuda").t()
    x = x.contiguous() if fixed else x
    out = torch.empty_like(x)
    center[(5,)](x, out, 12, 16)
    assert torch.allclose(out, x - x.mean(1, keepdim=True), atol=1e-5) == fixed


@finds(r"error\[out-of-bounds\]", r"gradient is .* It is expanded", r"gradient\.contiguous\(\)")
def test_an_expanded_gradient_is_taken_for_contiguous(fixed):
    gradient = ones(1).expand(64)
    add[(1,)](gradient.contiguous() if fixed else gradient, ones(64), ones(64), 64, 64)


# --- Races between programs


@triton.jit
def column_sums(x, sums, width: tl.constexpr, atomic: tl.constexpr):
    i = tl.arange(0, width)
    row = tl.load(x + tl.program_id(0) * width + i)
    if atomic:
        tl.atomic_add(sums + i, row)
    else:
        tl.store(sums + i, tl.load(sums + i) + row)


@finds(r"error\[global-race\]", r"by program \d", r"tl\.atomic_add\(sums \+ i, row\)")
def test_programs_add_to_one_row(fixed):
    totals = torch.zeros(2, 16, device="cuda")
    column_sums[(8,)](ones(8, 32), totals, 32, fixed)
    assert totals.unique().tolist() == [8] or not fixed


@triton.jit
def scatter_rows(x, sums, atomic: tl.constexpr):
    i = tl.arange(0, 32)
    target = sums + i
    if atomic:
        tl.atomic_add(target, tl.load(x + i))
    else:
        tl.store(target, tl.load(target) + tl.load(x + i))


@finds(r"error\[global-race\]", r"tl\.atomic_add\(target, tl\.load\(x \+ i\)\)")
def test_an_update_has_two_loads_on_its_line(fixed):
    scatter_rows[(2,)](ones(32), ones(32), fixed)


def test_a_graph_allocates_its_kernels_result():
    x, graph = ones(32), torch.cuda.CUDAGraph()
    add[(1,)](x, x, torch.empty_like(x), 32, 32)
    with torch.cuda.graph(graph):
        out = torch.empty_like(x)
        add[(1,)](x, x, out, 32, 32)
    x.fill_(2)
    graph.replay()
    assert out.unique().tolist() == [4]


@triton.jit
def largest(x, top, atomic: tl.constexpr):
    own = tl.max(tl.load(x + tl.program_id(0) * 256 + tl.arange(0, 256)))
    if atomic:
        tl.atomic_max(top, own)
    else:
        old = tl.load(top)
        tl.store(top, tl.maximum(old, own))


@finds(r"^(?!.*block)error\[global-race\]: programs update top\[0\]", r"tl\.atomic_max")
def test_programs_raise_one_maximum(fixed):
    largest[(4,)](torch.arange(1024.0, device="cuda"), ones(1), fixed)


@triton.jit
def count(labels, counts, atomic: tl.constexpr):
    i = tl.arange(0, 64)
    if atomic:
        tl.atomic_add(counts + tl.load(labels + i), i)
    else:
        tl.store(counts + tl.load(labels + i), i)


@finds(r"error\[global-race\]: one program stores different values", r"do not repeat")
def test_the_offsets_of_a_store_repeat(fixed):
    count[(1,)](torch.arange(64, device="cuda") % 4, ones(4).int(), fixed)


@triton.autotune([triton.Config({"block": block}) for block in (32, 64, 256)], key=["masked"])
@triton.jit
def clear(x, n, masked: tl.constexpr, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(x + i, 0, mask=i < n if masked else None)


@finds(r"error\[out-of-bounds\]: .*x\[192\]")
def test_only_the_last_configuration_overruns(fixed):
    x = ones(192)
    clear[lambda meta: (triton.cdiv(192, meta["block"]),)](x, 192, fixed)
    assert not x.any()


@triton.jit
def triple(x, out, n, masked: tl.constexpr):
    i = tl.arange(0, 64)
    tl.store(out + i, 3 * tl.load(x + i, mask=i < n), mask=i < n if masked else None)


@finds(
    r"error\[out-of-bounds\]: .*out\[50\]", r"check_mistakes\.py:\d+, in triple", r"3 \* tl\.load"
)
def test_a_kernel_overruns_under_torch_compile(fixed):
    @torch.compile(fullgraph=True)
    def step(x):
        out = torch.empty_like(x)
        triple[(1,)](x + 1, out, 50, fixed)
        return out

    assert_close(step(ones(50)), ones(50) * 6)


# --- Streams


@finds(r"error\[stream-race\]: add reads x while aten\.mul", r"wait_stream")
def test_a_side_stream_does_not_wait(fixed):
    side, y, out = torch.cuda.Stream(), ones(64), ones(64)
    torch.cuda.synchronize()
    x = y * 2
    if fixed:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        add[(1,)](x, y, out, 64, 64)
    torch.cuda.synchronize()


@finds(r"error\[stream-race\]: aten\.index_select reads table while aten\.mul", r"wait_stream")
def test_an_index_selects_from_a_table_that_is_being_made(fixed):
    side, y, rows = torch.cuda.Stream(), ones(64), torch.arange(4, device="cuda")
    torch.cuda.synchronize()
    table = y * 2
    if fixed:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        table.index_select(0, rows)
    torch.cuda.synchronize()


@finds(r"error\[stream-race\]: aten\.sum reads out while add", r"wait_stream")
def test_a_side_stream_is_not_waited_for(fixed):
    side, y, out = torch.cuda.Stream(), ones(64), ones(64)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        add[(1,)](y, y, out, 64, 64)
    if fixed:
        torch.cuda.current_stream().wait_stream(side)
    out.sum()
    torch.cuda.synchronize()


@finds(r"error\[use-after-free\]: batch is freed while add", r"batch\.record_stream\(")
def test_a_tensor_is_freed_under_a_side_stream(fixed):
    side, batch, out = torch.cuda.Stream(), ones(64), ones(64)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        add[(1,)](batch, batch, out, 64, 64)
    if fixed:
        batch.record_stream(side)
    del batch
    ones(64)
    torch.cuda.synchronize()


def test_a_tensor_is_freed_just_before_the_wait():
    side, batch = torch.cuda.Stream(), ones(64)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        out = batch * 2
    del batch
    torch.cuda.current_stream().wait_stream(side)
    assert (out + ones(64)).sum().item() == 192
