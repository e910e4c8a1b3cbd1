"""A Triton matrix product, which compiles to asynchronous copies and matrix instructions.

The rows are no multiple of the tile. With --unmasked, the last tile is read all the same.
"""

import sys

import torch
import triton
import triton.language as tl

ROWS, SIDE = 200, 256


@triton.jit
def multiply(a, b, c, limit, rows, side: tl.constexpr, tile: tl.constexpr):
    row = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    column = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for first in range(0, side, 32):
        k = first + tl.arange(0, 32)
        left = tl.load(a + row * side + k[None, :], mask=row < limit, other=0)  # overruns
        total += tl.dot(left, tl.load(b + k[:, None] * side + column))
    tl.store(c + row * side + column, total.to(tl.float16), mask=row < rows)


a = torch.randint(-2, 3, (ROWS, SIDE), device="cuda").half()
b = torch.randint(-2, 3, (SIDE, SIDE), device="cuda").half()
limit = SIDE if "--unmasked" in sys.argv else ROWS
is_right = True
# On Hopper the larger uses `wgmma`, and has fewer checks when repeated.
for tile in (32, 64, 64):
    c = torch.empty_like(a)
    multiply[triton.cdiv(ROWS, tile), SIDE // tile](a, b, c, limit, ROWS, SIDE, tile, num_stages=3)
    is_right &= torch.equal(c, a @ b)
print("ok" if is_right else "wrong")
