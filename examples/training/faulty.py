"""A backward kernel with one program for each sample. All of them add to one gradient."""

import triton
import triton.language as tl
from training import train


@triton.jit
def gains_gradient(x, grad_y, grad, n, block: tl.constexpr):
    columns = tl.arange(0, block)
    at, inside = tl.program_id(0) * n + columns, columns < n
    term = tl.load(x + at, mask=inside) * tl.load(grad_y + at, mask=inside)
    tl.store(grad + columns, tl.load(grad + columns, mask=inside) + term, mask=inside)


train(gains_gradient)
