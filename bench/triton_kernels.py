"""Ten common Triton kernels. Each is compiled, then timed, then compared with PyTorch.

Under TRITON_INTERPRET=1 the tensors are on the CPU. With --cpu-time, times are CPU seconds.
With --large, the sizes suit a GPU, and the time is the mean of ten launches after a warm-up.
"""

# mypy: ignore-errors

import os
import sys
import time

import torch
import triton
import triton.language as tl
from torch.nn import functional

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") else "cuda"
CLOCK = time.process_time if "--cpu-time" in sys.argv else time.perf_counter
LARGE = "--large" in sys.argv
ROWS, WIDTH = 65536 if LARGE else 512, 1000
SIDE, HEADS, TOKENS = (4096, 32, 4096) if LARGE else (512, 4, 256)
ELEMENTS = ROWS * WIDTH
LAUNCHES = 10 if LARGE else 1


@triton.jit
def add(x, y, out, n, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


@triton.jit
def swiglu(x, y, out, n, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    gate = tl.load(x + i, mask=i < n)
    tl.store(out + i, gate * tl.sigmoid(gate) * tl.load(y + i, mask=i < n), mask=i < n)


@triton.jit
def dropout(x, out, n, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    kept = tl.where(tl.rand(7, i) > 0.5, 2 * tl.load(x + i, mask=i < n), 0)
    tl.store(out + i, kept, mask=i < n)


@triton.jit
def total(x, out, n, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.atomic_add(out, tl.sum(tl.load(x + i, mask=i < n, other=0)))


@triton.jit
def softmax(x, out, n, block: tl.constexpr):
    i = tl.arange(0, block)
    row = tl.load(x + tl.program_id(0) * n + i, mask=i < n, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + tl.program_id(0) * n + i, powers / tl.sum(powers), mask=i < n)


@triton.jit
def layer_norm(x, weights, out, n, block: tl.constexpr):
    i = tl.arange(0, block)
    row = tl.load(x + tl.program_id(0) * n + i, mask=i < n, other=0)
    centered = tl.where(i < n, row - tl.sum(row) / n, 0)
    scaled = centered * tl.rsqrt(tl.sum(centered * centered) / n + 1e-5)
    tl.store(out + tl.program_id(0) * n + i, scaled * tl.load(weights + i, mask=i < n), mask=i < n)


@triton.jit
def cross_entropy(x, labels, out, n, block: tl.constexpr):
    i, logits = tl.arange(0, block), x + tl.program_id(0) * n
    row = tl.load(logits + i, mask=i < n, other=-float("inf"))
    largest = tl.max(row)
    chosen = tl.load(logits + tl.load(labels + tl.program_id(0)))
    tl.store(out + tl.program_id(0), tl.log(tl.sum(tl.exp(row - largest))) + largest - chosen)


@triton.jit
def transpose(x, out, m, n, tile: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    inside = (rows < m) & (columns < n)
    tl.store(out + columns * m + rows, tl.load(x + rows * n + columns, mask=inside), mask=inside)


@triton.jit
def matmul(a, b, out, n: tl.constexpr, tile: tl.constexpr, depth: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    sums = tl.zeros((tile, tile), tl.float32)
    for start in range(0, n, depth):
        k = start + tl.arange(0, depth)
        sums = tl.dot(
            tl.load(a + rows * n + k[None, :]), tl.load(b + k[:, None] * n + columns), sums
        )
    tl.store(out + rows * n + columns, sums)


@triton.jit
def attention(q, k, v, out, n: tl.constexpr, head: tl.constexpr, tile: tl.constexpr):
    first = tl.program_id(1) * n * head
    at = first + tl.arange(0, tile)[:, None] * head + tl.arange(0, head)[None, :]
    queries = tl.load(q + tl.program_id(0) * tile * head + at)
    largest, weight = tl.full((tile,), -float("inf"), tl.float32), tl.zeros((tile,), tl.float32)
    sums = tl.zeros((tile, head), tl.float32)
    for start in range(0, n, tile):
        scores = tl.dot(queries, tl.trans(tl.load(k + start * head + at))) * head**-0.5
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        powers, decay = tl.exp(scores - new_largest[:, None]), tl.exp(largest - new_largest)
        sums = tl.dot(powers.to(tl.float16), tl.load(v + start * head + at), sums * decay[:, None])
        largest, weight = new_largest, weight * decay + tl.sum(powers, 1)
    tl.store(out + tl.program_id(0) * tile * head + at, sums / weight[:, None])


def wait():
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def run(kernel, grid, inputs, numbers, wanted, view=lambda out: out):
    out = torch.zeros(wanted.shape, device=DEVICE)
    kernel[(1,) * len(grid)](*inputs, torch.zeros_like(out), *numbers)
    if LARGE:
        kernel[grid](*inputs, out, *numbers)
    target = torch.zeros_like(out) if LARGE else out
    wait()
    start = CLOCK()
    for _ in range(LAUNCHES):
        kernel[grid](*inputs, target, *numbers)
    wait()
    print(kernel.fn.__name__, f"{(CLOCK() - start) / LAUNCHES:.6f}")
    torch.testing.assert_close(view(out), wanted, atol=1e-2, rtol=1e-2)


torch.manual_seed(0)
x, y = torch.randn(2, ROWS, WIDTH, device=DEVICE).unbind()
x, y, labels = x.clone(), y.clone(), torch.randint(WIDTH, (ROWS,), device=DEVICE)
a, b = (torch.randn(SIDE, SIDE, device=DEVICE).half() for _ in range(2))
qkv = [torch.randn(HEADS, TOKENS, 64, device=DEVICE).half() for _ in range(3)]
flat, by_rows = ((triton.cdiv(ELEMENTS, 1024),), (ELEMENTS, 1024)), ((ROWS,), (WIDTH, 1024))

run(add, flat[0], [x, y], flat[1], x + y)
run(swiglu, flat[0], [x, y], flat[1], functional.silu(x) * y)
run(dropout, flat[0], [x], flat[1], 2 * x, lambda out: out.where(out != 0, 2 * x))
run(total, flat[0], [x], flat[1], x.sum())
run(softmax, by_rows[0], [x], by_rows[1], x.softmax(1))
run(layer_norm, by_rows[0], [x, y], by_rows[1], functional.layer_norm(x, [WIDTH], y[0]))
losses = functional.cross_entropy(x, labels, reduction="none")
run(cross_entropy, by_rows[0], [x, labels], by_rows[1], losses)
run(transpose, (ROWS // 32, triton.cdiv(WIDTH, 32)), [x], (ROWS, WIDTH, 32), x.t())
run(matmul, (SIDE // 64, SIDE // 64), [a, b], (SIDE, 64, 32), a.float() @ b.float())
attended = functional.scaled_dot_product_attention(*(each.float() for each in qkv))
run(attention, (TOKENS // 64, HEADS), qkv, (TOKENS, 64, 64), attended)
